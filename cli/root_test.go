package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestRootCommand_InvalidArgumentsFailBeforeAnyRequest(t *testing.T) {
	for args, expectedError := range map[string]string{
		"rule bactest cart":                      `rule has no command "bactest"; did you mean "backtest"?`,
		"dataset exprt trial":                    `dataset has no command "exprt"; did you mean "export"?`,
		"deliveries retr crm":                    `deliveries has no command "retr"; did you mean "retry"?`,
		"profile 42":                             `"42" needs a flag before it, such as --user-id`,
		"profile --id 42":                        `--id "42" has no type`,
		"profile":                                "name a person with --user-id ID",
		"profile --user-id 1 --anonymous-id 2":   "none of the others can be",
		"timeline --user-id 1 --limit 0":         "--limit must be 1 or more",
		"members":                                "name one segment: footfall members SEGMENT",
		"members vip -o parquet":                 `--output is "parquet", and must be text or json or csv`,
		"history vip -o csv":                     `--output is "csv", and must be text or json`,
		"dataset export trial -o json":           "exported with --output csv or parquet",
		"deliveries drop crm":                    `required flag(s) "state" not set`,
		"send vip":                               "name a Destination with --to",
		"erase":                                  "name someone with --user-id ID",
		"import":                                 "name one file",
		"import orders.csv --dry-run":            "--undo",
		"import --undo missing.csv":              "missing.csv: no such file",
		"query":                                  "name one insight, or its file with -f",
		"query checkout -f checkout.yaml":        "name one insight, or its file with -f",
		"rule backtest":                          "name one rule, or its file with -f",
		"rule test events.jsonl":                 "name the rule's file with -f",
		"pick https://shop.example --for 2h":     "--for is 2h0m0s, and must be above 0s and at most 1h",
		"console --role owner":                   `--role is "owner", and must be viewer, analyst or admin`,
		"operator --watch-namespaces shop,,blog": `--watch-namespaces: "" is not the name of a namespace`,
		"validate":                               "name a file or a directory to check",
	} {
		t.Run(args, func(t *testing.T) {
			server := newFakeServer()
			result := server.runCommand(t, "", strings.Fields(args)...)
			assert.Contains(t, result.err, expectedError)
			assert.DeepEqual(t, "requests", server.getTargets(), nil)
		})
	}
}

func TestRootCommand_GroupWithoutSubcommandPrintsHelp(t *testing.T) {
	result := newFakeServer().runCommand(t, "", "dataset")
	assert.NoError(t, result.err)
	assert.Contains(t, result.stdout, "footfall dataset [command]")
}

func TestAPIClient_UsesLeastPrivilegedAllowedRole(t *testing.T) {
	for _, test := range []struct {
		name, args     string
		forbiddenRoles []string
		expectedRole   string
	}{
		{name: "reading people", args: "members vip", expectedRole: "footfall-analyst"},
		{
			name:           "reading people as an admin",
			args:           "members vip",
			forbiddenRoles: []string{"footfall-analyst"},
			expectedRole:   "footfall-admin",
		},
		{name: "exact counts", args: "history vip", expectedRole: "footfall-analyst"},
		{
			name:           "rounded counts",
			args:           "history vip",
			forbiddenRoles: []string{"footfall-analyst", "footfall-admin"},
			expectedRole:   "footfall-viewer",
		},
		{name: "changing deliveries", args: "deliveries release crm", expectedRole: "footfall-admin"},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newFakeServer("{}")
			server.forbiddenRoles = test.forbiddenRoles
			assert.NoError(t, server.runCommand(t, "", strings.Fields(test.args)...).err)
			assert.Equal(t, "role", server.requests[0].role, test.expectedRole)
		})
	}
}

func TestAPIClient_NamesTheMissingPermission(t *testing.T) {
	server := &fakeServer{forbiddenRoles: []string{"footfall-analyst", "footfall-admin"}}
	result := server.runCommand(t, "", "members", "vip")
	assert.Contains(t, result.err, "needs the right to create a token for ServiceAccount footfall-analyst")
}

// The error is the message in the response's JSON body or, if the body is not JSON, the HTTP status.
func TestAPIClient_ErrorResponses(t *testing.T) {
	for expectedError, response := range map[string]fakeResponse{
		"there is no segment vip": {status: http.StatusNotFound, body: `{"message":"there is no segment vip"}`},

		"the api worker answered 502 Bad Gateway": {status: http.StatusBadGateway, body: "<html>"},
	} {
		server := &fakeServer{responses: []fakeResponse{response}}
		assert.Contains(t, server.runCommand(t, "", "history", "vip").err, expectedError)
	}
}
