package api

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"footfall.dev/footfall/internal/event"
)

// decodeJSONBody decodes the body of r into destination. It returns an error if the body is longer than maxBytes or has
// an unknown field. w can be nil.
func decodeJSONBody(w http.ResponseWriter, r *http.Request, maxBytes int64, destination any) error {
	return json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBytes), destination, json.RejectUnknownMembers(true))
}

// parseLimitParameter returns the query parameter limit, from 1 to maxLimit, or defaultLimit if r has none.
func parseLimitParameter(r *http.Request, defaultLimit, maxLimit int) (int, error) {
	query := r.URL.Query()
	if !query.Has("limit") {
		return defaultLimit, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, newBadRequestError("limit must be from 1 to %d", maxLimit)
	}
	return limit, nil
}

// validateTypedIDs returns a bad-request error unless every id in typedIDs has the form "type:value".
func validateTypedIDs(typedIDs ...string) error {
	for _, typedID := range typedIDs {
		idType, value := event.SplitTypedID(typedID)
		if idType == "" || value == "" {
			return newBadRequestError("%.80q is not an id with its type, such as user:42 or anonymous:9f3c", typedID)
		}
	}
	return nil
}

// parseDryRun reports whether r has the query parameter dryRun=true. It returns a bad-request error for any other
// parameter or value but dryRun=false, so that a misspelled dry run changes no data.
func parseDryRun(r *http.Request) (bool, error) {
	switch r.URL.RawQuery {
	case "dryRun=true":
		return true, nil
	case "", "dryRun=false":
		return false, nil
	}
	return false, newBadRequestError("the only parameter is dryRun, which is true or false")
}
