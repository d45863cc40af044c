//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// insightCase is a query to POST /v1/query, and baseline SQL over person_events that returns the same counts.
type insightCase struct{ title, request, baselineName, baselineSQL string }

var (
	funnelCase = insightCase{
		title: "A three-step funnel",
		request: `{"range":{"last":"30d"},"funnel":{"within":"1d",` +
			`"steps":[{"event":"Product Viewed"},{"event":"Product Added"},{"event":"Order Line"}]}}`,
		baselineName: "windowFunnel",
		baselineSQL: `
			SELECT countIf(level >= 1), countIf(level >= 2), countIf(level >= 3) FROM (
				SELECT windowFunnel(86399999)(toUInt64(toUnixTimestamp64Milli(timestamp)),
					event = 'Product Viewed', event = 'Product Added', event = 'Order Line') AS level
				FROM person_events
				WHERE event IN ('Product Viewed', 'Product Added', 'Order Line') AND timestamp >= today() - 30
				GROUP BY person)`,
	}
	retentionCase = insightCase{
		title:        "A 30-day retention triangle",
		request:      `{"range":{"last":"30d"},"retention":{"cohort":"Recurring"}}`,
		baselineName: "plain SQL",
		baselineSQL: `
			SELECT count() FROM (
				SELECT groupUniqArray(toDate(timestamp)) AS days FROM person_events
				WHERE timestamp >= today() - 30 GROUP BY person)
			ARRAY JOIN days AS start ARRAY JOIN arrayFilter(day -> day >= start, days) AS back
			GROUP BY start, back ORDER BY start, back`,
	}
)

// insertVisits inserts 30 days of visits, up to yesterday. A quarter of the visits are anonymous, and half of the
// people have their anonymous id linked to their user id.
func (f *fixture) insertVisits() {
	const dayCount = 30
	eventsPerDay := f.getEventsPerDay()
	for day := range dayCount {
		f.RunSQL(fmt.Sprintf(`
			INSERT INTO events (timestamp, received_at, stored_at, type, event, sender)
			WITH cityHash64(number) AS h, intDiv(number, %[1]d) AS visit
			SELECT
				addMilliseconds(toDateTime64(today() - %[3]d, 3),
					cityHash64(visit, 1) %% 80000000 + h %% 200000 * %[1]d + number %% %[1]d),
				addNanoseconds(now64(9), number), now64(6), 'track', %[6]s,
				if(cityHash64(visit, 2) %% 4 = 0, 'anonymous:', 'user:') || toString(cityHash64(visit) %% %[2]d)
			FROM numbers(%[4]d, %[5]d)`,
			eventsPerVisit, f.personCount, dayCount-day, day*eventsPerDay, eventsPerDay, eventNameSQL))
	}
	f.insertIdentities()
	f.sendNewLogin()
}

// insertIdentities links the anonymous id of every second generated person to their user id.
func (f *fixture) insertIdentities() {
	f.RunSQL(fmt.Sprintf(`
		INSERT INTO identities SELECT arrayJoin(ids), 'user:' || toString(number), [], now64(6)
		FROM (
			SELECT number, ['user:' || toString(number), 'anonymous:' || toString(number)] AS ids
			FROM numbers(%d) WHERE number %% 2 = 0)`, f.personCount))
}

// sendNewLogin sends an identify event with new ids, and waits until their link is stored. The next query must then
// handle an event and an identity merge that no build has seen.
func (f *fixture) sendNewLogin() {
	id := fmt.Sprint("new", time.Now().UnixNano())
	f.SendBatch("web",
		fmt.Sprintf(`{"type":"identify","userId":%q,"anonymousId":%[1]q,"timestamp":"2020-01-01T00:00:00Z"}`, id))
	f.WaitForSQL("SELECT count() > 0 FROM identities WHERE id = 'anonymous:"+id+"'", "1")
	f.waitForMerges()
}

// BenchmarkInsights compares a funnel and a retention query with plain SQL, before and after a build has created the
// tables that speed them up.
func BenchmarkInsights(b *testing.B) {
	f := newFixture(b, applyScale(2_222_240))
	f.insertVisits()
	api := f.NewAPIClient("footfall-analyst")
	eventCount := f.countEvents()
	// Any build assigns each person a dense id, the integer that stands for the person in bitmaps.
	f.Apply(formatSegment("reviewers", "did('Reviewed')"))
	f.measureBuild()

	compareQueries := func(situation string, runCount int) {
		for _, c := range []insightCase{funnelCase, retentionCase} {
			var expectedCounts []string
			runBaseline := func() time.Duration {
				return measureDuration(func() { expectedCounts = strings.Fields(f.RunSQL(c.baselineSQL)) })
			}
			runQuery := func() time.Duration {
				var body string
				duration := measureDuration(func() { body = api.MustCall(http.MethodPost, "/v1/query", c.request) })
				assert.DeepEqual(b, c.title, extractPeopleCounts(b, body), expectedCounts)
				return duration
			}
			compareVariants(fmt.Sprintf("%s over %s events, %s", c.title, eventCount, situation), runCount,
				variant{name: c.baselineName + " over person_events", run: runBaseline},
				variant{name: "POST /v1/query", run: runQuery},
				variant{name: "the same, as the first after a new login", run: func() time.Duration {
					f.sendNewLogin()
					return runQuery()
				}})
		}
	}
	compareQueries("in a Project with no Insight", 1)
	f.Apply(stack.FormatManifest("Insight", "any", "range: {last: 1d}\ntrend: {}"))
	fmt.Printf("\nThe first build with an Insight took %v\n", f.measureBuild().Round(time.Second))
	f.sendNewLogin()
	api.MustCall(http.MethodPost, "/v1/query", retentionCase.request)
	compareQueries("after a build", 3)
}

// extractPeopleCounts returns the counts of a funnel or retention result. It omits empty retention cells, for which the
// baseline SQL has no row.
func extractPeopleCounts(b *testing.B, resultJSON string) (counts []string) {
	var result wire.InsightResult
	assert.NoError(b, json.Unmarshal([]byte(resultJSON), &result))
	for _, step := range result.Steps {
		counts = append(counts, fmt.Sprint(step.People))
	}
	for _, cohort := range result.Cohorts {
		for _, people := range cohort.People {
			if people > 0 {
				counts = append(counts, fmt.Sprint(people))
			}
		}
	}
	return counts
}
