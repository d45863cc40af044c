//go:build integration

package insight

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

var baseTime = time.Date(2025, 12, 20, 9, 0, 0, 0, time.UTC)

// newEvent returns an event with no properties, at offset after baseTime. sender is the id of the user or device that
// sent it.
func newEvent(sender, name string, offset time.Duration) testEvent {
	return testEvent{sender: sender, name: name, timestamp: baseTime.Add(offset), properties: "{}"}
}

// Daylight saving time in Cairo starts at midnight on 2025-04-25, so that day begins at 01:00.
func TestTrend_DayWithoutMidnight(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "Africa/Cairo")
	newNoonEvent := func(day int) testEvent {
		return testEvent{sender: "a", name: "e", timestamp: time.Date(2025, 4, day, 12, 0, 0, 0, f.view.Zone)}
	}
	f.insertEvents(nil, newNoonEvent(24), newNoonEvent(25), newNoonEvent(26))

	daily := f.executeYAML(`{range: {from: "2025-04-24", to: "2025-04-26"}, trend: {}}`)
	f.assertEqual("points", formatPoints(daily.Series[0]), []string{"2025-04-24=1", "2025-04-25=1", "2025-04-26=1"})
	for day, expectedHours := range map[string]int{"2025-04-25": 23, "2025-10-30": 25} {
		hourly := f.executeYAML(fmt.Sprintf(`{range: {from: %[1]q, to: %[1]q}, trend: {interval: Hour}}`, day))
		assert.Equal(t, "hours of "+day, len(hourly.Series[0].Points), expectedHours)
	}
}

// 01:00 in Shanghai is on the previous day in UTC.
func TestRetention_UsesProjectTimeZone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "Asia/Shanghai")
	f.insertEvents(nil,
		testEvent{sender: "a", name: "e", timestamp: time.Date(2025, 9, 13, 1, 0, 0, 0, f.view.Zone)},
		testEvent{sender: "a", name: "e", timestamp: time.Date(2025, 9, 14, 1, 0, 0, 0, f.view.Zone)})
	const spec = `{range: {from: "2025-09-12", to: "2025-09-14"}, retention: {}}`
	expected := []v1alpha1.Cohort{
		{Start: "2025-09-12", People: []int64{0, 0, 0}},
		{Start: "2025-09-13", People: []int64{1, 1}},
		{Start: "2025-09-14", People: []int64{0}},
	}
	f.assertEqual("cohorts from events", f.executeYAML(spec).Cohorts, expected)
	f.updateEventIndex()
	f.assertEqual("cohorts from event_index", f.executeYAML(spec).Cohorts, expected)
}

// A funnel counts correctly with close or equal timestamps, repeated events, and a step at the end of the window.
func TestFunnel_EdgeCases(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(nil,
		newEvent("1", "cart", 100*time.Millisecond), newEvent("1", "checkout", 600*time.Millisecond),
		newEvent("2", "look", 0),
		newEvent("3", "signup", 0), newEvent("3", "view", time.Second), newEvent("3", "view", time.Second),
		newEvent("4", "a", 0), newEvent("4", "a", 2*time.Hour), newEvent("4", "b", 150*time.Minute),
		newEvent("5", "x", 0), newEvent("5", "y", time.Hour))
	tests := []struct {
		name     string
		steps    string
		expected []int64
	}{
		{"two steps in one second", "{event: cart}, {event: checkout}", []int64{1, 1}},
		{"one event is not two steps", "{event: look}, {event: look}", []int64{1, 0}},
		{"equal timestamps", "{event: signup}, {event: view}, {event: view}", []int64{1, 1, 1}},
		{"a later start converts", "{event: a}, {event: b}", []int64{1, 1}},
		{"within is exclusive", `{event: x}, {event: "y"}`, []int64{1, 0}},
	}
	for _, test := range tests {
		result := f.executeYAML("{range: {last: 30d}, funnel: {within: 1h, steps: [" + test.steps + "]}}")
		f.assertEqual(test.name, listStepCounts(result.Steps), test.expected)
	}
}

// A trend has the expected totals for each measure and breakdown, and the people of one point can be listed.
func TestTrend_MeasuresAndBreakdowns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	events := []testEvent{
		{sender: "rare", name: "buy", timestamp: baseTime, properties: `{"price":0.7,"tags":["x'y","common"]}`},
		{sender: "rare", name: "buy", timestamp: baseTime, properties: `{"price":"0.1"}`},
		newEvent("rare", "buy", 0),
		newEvent("browser", "view", 0),
	}
	for i := range 12 {
		event := newEvent(fmt.Sprint(i), "buy", 24*time.Hour)
		event.properties = `{"price":1,"tags":"common"}`
		events = append(events, event)
	}
	f.insertEvents(nil, events...)
	newSpec := func(fields string) v1alpha1.InsightSpec {
		return f.parseSpec(`{range: {from: "2025-12-19", to: "2025-12-21"}, ` + fields + "}")
	}
	const byTags = "trend: {event: buy, breakdown: properties.tags}"

	sum := f.executeSpec(newSpec("trend: {measure: Sum, of: properties.price}"))
	f.assertEqual("sum", formatPoints(sum.Series[0]), []string{"2025-12-19=0", "2025-12-20=0.8", "2025-12-21=12"})
	average := f.executeSpec(newSpec("trend: {measure: Average, of: properties.price}"))
	f.assertEqual("average", formatPoints(average.Series[0]), []string{"2025-12-19=", "2025-12-20=0.4", "2025-12-21=1"})
	assert.Equal(t, "headline of the average", average.Headline, "average of 0.914285714")

	tests := []struct {
		name   string
		fields string
		policy PrivacyPolicy
		// expected lists the total of each series, and then the headline.
		expected string
	}{
		{"list values", byTags, PrivacyPolicy{}, "common=13, x'y=1, missing=2, 15 events"},
		{"minimum group size", byTags, PrivacyPolicy{MinGroupSize: 10}, "common=13, missing=2, other=1, 15 events"},
		{
			"rounded", byTags, PrivacyPolicy{MinGroupSize: 10, RoundCounts: true},
			"common=10, missing=0, other=0, 10 events",
		},
		{
			"by person", `trend: {measure: People, breakdown: "did('buy')"}`, PrivacyPolicy{},
			"true=13, false=1, 14 people",
		},
		{"empty audience", `audience: "did('sell')", trend: {}`, PrivacyPolicy{}, "total=0, 0 events"},
	}
	for _, test := range tests {
		result, err := Execute(t.Context(), f.view, f.compileQuery(newSpec(test.fields)), test.policy)
		assert.NoError(t, err)
		assert.Equal(t, test.name, formatSeriesTotals(result), test.expected)
	}

	cell := wire.InsightCell{Group: v1alpha1.BreakdownGroup{Value: new("common")}, Time: "2025-12-20"}
	f.assertEqual("people of a point", f.findCellPeople(newSpec(byTags), cell), []string{"rare"})
	_, err := FindPeople(t.Context(), f.view, f.compileQuery(newSpec(byTags)), wire.InsightCell{Time: "2025-12-25"})
	assert.Equal(t, "error for a day outside the range", fmt.Sprint(err),
		`cell.time: "2025-12-25" is not the start of an interval of the answer`)
}

// formatSeriesTotals returns the group and total of each series of result, followed by its headline.
func formatSeriesTotals(result wire.InsightResult) string {
	var fields []string
	for _, series := range result.Series {
		name := "total"
		switch {
		case series.Value != nil:
			name = *series.Value
		case series.Missing:
			name = "missing"
		case series.Other:
			name = "other"
		}
		fields = append(fields, name+"="+formatNumber(series.Total))
	}
	return strings.Join(append(fields, result.Headline), ", ")
}

// A range with too many cohorts is an ErrTooLarge, and a range in the future gives an empty result.
func TestRetention_RangeLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(nil, newEvent("a", "buy", 0))

	tooLong := f.compileQuery(f.parseSpec(`{range: {from: "2020-01-01"}, retention: {}}`))
	_, err := Execute(t.Context(), f.view, tooLong, PrivacyPolicy{})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("too many cohorts: expected %v, got %v", ErrTooLarge, err)
	}
	future := f.executeYAML(`{range: {from: "2030-01-01"}, retention: {}}`)
	assert.Equal(t, "headline of a future range", future.Headline, "0 of 0 back the next day")
}

// A paths query counts the people on each sequence of events after, or before, a given event.
func TestPaths_AfterAndBefore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(map[string]string{"anon": "1"},
		newEvent("anon", "home", 0), newEvent("anon", "view", time.Minute), newEvent("1", "", time.Minute),
		newEvent("1", "view", 2*time.Minute), newEvent("1", "cart", 2*time.Minute), newEvent("1", "buy", 2*time.Minute),
		newEvent("2", "view", 0), newEvent("2", "cart", time.Minute), newEvent("2", "buy", 30*time.Minute),
		newEvent("3", "view", 0), newEvent("3", "home", 0),
		newEvent("4", "home", 0))

	afterSpec := f.parseSpec("{range: {last: 30d}, paths: {after: {event: view}}}")
	after := f.executeSpec(afterSpec)
	f.assertEqual("paths after view", after.Paths, []v1alpha1.Path{
		{People: 3},
		{Steps: []string{"cart"}, People: 2},
		{Steps: []string{"cart", "buy"}, People: 1},
		{Steps: []string{"home"}, People: 1},
	})
	assert.Equal(t, "headline", after.Headline, "2 of 3 (66.7%) go on to cart")
	cartPeople := f.findCellPeople(afterSpec, wire.InsightCell{Path: []string{"cart"}})
	f.assertEqual("people of a path", cartPeople, []string{"1", "2"})

	before := f.executeYAML("{range: {last: 30d}, paths: {before: {event: buy}, steps: 2}}")
	f.assertEqual("paths before buy", before.Paths, []v1alpha1.Path{
		{People: 2},
		{Steps: []string{"cart"}, People: 2},
		{Steps: []string{"cart", "view"}, People: 1},
	})
}
