//go:build integration

package insight

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// generatedPeopleCount is the number of people in generated events. Each has a user id and an anonymous id.
const generatedPeopleCount = 60

// generatedStart is the earliest base time of generated events. In London, daylight saving time ends on the 26th.
var generatedStart = time.Date(2025, 10, 20, 22, 0, 0, 0, time.UTC)

// generator produces random events and specs that the reference implementations can evaluate. The cases share one
// database, which a shrinking property test could not reset cheaply, so they come from a fixed seed.
type generator struct{ *rand.Rand }

// chooseOne returns one of options. Repeating an option makes it more likely.
func chooseOne[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

// generateEvents returns count events. Their timestamps are multiples of 30 minutes, so that many are equal or lie
// exactly on a time limit.
func (g generator) generateEvents(count int) []testEvent {
	events := make([]testEvent, count)
	for i := range events {
		person := g.IntN(generatedPeopleCount)
		event := &events[i]
		event.sender = fmt.Sprint(chooseOne(g, "user:", "anon:"), person)
		event.name = chooseOne(g, "a", "a", "a", "b", "b", "c", "c", "x", "")
		event.sessionID = chooseOne(g, "", "", "", "s1", "s2")
		event.isBot = g.IntN(30) == 0
		dayOffset := person%7 + chooseOne(g, 0, 0, 0, 0, 0, 1, 2, 9, -3, 14)
		if event.sessionID != "" {
			// A client session does not continue on another day.
			event.sessionID += fmt.Sprint("/", dayOffset)
		}
		event.timestamp = generatedStart.AddDate(0, 0, dayOffset).Add(time.Duration(g.IntN(7)) * 30 * time.Minute)
		event.properties = fmt.Sprintf(`{"n":%d,"brand":%s,"key":%s,"kind":%s}`,
			g.IntN(3),
			chooseOne(g, fmt.Sprint(g.IntN(14)), fmt.Sprintf(`["%d",%d,13]`, g.IntN(14), g.IntN(14)), `null`),
			chooseOne(g, `"1"`, `"1"`, `"2"`, `["1","2"]`, `null`),
			chooseOne(g, `"p"`, `"q"`, `["p","q"]`, `null`))
	}
	return events
}

// generateMerges maps the anonymous ids of up to 15 people to their user ids.
func (g generator) generateMerges() map[string]string {
	merges := map[string]string{}
	for range 15 {
		person := g.IntN(generatedPeopleCount)
		merges[fmt.Sprint("anon:", person)] = fmt.Sprint("user:", person)
	}
	return merges
}

// generateSelection returns a random event name and filter, either of which can be empty.
func (g generator) generateSelection() v1alpha1.Selection {
	return v1alpha1.Selection{
		Event: chooseOne(g, "a", "a", "b", "b", "c", "c", ""),
		Where: chooseOne[v1alpha1.Expression](g, "", "", "", "", "", referenceFilter),
	}
}

// generateBaseSpec returns a spec with a range and possibly an audience, but no query. An audience is the condition
// that selects the people whom a query includes.
func (g generator) generateBaseSpec() v1alpha1.InsightSpec {
	return v1alpha1.InsightSpec{
		Range:    v1alpha1.Range{From: "2025-10-21", To: "2025-11-05"},
		Audience: chooseOne[v1alpha1.Expression](g, "", "", "", referenceAudience),
	}
}

// generateFunnel returns a valid funnel of two to four steps, with a random order, time limit, holdConstant, breakdown
// and exclusions.
func (g generator) generateFunnel() *v1alpha1.Funnel {
	funnel := &v1alpha1.Funnel{
		Order:        chooseOne(g, v1alpha1.Sequential, v1alpha1.Sequential, v1alpha1.Strict, v1alpha1.AnyOrder),
		Within:       chooseOne[v1alpha1.Duration](g, "", "1h", "2h", "1d"),
		HoldConstant: chooseOne[v1alpha1.Expression](g, "", "", "properties.key"),
		Breakdown:    chooseOne[v1alpha1.Expression](g, "", "", "properties.kind"),
	}
	isSequential := funnel.Order == v1alpha1.Sequential
	stepCount := 2 + g.IntN(3)
	for i := range stepCount {
		step := v1alpha1.FunnelStep{Selection: g.generateSelection(), Optional: i > 0 && isSequential && g.IntN(4) == 0}
		if funnel.HoldConstant != "" && g.IntN(5) == 0 {
			step.HoldConstant = "properties.n"
		}
		funnel.Steps = append(funnel.Steps, step)
	}
	for funnel.Order != v1alpha1.Strict && len(funnel.Exclude) < 2 && g.IntN(2) == 0 {
		exclusion := v1alpha1.Exclusion{Selection: v1alpha1.Selection{Event: chooseOne(g, "x", "x", "b")}}
		afterIndex := g.IntN(stepCount - 1)
		if isSequential && !funnel.Steps[afterIndex].Optional {
			exclusion.AfterStep = int32(afterIndex + 1)
			exclusion.BeforeStep = int32(afterIndex + 2 + g.IntN(stepCount-afterIndex-1))
		}
		funnel.Exclude = append(funnel.Exclude, exclusion)
	}
	return funnel
}

// Random queries must give the results of the brute-force implementations in reference_test.go. The three rounds run
// with none, some and all of the events in the table event_index. The properties are promoted to columns after the first.
func TestExecute_MatchesReference(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "Europe/London")
	g := generator{Rand: rand.New(rand.NewPCG(7, 7))}
	const lastRound = 2
	for round := range lastRound + 1 {
		f.insertEvents(g.generateMerges(), g.generateEvents(250)...)
		if round == lastRound {
			f.updateEventIndex()
		}
		for range 20 {
			f.checkRandomFunnel(g)
		}
		for range 6 {
			f.checkRandomRetention(g)
		}
		f.checkSessionCount(g)
		for range 6 {
			f.checkRandomTrend(g)
		}
		if round == 0 {
			f.view.DB = clickhousetest.PromoteFields(t, f.view.DB, time.Now())
		}
		if round < lastRound {
			f.updateEventIndex()
		}
	}
}

// formatSpec returns spec as YAML, to describe a failed case.
func (f *fixture) formatSpec(spec v1alpha1.InsightSpec) string {
	encoded, err := yaml.Marshal(spec)
	assert.NoError(f.t, err)
	return string(encoded)
}

// checkRandomFunnel compares the counts and times of a random funnel, and sometimes its people, with the reference.
func (f *fixture) checkRandomFunnel(g generator) {
	spec := g.generateBaseSpec()
	spec.Funnel = g.generateFunnel()
	description := f.formatSpec(spec)
	result := f.executeSpec(spec)
	expected := f.computeReferenceFunnel(spec, nil)

	f.checkFunnelSteps(description, result.Steps, expected)
	for _, group := range result.Groups {
		f.checkFunnelSteps(description, group.Steps, f.computeReferenceFunnel(spec, &group.BreakdownGroup))
	}
	if g.IntN(4) != 0 {
		return
	}
	converted := slices.Sorted(maps.Keys(expected[1]))
	f.assertEqual(description, f.findCellPeople(spec, wire.InsightCell{Step: 2}), converted)
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(expected[0])), func(person string) bool {
		return slices.Contains(converted, person)
	})
	f.assertEqual(description, f.findCellPeople(spec, wire.InsightCell{Step: 2, Dropped: true}), dropped)
}

// checkFunnelSteps compares the people count and the median and average conversion times of each step with expected, a
// result of computeReferenceFunnel.
func (f *fixture) checkFunnelSteps(description string, steps []v1alpha1.StepStats, expected []map[string]int64) {
	for i, step := range steps {
		times := slices.Sorted(maps.Values(expected[i]))
		count := int64(len(times))
		assert.Equal(f.t, description, step.People, count)
		if i == 0 || count == 0 {
			continue
		}
		var sum int64
		for _, millis := range times {
			sum += millis
		}
		f.assertEqual(description, step.TimeToConvert,
			&v1alpha1.TimeToConvert{MedianMs: (times[(count-1)/2] + times[count/2]) / 2, AverageMs: sum / count})
	}
}

// checkRandomRetention compares the cohorts of a random retention query, and one cell's people, with the reference.
func (f *fixture) checkRandomRetention(g generator) {
	spec := g.generateBaseSpec()
	spec.Retention = &v1alpha1.Retention{
		Start:    g.generateSelection(),
		Return:   chooseOne(g, nil, new(g.generateSelection())),
		Interval: chooseOne(g, v1alpha1.Day, v1alpha1.Day, v1alpha1.Week, v1alpha1.Month),
		Cohort:   chooseOne(g, v1alpha1.FirstTime, v1alpha1.Recurring),
	}
	starts, people := f.computeReferenceRetention(spec)
	expected := make([]v1alpha1.Cohort, len(starts))
	for i, start := range starts {
		expected[i].Start = v1alpha1.Date(start)
		// The range starts and ends in the middle of a week and of a month.
		expected[i].Partial = spec.Retention.Interval != v1alpha1.Day && (i == 0 || i == len(starts)-1)
		for _, cellPeople := range people[i] {
			expected[i].People = append(expected[i].People, int64(len(cellPeople)))
		}
	}
	description := f.formatSpec(spec)
	f.assertEqual(description, f.executeSpec(spec).Cohorts, expected)
	f.assertEqual(description, f.findCellPeople(spec, wire.InsightCell{Time: starts[0], Period: 1}), people[0][1])
}

// checkSessionCount compares a trend of sessions with the view session_events.
func (f *fixture) checkSessionCount(g generator) {
	spec := g.generateBaseSpec()
	spec.Audience = ""
	spec.Trend = &v1alpha1.Trend{Selection: v1alpha1.Selection{Event: "a"}, Measure: v1alpha1.MeasureSessions}
	var expected string
	assert.NoError(f.t, f.view.DB.NewQuery().ScanRow(f.t.Context(), `
		SELECT toString(uniqExact(person, session)) FROM session_events
		WHERE event = 'a' AND toDate(timestamp) BETWEEN '2025-10-21' AND '2025-11-05'`, &expected))
	assert.Equal(f.t, "session count", formatNumber(f.executeSpec(spec).Series[0].Total), expected)
}
