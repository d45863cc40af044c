package stage

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// RedactError removes quoted text and the message of a ClickHouse exception, and leaves its own result unchanged.
func TestRedactError_OmitsValues(t *testing.T) {
	for message, expected := range map[string]string{
		"dial tcp 127.0.0.1:9000: connection refused":         "dial tcp 127.0.0.1:9000: connection refused",
		"reading the worker's checkpoint: EOF":                "reading the worker's checkpoint: EOF",
		`parsing "ada@example.com": invalid syntax`:           "parsing ...: invalid syntax",
		"parsing 'O'Brien, Ada': invalid syntax":              "parsing ...: invalid syntax",
		`unparsed tail: "ada@example.com`:                     "unparsed tail: ...",
		"storing: code: 243, message: no space\nfor user:ada": "storing: ClickHouse error 243 (NOT_ENOUGH_SPACE)",
		"code: 99999, message: ada@example.com":               "ClickHouse error 99999",
	} {
		assert.Equal(t, message, RedactError(message), expected)
		assert.Equal(t, "second redaction of "+message, RedactError(expected), expected)
	}
}

func TestServeFailures_ServesRedactedErrorsUntilSuccess(t *testing.T) {
	fetchFailures := func() map[Name]Failure {
		response := httptest.NewRecorder()
		ServeFailures(response, nil)
		var served map[Name]Failure
		assert.NoError(t, json.Unmarshal(response.Body.Bytes(), &served))
		return served
	}
	RecordResult(Sink, errors.New(`parsing "ada"`))
	assert.Equal(t, "message", fetchFailures()[Sink].Message, "parsing ...")
	RecordResult(Sink, nil)
	assert.Equal(t, "failures after a success", len(fetchFailures()), 0)
}
