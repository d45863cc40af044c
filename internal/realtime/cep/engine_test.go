package cep_test

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

// A device report is the "Rule Matched" event that the SDK sends for a match in the browser. Only a step that names
// that event sees it, and spec.sources still applies to it.
func TestEngine_DeviceReportMatchesOnlyByName(t *testing.T) {
	report := newEvent(1, 0, "Rule Matched", "")
	report.Source = "web"
	report.MessageID = "ceprule/x/1"
	events := []*cep.Event{newEvent(0, 0, "a", ""), report, newEvent(2, 1, "b", "")}
	events[0].Source = "server"
	events[2].Source = "server"

	for spec, expected := range map[string]string{
		"steps: [{name: a, event: a}, {name: b, event: b, follows: Next}]": "[map[a:[0] b:[2]]]",
		"steps: [{name: a, event: a}, {name: any}]":                        "[map[a:[0] any:[2]]]",
		"steps: [{name: r, event: Rule Matched}]":                          "[map[r:[ceprule/x/1]]]",
		"steps: [{name: r, event: Rule Matched}]\nsources: [server]":       "[]",
	} {
		matches := runAsOneBatch(mustCompileRule(t, spec+"\nwithin: 1m"), events)
		assert.Equal(t, spec, fmt.Sprint(formatMatches(matches)), expected)
	}
}

func TestEngine_LimitsStatePerPerson(t *testing.T) {
	t.Parallel()
	const eventCount = 100_000
	for _, test := range []struct {
		name, steps            string
		minMatches, maxMatches int
		// minAccounted is the lower bound on matches plus dropped partial matches.
		minAccounted int
	}{
		{
			name:       "every event matches",
			steps:      "[{name: a, event: A}]",
			minMatches: 4 * cep.MaxEventsPerPerson, maxMatches: eventCount, minAccounted: eventCount,
		},
		{
			name:       "absence",
			steps:      "[{name: a, event: A}, {name: b, event: B, follows: NotFollowedBy}]",
			minMatches: cep.MaxEventsPerPerson, maxMatches: eventCount, minAccounted: eventCount,
		},
		{
			name:         "correlated condition that is never true",
			steps:        "[{name: a, event: A}, {name: b, where: properties.k < a.properties.k}]",
			minAccounted: eventCount - cep.MaxEventsPerPerson,
		},
		{
			name:         "two unbounded repeats",
			steps:        "[{name: a, event: A, repeat: {}}, {name: b, repeat: {}}, {name: c, event: C}]",
			minAccounted: eventCount - cep.MaxEventsPerPerson,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			rule := mustCompileRule(t, "within: 1h\nsteps: "+test.steps)
			engine := new(cep.Engine).WithRules(rule)
			for i := range eventCount {
				engine.Add(testPerson, newEvent(i, int64(i/1000), "A", `{"k":1}`))
			}
			matchCount := len(engine.Advance(nil, cep.EndOfTime))
			accounted := matchCount + int(engine.TakeDroppedPartials()[rule])
			assert.AtLeast(t, "matches", matchCount, test.minMatches)
			assert.AtMost(t, "matches", matchCount, test.maxMatches)
			assert.AtLeast(t, "matches and dropped partial matches", accounted, test.minAccounted)
			assert.AtMost(t, "matches and dropped partial matches", accounted, eventCount)

			engine.EvictBefore(cep.EndOfTime)
			assert.Equal(t, "buffers after eviction", engine.BufferCount(), 0)
		})
	}
}

// A pending start is an event that may still begin a match. The 1,400 here would exhaust the search budget if scans
// were not memoized.
func TestEngine_ManyPendingStartsStayWithinBudget(t *testing.T) {
	t.Parallel()
	rule := mustCompileRule(t, `
within: 30d
afterMatch: NoSkip
steps: [{name: a, event: A}, {name: b, event: A, where: properties.k == a.properties.k}]`)
	engine := new(cep.Engine).WithRules(rule)
	var matches []cep.Match
	for i := range 1500 {
		engine.Add(testPerson, newEvent(i, int64(i), "A", fmt.Sprintf(`{"k":%d}`, i%1400)))
		matches = engine.Advance(matches, time.Time{})
	}
	assert.Equal(t, "matches", len(matches), 100)
	assert.Equal(t, "dropped partial matches", engine.TakeDroppedPartials()[rule], 0)
}

// A payload can count, sum, map and index the events of a repeated step. A field of a step without events is null.
func TestPayloadEvaluator_StepAggregates(t *testing.T) {
	rule := mustCompileRule(t, `
within: 1h
steps:
- {name: views, event: Viewed, repeat: {min: 2}}
- {name: coupon, event: Coupon, repeat: {min: 0}}
- {name: page, event: Paid, where: "views.exists(v, v.properties.sku == properties.sku)"}
payload:
  count: count(views)
  total: sum(views.map(v, v.properties.price))
  skus: views.map(v, v.properties.sku)
  first: views[0].timestamp
  last: views.timestamp
  paid: page.properties.sku
  coupon: coupon.properties.code`)
	matches := runAsOneBatch(rule, []*cep.Event{
		newEvent(0, 0, "Viewed", `{"sku":"a","price":0.7}`),
		newEvent(1, 1, "Viewed", `{"sku":"b"}`),
		newEvent(2, 2, "Viewed", `{"sku":"c","price":"0.1"}`),
		newEvent(3, 3, "Paid", `{"sku":"z"}`),
		newEvent(4, 4, "Paid", `{"sku":"b"}`),
	})
	if len(matches) != 1 {
		t.Fatalf("expected 1 match, got %d", len(matches))
	}
	const expected = `{"count":3,"coupon":null,"first":"1970-01-01T00:00:00.000Z","last":"1970-01-01T00:00:02.000Z",` +
		`"paid":"b","skus":["a","b","c"],"total":0.8}`
	assert.Equal(t, "payload", new(cep.PayloadEvaluator).Evaluate(matches[0], nil), expected)
}
