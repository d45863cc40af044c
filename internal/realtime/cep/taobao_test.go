//go:build slow

package cep_test

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
)

// Column indexes in data/taobao.csv.gz.
const (
	taobaoUserColumn    = 0
	taobaoActionColumn  = 3
	taobaoSecondsColumn = 4
)

// readSharedCSV returns the rows of a gzipped CSV file in the shared data directory.
func readSharedCSV(t *testing.T, name string) [][]string {
	t.Helper()
	file, err := os.Open(shared.RequirePath(t, name))
	assert.NoError(t, err)
	defer func() { _ = file.Close() }()
	decompressed, err := gzip.NewReader(file)
	assert.NoError(t, err)
	reader := csv.NewReader(decompressed)
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	assert.NoError(t, err)
	return rows
}

// readFlinkMatches returns the sorted matches that Flink CEP found for each rule. The key is the rule's number of
// matches, which is different for each rule. A match is a user id followed by the line numbers of its events.
func readFlinkMatches(t *testing.T) map[int][]string {
	t.Helper()
	matchesByRule := map[string][]string{}
	for _, row := range readSharedCSV(t, "data/taobao-flink-matches.csv.gz")[1:] {
		matchesByRule[row[0]] = append(matchesByRule[row[0]], row[1]+" "+row[2])
	}
	matchesByCount := map[int][]string{}
	for _, matches := range matchesByRule {
		matchesByCount[len(matches)] = slices.Sorted(slices.Values(matches))
	}
	return matchesByCount
}

// On a public log of Taobao shoppers, the engine finds the matches that Apache Flink's CEP library found.
func TestEngine_AgreesWithFlinkOnTaobao(t *testing.T) {
	rows := readSharedCSV(t, "data/taobao.csv.gz")
	flinkMatches := readFlinkMatches(t)
	// The arrival index of an event is its line number. The last line is not part of the input.
	var events []*cep.Event
	for i, row := range rows[:len(rows)-1] {
		seconds, _ := strconv.ParseInt(row[taobaoSecondsColumn], 10, 64)
		events = append(events, newEvent(i+1, seconds, row[taobaoActionColumn], ""))
	}
	slices.SortStableFunc(events, func(a, b *cep.Event) int {
		return cmp.Compare(a.TimestampMillis, b.TimestampMillis)
	})

	const funnel = "steps: [{name: a, event: pv}, {name: b, event: cart}, {name: c, event: buy}]\nwithin: 24h"
	const afterCart = "afterMatch: NoSkip\nsteps: [{name: a, event: cart}, "
	for _, test := range []struct {
		name, spec    string
		expectedCount int
	}{
		{"funnel with NoSkip", funnel + "\nafterMatch: NoSkip", 8283},
		{"funnel with SkipPastLastEvent", funnel, 465},
		{"absence", afterCart + "{name: b, event: buy, follows: NotFollowedBy}]\nwithin: 1h", 4198},
		{"adjacent events", afterCart + "{name: b, event: buy, follows: Next}]\nwithin: 30m", 34},
	} {
		t.Run(test.name, func(t *testing.T) {
			engine := new(cep.Engine).WithRules(mustCompileRule(t, test.spec))
			var matches []cep.Match
			for i, e := range events {
				timestamp := time.UnixMilli(e.TimestampMillis)
				// newEvent stores the arrival index, here the line number, in ReceivedAtNanos.
				engine.Add(rows[e.ReceivedAtNanos-1][taobaoUserColumn], e)
				matches = engine.Advance(matches, timestamp)
				if i%1000 == 0 {
					engine.EvictBefore(timestamp)
				}
			}
			var actual []string
			for _, match := range engine.Advance(matches, cep.EndOfTime) {
				formatted := match.Person
				for _, e := range slices.Concat(match.Steps...) {
					formatted += " " + e.MessageID
				}
				actual = append(actual, formatted)
			}
			slices.Sort(actual)
			assert.Equal(t, "match count", len(actual), test.expectedCount)
			assert.DeepEqual(t, "matches", actual, flinkMatches[test.expectedCount])
		})
	}
}
