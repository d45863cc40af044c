package stage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
)

// maxRedactedBytes is the length at which RedactError truncates its result.
const maxRedactedBytes = 400

var (
	// exceptionPattern matches a ClickHouse exception, as the driver formats it, and everything after it.
	exceptionPattern = regexp.MustCompile(`(?s)code: (\d+), message: .*`)
	// quotedPattern matches from the first opening quote to the last quote, or to the end if there is no second one. A
	// value can contain quotes, so nothing between them is kept. An apostrophe inside a word opens no quote.
	quotedPattern = regexp.MustCompile("(?s)(?:\\B'|[\"`])(?:.*[\"'`]|.*)")
)

// RedactError returns the error message without the parts that can hold users' data, so that it can appear in status
// and in metrics. It replaces a ClickHouse exception, which can quote rows and parameters, by its code and name, and
// quoted text by an ellipsis.
func RedactError(message string) string {
	exception := ""
	if match := exceptionPattern.FindStringSubmatch(message); match != nil {
		message = strings.TrimSuffix(message, match[0])
		exception = describeException(match[1])
	}
	message = quotedPattern.ReplaceAllString(message, "...")
	message = strings.ToValidUTF8(message[:min(len(message), maxRedactedBytes)], "")
	return strings.ReplaceAll(message, "\n", "; ") + exception
}

// describeException returns text such as "ClickHouse error 241 (MEMORY_LIMIT_EXCEEDED)" for the decimal code.
func describeException(code string) string {
	description := "ClickHouse error " + code
	number, err := strconv.Atoi(code)
	if err != nil || !proto.Error(number).IsAError() {
		return description
	}
	return fmt.Sprintf("%s (%s)", description, proto.Error(number).String())
}
