package cli_test

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestWarnings_GoToStandardError(t *testing.T) {
	const insightYAML = `{apiVersion: footfall.dev/v1alpha1, kind: Insight, metadata: {name: i},
  spec: {range: {last: 7d}, trend: {event: Piad}}}`
	const messageList = `{"warnings":["no event is named \"Piad\""]}`
	for args, response := range map[string]string{
		"preview true":         messageList,
		"preview true -o json": messageList,
		"query -f -":           messageList,
		"rule backtest cart":   messageList,
		"dataset show layout":  `{"warnings":[{"reason":"UnknownEvent","message":"no event is named \"Piad\""}]}`,
	} {
		result := newFakeServer(response).runCommand(t, insightYAML, strings.Fields(args)...)
		assert.NoError(t, result.err)
		assert.Equal(t, "standard error of "+args, result.stderr, "warning: no event is named \"Piad\"\n")
	}
}
