package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	driver "github.com/ClickHouse/clickhouse-go/v2"
)

// ErrUnusable is wrapped by errors that a retry cannot fix: an administrator must change the database, the cluster or
// the Project.
var ErrUnusable = errors.New("the database cannot be used")

// Codes of ClickHouse server exceptions.
const (
	codeTimeoutExceeded      = 159
	codeUnknownUser          = 192
	codeWrongPassword        = 193
	codeRequiredPassword     = 194
	codeMemoryLimitExceeded  = 241
	codeTooManyBytes         = 307
	codeThrowIf              = 395
	codeTooManyRowsOrBytes   = 396
	codeAuthenticationFailed = 516
)

// ServerErrorMessage returns the message and code of the server exception in err. It returns false if err holds none,
// for example because the server was unreachable.
func ServerErrorMessage(err error) (string, bool) {
	exception, ok := errors.AsType[*driver.Exception](err)
	if !ok {
		return "", false
	}
	return fmt.Sprintf("%s (ClickHouse code %d)", exception.Message, exception.Code), true
}

// ErrorCode returns the code of the server exception in err, or 0 if err holds none.
func ErrorCode(err error) int32 {
	exception, ok := errors.AsType[*driver.Exception](err)
	if !ok {
		return 0
	}
	return exception.Code
}

// IsAuthenticationError reports whether the server rejected the username or the password.
func IsAuthenticationError(err error) bool {
	switch ErrorCode(err) {
	case codeUnknownUser, codeWrongPassword, codeRequiredPassword, codeAuthenticationFailed:
		return true
	default:
		return false
	}
}

// IsResourceLimitError reports whether the server aborted a statement at its time limit or its memory limit.
func IsResourceLimitError(err error) bool {
	code := ErrorCode(err)
	return code == codeTimeoutExceeded || code == codeMemoryLimitExceeded
}

// IsMemoryLimitError reports whether the server aborted a statement at a memory limit: its own, the user's or the
// server's.
func IsMemoryLimitError(err error) bool { return ErrorCode(err) == codeMemoryLimitExceeded }

// IsQueryMemoryLimitError reports whether a statement exceeded its own max_memory_usage. It is false if the server or
// the user ran out of memory, which other statements can cause.
func IsQueryMemoryLimitError(err error) bool {
	exception, ok := errors.AsType[*driver.Exception](err)
	// All memory limits share one code, so only the message distinguishes them.
	return ok && exception.Code == codeMemoryLimitExceeded &&
		strings.Contains(exception.Message, "Query memory limit exceeded")
}

// IsTimeoutError reports whether a statement exceeded its time limit on the server, or its deadline in the client.
func IsTimeoutError(err error) bool {
	return ErrorCode(err) == codeTimeoutExceeded ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

// IsResultLimitError reports whether a statement exceeded the limit from DB.WithMaxResultBytes.
func IsResultLimitError(err error) bool {
	code := ErrorCode(err)
	return code == codeTooManyBytes || code == codeTooManyRowsOrBytes
}

// IsThrowIfError reports whether the SQL function throwIf aborted a statement.
func IsThrowIfError(err error) bool { return ErrorCode(err) == codeThrowIf }
