package cli_test

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

const insightListResponse = `{"insights":[{"name":"checkout","spec":{"range":{"last":"7d"}}}]}`

// Each kind of insight is printed as a table, followed by its headline.
func TestQuery_TextOutput(t *testing.T) {
	for _, test := range []struct {
		name, response string
		expectedLines  []string
	}{
		{
			name: "trend",
			response: `{"headline":"3 events","series":[
				{"value":"UK","total":3,"points":[{"time":"2026-11-01","value":1},{"time":"2026-11-02","value":2}]},
				{"missing":true,"total":4,"points":[{"time":"2026-11-01"},{"time":"2026-11-02","value":4}]}]}`,
			expectedLines: []string{
				"TIME         UK  (no value)",
				"2026-11-01   1   ",
				"2026-11-02   2   4",
				"whole range  3   4",
				"",
				"3 events",
			},
		},
		{
			name: "funnel",
			response: `{"headline":"10%","steps":[{"name":"View","people":10},
				{"name":"Buy","people":1,"optional":true,"timeToConvert":{"medianMs":1500,"averageMs":61400}}],
				"percentages":{"steps":[{"ofFirst":100},{"ofFirst":10}]}}`,
			expectedLines: []string{
				"STEP               PEOPLE  OF FIRST  MEDIAN TIME  AVERAGE TIME  ",
				"1. View            10      100.0%                               " + strings.Repeat("█", 30),
				"2. Buy (optional)  1       10.0%     1.5s         1m1s          ███",
				"",
				"10%",
			},
		},
		{
			name: "retention",
			response: `{"headline":"40%","cohorts":[
				{"start":"2026-11-01","people":[10,4]},{"start":"2026-11-02","people":[7]}]}`,
			expectedLines: []string{
				"COHORT      PEOPLE  +1",
				"2026-11-01  10      4  ",
				"2026-11-02  7       ",
				"",
				"40%",
			},
		},
		{
			name: "partial intervals for a viewer",
			response: `{"headline":"h","rounded":true,"cohorts":[{"start":"2026-11-02","people":[40,10,0]},
				{"start":"2026-11-09","people":[20,10]},{"start":"2026-11-16","people":[10],"partial":true}]}`,
			expectedLines: []string{
				"COHORT       PEOPLE  +1   +2",
				"2026-11-02   40      10   under 10*  ",
				"2026-11-09   20      10*  ",
				"2026-11-16*  10*     ",
				"",
				"h",
				"* Partial: the range covers only some of the interval, or it has not ended.",
				"Counts are rounded down to tens, because you may not read people.",
			},
		},
		{
			name: "paths",
			response: `{"headline":"a","paths":[{"steps":[],"people":10},{"steps":["a"],"people":6},
				{"steps":["b"],"people":4},{"steps":["a","c"],"people":2}],"percentages":{"paths":[100,60,40,20]}}`,
			expectedLines: []string{
				"PATH   PEOPLE  OF ALL",
				"all    10      100.0%",
				"  a    6       60.0%",
				"    c  2       20.0%",
				"  b    4       40.0%",
				"",
				"a",
			},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			result := newFakeServer(insightListResponse, test.response).runCommand(t, "", "query", "insight/checkout")
			assert.NoError(t, result.err)
			assert.DeepEqual(t, "output", result.stdout, joinLines(test.expectedLines...))
		})
	}
}

// A portrait compares the tag values of a segment's members with everyone's. For a viewer, whose counts are rounded, it
// has the api worker's rates, and none for a count under ten.
func TestPortrait_RoundedCounts(t *testing.T) {
	const response = `{"segment":"s","members":65,"everyone":120,"rounded":true,"tags":[{"tag":"tier","people":100,
		"members":10,"memberPercent":29.2,"everyonePercent":80,"lift":0.37,
		"slices":[{"value":"low","people":25,"members":0,"everyonePercent":20}]}]}`
	result := newFakeServer(response).runCommand(t, "", "portrait", "s")
	assert.NoError(t, result.err)
	assert.Contains(t, result.stdout,
		"tier  (any)  10        29.2%  100       80.0%  0.37", "low    under 10  -      25        20.0%  -")
}

func TestQuery_CellFlagsImplyPeople(t *testing.T) {
	server := newFakeServer(insightListResponse, `{"userId":"1"}`)
	result := server.runCommand(t, "", "query", "checkout", "--step=2", "--dropped", "--value=")
	assert.NoError(t, result.err)
	assert.Equal(t, "output", result.stdout, "1\n")
	assert.Contains(t, server.requests[1].target, "POST /v1/query/people")
	assert.Contains(t, server.requests[1].body, `"last":"7d"`, `"cell":{"group":{"value":""},"step":2,"dropped":true}`)
}

// A misspelled insight name, or CSV output without --people, fails with a message that suggests the fix.
func TestQuery_Errors(t *testing.T) {
	for args, expectedError := range map[string]string{
		"query chekout":         `there is no insight named "chekout" (for a file, use -f); did you mean "checkout"?`,
		"query checkout -o csv": "--output csv is for a list of people; add --people",
	} {
		result := newFakeServer(insightListResponse).runCommand(t, "", strings.Fields(args)...)
		assert.Contains(t, result.err, expectedError)
	}
}
