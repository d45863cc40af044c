package cli_test

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// TestCommands_RequestAndOutput covers the commands that make one request and print its response.
func TestCommands_RequestAndOutput(t *testing.T) {
	for _, test := range []struct {
		args, response string
		expectedTarget string
		expectedLines  []string
	}{
		{
			args:           "history segment/vip",
			response:       `{"days":[{"date":"2026-11-01","members":12,"entered":3,"exited":1}]}`,
			expectedTarget: "GET /v1/segments/vip/history",
			expectedLines:  []string{"DATE        MEMBERS  ENTERED  EXITED", "2026-11-01  12       3        1"},
		},
		{
			args:           "history vip -o json",
			response:       `{"segment":"<vip>","days":[]}`,
			expectedTarget: "GET /v1/segments/vip/history",
			expectedLines:  []string{`{"segment":"<vip>","days":[]}`},
		},
		{
			args: "overlap a segment/b",
			response: `{"segments":["a","b"],"members":[40,0],"only":[40,0],"either":40,"percents":[null,null],
				"rounded":true}`,
			expectedTarget: "GET /v1/segments/a/overlap/b",
			expectedLines: []string{
				"SEGMENT  MEMBERS  IN BOTH   SHARE  ONLY HERE",
				"a        40       under 10  -      at most 40",
				"b        0        under 10  -      at most 0",
				"at most 40 people are in either.",
				"Counts are rounded down to tens, because you may not read people.",
			},
		},
		{
			args: "portrait vip --tag spend",
			response: `{"segment":"vip","members":10,"everyone":100,"tags":[{"tag":"spend","people":50,"members":10,
				"memberPercent":100,"everyonePercent":50,"lift":2,"slices":[
				{"below":"5","people":30,"members":0,"memberPercent":0,"everyonePercent":30,"lift":0},
				{"from":"5","people":20,"members":10,"memberPercent":100,"everyonePercent":20,"lift":5}]}]}`,
			expectedTarget: "GET /v1/segments/vip/portrait?tag=spend",
			expectedLines: []string{
				"vip: 10 of 100 people",
				"",
				"TAG    VALUE      MEMBERS  SHARE   EVERYONE  SHARE  LIFT",
				"spend  (any)      10       100.0%  50        50.0%  2.00",
				"       under 5    0        0.0%    30        30.0%  0.00",
				"       5 or more  10       100.0%  20        20.0%  5.00",
			},
		},
		{
			args:           "preview true",
			response:       `{"members":1,"everyone":8}`,
			expectedTarget: "POST /v1/preview",
			expectedLines:  []string{"1 of 8 people (12.5%)"},
		},
		{
			args: "members vip --tags spend --traits name",
			response: `{"person":"user:1","userId":"1","tags":{"spend":9.5},"traits":{"name":"Ann"}}
				{"person":"anonymous:\u001b[2J"}`,
			expectedTarget: "GET /v1/segments/vip/members?tag=spend&trait=name",
			expectedLines:  []string{"1\t9.5\tAnn", `"anonymous:\x1b[2J"` + "\t\t"},
		},
		{
			args:           "members vip -o csv",
			response:       "person\nuser:1\n",
			expectedTarget: "GET /v1/segments/vip/members?format=csv",
			expectedLines:  []string{"person", "user:1"},
		},
		{
			args: "profile --user-id a/b",
			response: `{"person":"user:a/b","ids":["user:a/b"],"traits":{"note":"a\nb"},
				"tags":{"tier":"high","spend":9.5},"tagNames":{"tier":["Value/High"]}}`,
			expectedTarget: "GET /v1/profiles/user:a%2Fb",
			expectedLines: []string{
				"user:a/b",
				"", "Ids", "  user:a/b",
				"", "Traits", `  note  "a\nb"`,
				"", "Tags", "  spend  9.5", "  tier   high  Value/High",
				"", "Segments", "  none",
			},
		},
		{
			args:           "profile --anonymous-id x --in vip",
			response:       `{"member":true}`,
			expectedTarget: "GET /v1/segments/vip/members/anonymous:x",
			expectedLines:  []string{"yes"},
		},
		{
			args:           "export --id phone:1",
			response:       "{}\n",
			expectedTarget: "GET /v1/exports/phone:1",
			expectedLines:  []string{"{}"},
		},
		{
			args:           "split user:1 anonymous:x",
			response:       `{"people":["user:1","anonymous:x"]}`,
			expectedTarget: "POST /v1/splits",
			expectedLines:  []string{"user:1 is now person user:1", "anonymous:x is now person anonymous:x"},
		},
		{
			args: "deliveries list destination/crm",
			response: `{"deliveries":[{"id":"m","queuedAt":"2026-11-01T10:00:00Z","cause":"cart","person":"user:1",
				"state":"dead","tries":3,"error":"410"}]}`,
			expectedTarget: "GET /v1/destinations/crm/deliveries?limit=50",
			expectedLines: []string{
				"ID  QUEUED                CAUSE  PERSON  STATE  TRIES  ERROR",
				"m   2026-11-01T10:00:00Z  cart   user:1  dead   3      410",
			},
		},
		{
			// An empty --cause must be sent, or an unset shell variable would select every message.
			args:           "deliveries retry crm --cause= --id a --id b",
			response:       `{"messages":2}`,
			expectedTarget: "POST /v1/destinations/crm/retry?cause=&id=a&id=b&state=dead",
			expectedLines:  []string{"messages retried: 2"},
		},
		{
			args:           "dataset export dataset/trial -o parquet",
			response:       "PAR1\n",
			expectedTarget: "GET /v1/datasets/trial/rows?format=parquet",
			expectedLines:  []string{"PAR1"},
		},
		{
			args: "dataset show trial",
			response: `{"table":"trial","rows":9,"people":8,"builtFor":"2026-11-01","goal":"won","indexes":["won"],
				"comparisons":4,"buckets":[{"name":"A","people":1},{"name":"B","people":7,"indexes":[
				{"mean":{"value":"2","low":"1","high":"3"},"difference":{"value":"1","low":"0","high":"2"}}]}]}`,
			expectedTarget: "GET /v1/datasets/trial",
			expectedLines: []string{
				"trial has 9 rows of 8 people, as of 2026-11-01.",
				"",
				"INDEX  BUCKET  PEOPLE  MEAN (95% INTERVAL)  AGAINST THE CONTROL",
				"won    A       1       -                    -",
				"won    B       7       2 (1 to 3)           1 (0 to 2)",
				"",
				"Groups on whom a bucket works differently: 0, in 4 comparisons.",
			},
		},
		{
			args: "rule backtest rule/cart",
			response: `{"from":"2026-11-01T00:00:00Z","to":"2026-11-02T00:00:00Z","matches":5,"excluded":1,"capped":2,
				"fired":2,"people":1,"days":[{"date":"2026-11-01","fired":2}]}`,
			expectedTarget: "POST /v1/backtests",
			expectedLines: []string{
				"From 2026-11-01 00:00:00 to 2026-11-02 00:00:00",
				"",
				"Matches               5",
				"Outside the audience  1",
				"Capped                2",
				"Fired                 2",
				"People                1",
				"",
				"DAY         FIRED",
				"2026-11-01  2",
			},
		},
	} {
		t.Run(test.args, func(t *testing.T) {
			server := newFakeServer(test.response)
			result := server.runCommand(t, "", strings.Fields(test.args)...)
			assert.NoError(t, result.err)
			assert.DeepEqual(t, "requests", server.getTargets(), []string{test.expectedTarget})
			assert.DeepEqual(t, "output", result.stdout, joinLines(test.expectedLines...))
		})
	}
}
