package cli_test

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestSend_RequiresConfirmation(t *testing.T) {
	const (
		countOnly = `{"destination":"crm"}`
		response  = `{"members":200,"queued":200}`
	)
	for _, test := range []struct {
		name, stdin    string
		flags          []string
		expectedBodies []string
		expectedError  string
	}{
		{name: "confirmed", stdin: "Y\n", expectedBodies: []string{countOnly, `{"destination":"crm","atMost":202}`}},
		{name: "declined", stdin: "no\n", expectedBodies: []string{countOnly}, expectedError: "nothing was sent"},
		{name: "no input", expectedBodies: []string{countOnly}, expectedError: "nothing was sent"},
		{
			name:           "--yes",
			flags:          []string{"--yes"},
			expectedBodies: []string{`{"destination":"crm","atMost":9223372036854775807}`},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newFakeServer(response, response)
			args := append([]string{"send", "vip", "--to=destination/crm"}, test.flags...)
			result := server.runCommand(t, test.stdin, args...)

			var bodies []string
			for _, request := range server.requests {
				bodies = append(bodies, request.body)
			}
			assert.DeepEqual(t, "request bodies", bodies, test.expectedBodies)
			if test.expectedError != "" {
				assert.Contains(t, result.err, test.expectedError)
				return
			}
			assert.NoError(t, result.err)
			assert.Equal(t, "output", result.stdout, "queued 200 messages for crm\n")
		})
	}
}

// The command reports the members that it leaves out because they are in the segment's holdout (control group).
func TestSend_ReportsHoldout(t *testing.T) {
	const response = `{"members":200,"queued":150,"heldOut":50}`
	result := newFakeServer(response, response).runCommand(t, "y\n", "send", "vip", "--to=crm")
	assert.NoError(t, result.err)
	assert.Contains(t, result.stderr, "Send to 150 of the 200 members of vip", "leave out the 50 in its holdout")
	assert.Equal(t, "output", result.stdout,
		"queued 150 messages for crm\n50 members are in the holdout; to send to them, add --include-holdout\n")

	server := newFakeServer(`{"members":200,"queued":200}`)
	assert.NoError(t, server.runCommand(t, "", "send", "vip", "--to=crm", "--yes", "--include-holdout").err)
	assert.Contains(t, server.requests[0].body, `"includeHoldout":true`)
}
