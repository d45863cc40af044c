package cli_test

import (
	"regexp"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// The api worker stores these rows as they are sent: the import id from the route, and the message id and the bytes of
// the properties from each line.
func TestGolden_ImportRequest(t *testing.T) {
	for _, test := range []struct {
		name, content            string
		expectedID, expectedBody string
	}{
		{
			name:       "CSV",
			content:    "user;time;TOTAL;Note\n42;13.02.2024 18:05;1.234,50;\"a\tb\x01 \"\"c\"\" \\ <é>\nd\"\n",
			expectedID: "42862825b48416d8",
			expectedBody: `{"messageId":"42862825b48416d8-2","userId":"42","event":"Paid",` +
				`"timestamp":"2024-02-13T18:05:00Z",` +
				`"properties":{"Total":1234.50,"Note":"a\tb\u0001 \"c\" \\ <é>\nd"}}` + "\n",
		},
		{
			name:       "JSON Lines",
			content:    `{"user":42,"time":1707818700,"s":"\n\t\b\f\r\/\u00e9","o":{"k":1,"j":[NaN,007],"k":1.10}}`,
			expectedID: "aa39d2ab434d7f4c",
			expectedBody: `{"messageId":"aa39d2ab434d7f4c-1","userId":"42","event":"Paid",` +
				`"timestamp":"2024-02-13T10:05:00Z",` +
				`"properties":{"s":"\n\t\b\f\r/é","o":{"k":1.10,"j":["NaN","007"]}}}` + "\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newFakeServer(`{"timeZone":"UTC","properties":["Total"]}`, `{"accepted":1}`, `{"imported":1}`)
			path := writeTempFile(t, test.content)
			result := server.runCommand(t, "", "import", path, "--user-id=user", "--time=time", "--event-name=Paid")
			assert.NoError(t, result.err)

			request := server.requests[1]
			randomSuffix := regexp.MustCompile(`\.[A-Z2-7]+$`)
			target := randomSuffix.ReplaceAllString(request.target, ".RUN")
			assert.Equal(t, "target", target, "POST /v1/imports/"+test.expectedID+".RUN")
			assert.Equal(t, "body", request.body, test.expectedBody)
		})
	}
}
