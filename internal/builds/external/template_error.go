package external

import (
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// TemplateError says why a template, the user's SQL in a TagTemplate, gave no result. Its Message can be shown in
// status, because it quotes no row.
type TemplateError struct {
	Message string
	// WaitingForData is true if nothing is wrong, but a table in spec.waitFor does not have its day yet.
	WaitingForData bool
	// Code is the ClickHouse error code, if Message withholds the server's message because that may quote a row. It is
	// 0 for any other error, including an exceeded limit.
	Code int32
}

func (e *TemplateError) Error() string { return e.Message }

// newErrorf returns a TemplateError whose message starts with the template's name.
func (r TemplateRun) newErrorf(format string, args ...any) *TemplateError {
	return &TemplateError{Message: fmt.Sprintf("%s: %s", r.Ref, fmt.Sprintf(format, args...))}
}

// The codes of ClickHouse's errors for the limits in a template's spec.limits.
const (
	codeTimeoutExceeded     = 159
	codeTooSlow             = 160
	codeMemoryLimitExceeded = 241
)

// analysisErrorCodes are the ClickHouse errors whose messages, before a query has started to run, quote only its SQL.
// They are about syntax, unknown names, the number and types of arguments, aggregation, parameters and privileges.
var analysisErrorCodes = []int32{
	10, 16, 42, 43, 46, 47, 60, 62, 63, 81, 164, 179, 184, 207, 215, 258, 386, 403, 456, 457, 497,
}

// queryPhase says whether the template's SQL had started to read rows when an error occurred.
type queryPhase int

const (
	phaseAnalysis queryPhase = iota
	phaseExecution
)

// toTemplateError converts an error from the ClickHouse server to a TemplateError, and returns any other as it is. The
// server's message may quote a row, so it is kept only for one of analysisErrorCodes in phaseAnalysis. For an error
// whose message it withholds, it queries ClickHouse for the name of the code.
func (r TemplateRun) toTemplateError(ctx context.Context, err error, phase queryPhase) error {
	serverMessage, isServerError := clickhouse.ServerErrorMessage(err)
	if !isServerError {
		return err
	}
	code := clickhouse.ErrorCode(err)
	switch {
	case code == codeTimeoutExceeded || code == codeTooSlow:
		return r.newErrorf("it ran for longer than %v; make it quicker, or raise its spec.limits.time", r.Timeout)
	case code == codeMemoryLimitExceeded:
		return r.newErrorf(
			"it needed more than %d MiB, or than ClickHouse had free; make it smaller, or raise its spec.limits.memory",
			r.MemoryLimit>>20)
	case phase == phaseAnalysis && slices.Contains(analysisErrorCodes, code):
		return r.newErrorf("%s", serverMessage)
	}
	var codeName string
	q := r.DB.NewQuery()
	if err := q.ScanRow(ctx, "SELECT toString(errorCodeToName("+q.Bind(code)+"))", &codeName); err != nil {
		return fmt.Errorf("reading the name of ClickHouse error %d: %w", code, err)
	}
	templateErr := r.newErrorf(
		"%s (ClickHouse code %d); the rest of the message may quote someone's data, so run the SQL to see it",
		codeName, code)
	templateErr.Code = code
	return templateErr
}
