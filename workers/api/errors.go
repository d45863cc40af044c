package api

import (
	"fmt"
	"net/http"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// newHTTPError returns an error that is sent to the caller with the given HTTP status, code and formatted message.
func newHTTPError(status int, code, format string, args ...any) error {
	return &wire.Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// newBadRequestError returns an error with status 400, for an invalid parameter or body.
func newBadRequestError(format string, args ...any) error {
	return newHTTPError(http.StatusBadRequest, "bad_request", format, args...)
}

// newForbiddenError returns an error with status 403, for a caller who lacks a permission.
func newForbiddenError(format string, args ...any) error {
	return newHTTPError(http.StatusForbidden, "forbidden", format, args...)
}

// newNotFoundError returns an error with status 404, for an object that does not exist or has not been built.
func newNotFoundError(format string, args ...any) error {
	return newHTTPError(http.StatusNotFound, "not_found", format, args...)
}

// newUnknownNameError returns a not-found error for an object of the given kind. It suggests the closest of knownNames.
func newUnknownNameError(kind, name string, knownNames []string) error {
	return newNotFoundError("there is no %s named %q%s", kind, name, suggest.FormatHint(name, knownNames))
}

// newUnknownIDError returns an error with status 404, for a typed id that belongs to no person.
func newUnknownIDError(typedID string) error {
	return newHTTPError(http.StatusNotFound, "unknown_id", "nobody has the id %q", typedID)
}

// newOverLimitError returns an error with status 422, for a query that exceeds a limit on time, memory or result size.
func newOverLimitError(format string, args ...any) error {
	return newHTTPError(http.StatusUnprocessableEntity, "over_limit", format, args...)
}
