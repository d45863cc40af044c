//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
)

const (
	// taobaoRange and taobaoRangeJSON begin an Insight's spec with the nine days that the Taobao log covers.
	taobaoRange     = `range: {from: "2017-11-25", to: "2017-12-03"}` + "\n"
	taobaoRangeJSON = `{"range":{"from":"2017-11-25","to":"2017-12-03"},`
	checkoutFunnel  = "steps: [{event: pv}, {event: cart}, {event: buy}], within: 1d"
)

// Queries on the Taobao data set return its known results, and a query is canceled with its client.
func TestInsights_Taobao(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, "timeZone: Asia/Shanghai")
	checkTaobao(t, p)
	t.Run("a query is canceled with its client", func(t *testing.T) { checkQueryCancellation(t, p.WithTest(t)) })
}

// checkTaobao imports the Taobao data set, a real shop's behavior log, into p, and checks its known results.
func checkTaobao(t *testing.T, p *stack.Project) {
	p.Footfall("import", shared.RequirePath(t, "data/taobao.csv.gz"), "--columns", "user,item,category,behaviour,time",
		"--user-id", "user", "--time", "time", "--event", "behaviour")
	t.Run("sessions and windows", func(t *testing.T) { checkTaobaoSessions(t, p.WithTest(t)) })
	t.Run("queries before a build", func(t *testing.T) { checkTaobaoQueries(t, p.WithTest(t)) })
	runStep(t, "an applied Insight", func(t *testing.T) { checkAppliedInsight(t, p.WithTest(t)) })
	// Once a Project has an Insight, builds keep tables that queries read in place of the events.
	t.Run("queries after a build", func(t *testing.T) { checkTaobaoQueries(t, p.WithTest(t)) })
	t.Run("CLI output", func(t *testing.T) { checkQueryCommand(t, p.WithTest(t)) })
	t.Run("API", func(t *testing.T) { checkQueryAPI(t, p.WithTest(t)) })
}

// checkTaobaoSessions checks the known totals of two SQL views: sessions, and windows, which has five-minute counts.
func checkTaobaoSessions(t *testing.T, p *stack.Project) {
	// Seven of these sessions began on the evening before the range.
	assert.Equal(t, "sessions with an event in the range", p.RunSQL(
		"SELECT count() FROM sessions WHERE toDate(end) >= '2017-11-25' AND toDate(start) <= '2017-12-03'"), "14099")
	assert.Equal(t, "events, people, and whether the mean duration is over a minute",
		p.RunSQL("SELECT sum(events), uniqExact(person), avg(end - start) > 60 FROM sessions"), "84475\t815\t1")
	dailyPeople := p.RunSQL(`
		SELECT uniqExactArray(sender_ids) FROM windows WHERE toDate(start) BETWEEN '2017-11-25' AND '2017-12-03'
		GROUP BY toDate(start) AS day ORDER BY day SETTINGS force_optimize_projection = 1`)
	assert.Equal(t, "daily people in windows",
		strings.ReplaceAll(dailyPeople, "\n", " "), "576 603 592 603 596 599 607 799 801")
}

// runTaobaoQuery runs `footfall query` on an Insight with spec, and returns its output or its error message.
func runTaobaoQuery(p *stack.Project, spec string, flags ...string) string {
	args := append([]string{"footfall", "query", "-n", p.Namespace, "-f", "-"}, flags...)
	output, err := p.TryCommand(formatInsight("draft", taobaoRange+spec), args...)
	if err != nil {
		return err.Error()
	}
	return output
}

// checkTaobaoQueries checks the known results of trend, funnel and retention queries through `footfall query`.
func checkTaobaoQueries(t *testing.T, p *stack.Project) {
	for _, c := range []struct{ spec, expected string }{
		{"trend: {measure: People}", "576 603 592 603 596 599 607 799 801:"},
		{"trend: {measure: Sessions, interval: Month}", ": 14099 sessions"},
		{"funnel: {" + checkoutFunnel + "}", "813 590 279: 279 of 813 (34.3%) convert"},
		{"funnel: {" + checkoutFunnel + ", holdConstant: properties.item}", "813 278 42:"},
		{"funnel: {steps: [{event: pv}, {event: pv}, {event: pv}], within: 60s}", "813 795 698:"},
		{"retention: {start: {event: buy}, cohort: Recurring}", "97 25 27 25 25 23 29 32 21:"},
	} {
		assert.Contains(t, summarizeInsightResult(t, runTaobaoQuery(p, c.spec, "-o", "json")), c.expected)
	}
}

// checkAppliedInsight applies the Insight items, which later subtests use. It must wait for the segments that it refers
// to, and then report its result in status.
func checkAppliedInsight(t *testing.T, p *stack.Project) {
	p.Apply(formatInsight("items", taobaoRange+"audience: segment('buyers')\n"+
		"funnel: {"+checkoutFunnel+`, holdConstant: properties.item, breakdown: "segment('fans')"}`))
	stack.WaitUntilContains(t, `there is no segment named "buyers"`,
		func() string { return p.Kubectl("get", "insights") })
	p.Apply(formatSegment("buyers", "did('buy')"), formatSegment("fans", "did('fav')"))
	p.WaitUntilReady("insight/items")
	assert.Contains(t, p.Kubectl("get", "insights"), " 42 of ", "convert")
	assert.Equal(t, "groups and dependsOn",
		p.GetJSONPath("insight/items", "{.status.groups[*].value} {.status.dependsOn}"),
		`false true ["segment/buyers","segment/fans"]`)
}

// checkQueryCommand checks the table that `footfall query` prints for a funnel, and the flags --step and --dropped.
func checkQueryCommand(t *testing.T, p *stack.Project) {
	const spec = "funnel: {" + checkoutFunnel + "}"
	assert.Contains(t, runTaobaoQuery(p, spec), "3. buy   279     34.3%")
	dropped := strings.Fields(runTaobaoQuery(p, spec, "--step", "3", "--dropped"))
	assert.Equal(t, "people who dropped out at step 3", len(dropped), 590-279)
	assert.Contains(t, runTaobaoQuery(p, spec, "--step", "4"), "cell.step: must be from 1 to 3")
}

// checkQueryAPI checks the query routes: an analyst's results, a viewer's rounded counts, and the errors for forbidden
// and invalid requests.
func checkQueryAPI(t *testing.T, p *stack.Project) {
	// formatFunnel returns a two-step funnel, with extraFields added to its second step.
	formatFunnel := func(extraFields string) string {
		return taobaoRangeJSON +
			`"funnel":{"within":"1d","steps":[{"event":"pv"},{"event":"cart"` + extraFields + `}]}}`
	}
	analyst := p.NewAPIClient("footfall-analyst")
	paths := analyst.MustCall(http.MethodPost, "/v1/query", taobaoRangeJSON+`"paths":{"after":{"event":"cart"}}}`)
	assert.Contains(t, summarizeInsightResult(t, paths), "go on to pv")
	trend := analyst.MustCall(http.MethodPost, "/v1/query",
		taobaoRangeJSON+`"trend":{"breakdown":"properties.category"}}`)
	assert.Contains(t, trend, `"other":true`)
	people := analyst.MustCall(http.MethodPost, "/v1/query/people?limit=5",
		`{"spec":`+formatFunnel("")+`,"cell":{"step":2}}`)
	assert.Equal(t, "people with limit=5", strings.Count(people, "userId"), 5)

	viewer := p.NewAPIClient("footfall-viewer")
	funnel := viewer.MustCall(http.MethodPost, "/v1/query", formatFunnel(""))
	assert.Contains(t, summarizeInsightResult(t, funnel), "810 590: 590 of 810")
	assert.Contains(t, viewer.MustCall(http.MethodGet, "/v1/insights", ""), `"name":"items"`, `"headline":"42 of`)
	for _, c := range []struct {
		path, request string
		status        int
		message       string
	}{
		{"/v1/query", formatFunnel(`,"where":"properties.item == 1"`), http.StatusForbidden, "can single out a person"},
		{"/v1/query/people", `{}`, http.StatusForbidden, "may not get"},
		{"/v1/query", formatFunnel(`,"where":"item =="`), http.StatusBadRequest, "spec.funnel.steps[1].where"},
		{"/v1/query", taobaoRangeJSON + `"audience":"true"}`, http.StatusBadRequest, "exactly one of trend"},
		{
			"/v1/query", taobaoRangeJSON + `"trend":{"measure":"Folk"}}`,
			http.StatusBadRequest, `spec.trend.measure: \"Folk\" is not`,
		},
	} {
		status, body := viewer.Call(http.MethodPost, c.path, c.request)
		assert.Equal(t, "status of "+c.request, status, c.status)
		assert.Contains(t, body, c.message)
	}
}

// checkQueryCancellation checks that ClickHouse stops a query when the CLI that sent it is killed. It replaces the
// events table with a view that never finishes, so the Project is unusable afterwards.
func checkQueryCancellation(t *testing.T, p *stack.Project) {
	p.RunSQL("RENAME TABLE events TO stored")
	p.RunSQL(`CREATE VIEW events AS SELECT * REPLACE (addSeconds(timestamp,
		sender IN (SELECT toString(number) FROM system.numbers WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1)
	) AS timestamp) FROM stored`)
	path := p.WriteTempFile("slow.yaml", formatInsight("slow", taobaoRange+"trend: {}"))
	cmd := p.NewCommand("footfall", "query", "-n", p.Namespace, "-f", path)
	assert.NoError(t, cmd.Start())
	const isRunningSQL = `SELECT count() > 0 FROM system.processes
		WHERE current_database = currentDatabase() AND Settings['max_memory_usage'] != ''`
	p.WaitForSQL(isRunningSQL, "1")
	assert.NoError(t, cmd.Process.Kill())
	killedAt := time.Now()
	_ = cmd.Wait()
	p.WaitForSQL(isRunningSQL, "0")
	// The bound is well below the query's own timeout, which would also have stopped it.
	assert.Less(t, "time until the query stopped", time.Since(killedAt), 15*time.Second)
}

// summarizeInsightResult returns the funnel steps, trend points or first cohort of a JSON result, then its headline.
func summarizeInsightResult(t *testing.T, resultJSON string) string {
	result := decodeJSON[wire.InsightResult](t, resultJSON)
	var values []any
	for _, step := range result.Steps {
		values = append(values, step.People)
	}
	for _, series := range result.Series {
		for _, point := range series.Points {
			values = append(values, point.Value)
		}
	}
	for i := range result.Cohorts {
		// The first cohort has as many periods as there are cohorts.
		values = append(values, result.Cohorts[0].People[i])
	}
	return strings.Trim(fmt.Sprint(values), "[]") + ": " + result.Headline
}
