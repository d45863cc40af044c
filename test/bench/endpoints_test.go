//go:build slow

package bench

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

// BenchmarkEndpoints times every CLI command, API route and console view once on each workload. ONLY=Endpoints/person
// selects one workload.
func BenchmarkEndpoints(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			f := newFixture(b, 0)
			timer := endpointTimer{fixture: f, api: f.NewAPIClient("footfall-analyst")}
			fmt.Printf("\n%+v\n", w)
			// Each group of operations needs the data that the earlier ones created.
			historyPath := w.writeHistoryCSV(b)
			timer.timeSetup(w, historyPath)
			timer.timeSegmentsAndProfiles()
			timer.timeInsightsAndDatasets()
			timer.timeRulesAndDeliveries(w)
			timer.timeConsole()
			timer.timeHaltedDestination()
			timer.timeDataRemoval()
			// With one person, the erasure has left nothing to undo.
			if w.personCount > 1 {
				timer.timeCLI("import --undo", "import", "--undo", historyPath)
			}
			printResourceUsage(f.Namespace, nil, "CPU-seconds so far", 1)
		})
	}
}

// endpointTimer runs operations on a Project, and prints the duration of each.
type endpointTimer struct {
	*fixture
	api *stack.APIClient
}

// timeOperation runs operation and prints its duration. An error fails the benchmark, but does not stop it.
func (e endpointTimer) timeOperation(name string, operation func() error) {
	var err error
	duration := measureDuration(func() { err = operation() })
	fmt.Printf("  %-28s %10v\n", name, duration.Round(time.Millisecond))
	if err != nil {
		e.b.Errorf("%s: %.600v", name, err)
	}
}

// timeCommand times program, which is footfall or kubectl, in the Project's namespace.
func (e endpointTimer) timeCommand(name, stdin, program string, args ...string) {
	e.timeOperation(name, func() error {
		_, err := e.TryCommand(stdin, append([]string{program, "-n", e.Namespace}, args...)...)
		return err
	})
}

// timeCLI times the footfall command with args, and prints the duration under name.
func (e endpointTimer) timeCLI(name string, args ...string) {
	e.timeCommand(name, "", "footfall", args...)
}

// timeWait times `kubectl wait` until all the objects have the status condition.
func (e endpointTimer) timeWait(name, condition string, objects ...string) {
	e.timeCommand(name, "", "kubectl",
		append([]string{"wait", "--timeout=30m", "--for=condition=" + condition}, objects...)...)
}

// timeRequest times a call of the API route /v1/<path>, which must respond with 200.
func (e endpointTimer) timeRequest(method, path, request string) {
	e.timeOperation(method+" "+path, func() error {
		statusCode, body := e.api.Call(method, "/v1/"+path, request)
		if statusCode != http.StatusOK {
			return fmt.Errorf("status %d: %s", statusCode, body)
		}
		return nil
	})
}

// timeSetup times the import of the CSV file at historyPath, the creation of w's objects, and their first builds. Later
// operations depend on that data.
func (e endpointTimer) timeSetup(w workload, historyPath string) {
	e.timeCLI("import", "import", historyPath, "--user-id", "user", "--time", "time", "--event", "event")
	e.timeCLI("import --list", "import", "--list")
	e.timeOperation("GET tail, to its first line", func() error {
		response := e.api.OpenStream(http.MethodGet, "/v1/tail?since=24h", "")
		_, err := bufio.NewReader(response.Body).ReadString('\n')
		return errors.Join(err, response.Body.Close())
	})
	manifests := w.formatManifests()
	e.timeCLI("validate", "validate", "--partial", e.WriteTempFile("objects.yaml", manifests))
	e.timeCommand("kubectl apply", manifests, "kubectl", "apply", "--server-side", "-f", "-")
	e.timeWait("the first build", "Ready", "segment/lapsed", "tag/skus", "tag/testers", "insight/checkout")
	e.timeCLI("upload", "upload", "testers", e.WriteTempFile("testers.csv", w.generateUserIDList()))
	e.timeCLI("build", "build")
	e.timeCommand("kubectl get", "", "kubectl", "get", "footfall")
}

// timeSegmentsAndProfiles times the commands and routes that read segments and people. A preview counts an expression's
// matches without a build, and a portrait is the distribution of tag values in a segment.
func (e endpointTimer) timeSegmentsAndProfiles() {
	e.timeCLI("preview: tags", "preview", "tag('tier') == 'high' && tag('views') > 3")
	e.timeCLI("preview: events", "preview", "count('Product Viewed', '7d', properties.category == 'c1') >= 1")
	e.timeCLI("portrait", "portrait", "buyers")
	e.timeCLI("overlap", "overlap", "buyers", "lapsed")
	e.timeCLI("history", "history", "buyers")
	e.timeCLI("members", "members", "buyers", "-o", "json")
	e.timeCLI("profile", "profile", "--user-id", "u1")
	e.timeCLI("timeline", "timeline", "--user-id", "u1")
	e.timeRequest(http.MethodGet, "segments/buyers/members/user:u1", "")
	quotedIDs := make([]string, 1000)
	for i := range quotedIDs {
		quotedIDs[i] = fmt.Sprintf(`"user:u%d"`, i+1)
	}
	e.timeRequest(http.MethodPost, "profiles", `{"ids":[`+strings.Join(quotedIDs, ",")+`]}`)
	e.timeRequest(http.MethodPost, "clicks", `{"web":{"domain":"shop.example"}}`)
}

// timeInsightsAndDatasets times each kind of query. It then applies a Dataset, and times its build and its export.
func (e endpointTimer) timeInsightsAndDatasets() {
	const funnel = "within: 1d, steps: [{event: Product Viewed}, {event: Product Added}, {event: Order Line}]"
	e.timeCLI("query: applied", "query", "checkout")
	for _, c := range []struct{ name, spec string }{
		{"trend", "trend: {measure: People}"},
		{"trend by sku", "trend: {measure: People, breakdown: properties.sku}"},
		{"sessions", "trend: {measure: Sessions}"},
		{"funnel", "funnel: {" + funnel + "}"},
		{"funnel by sku", "funnel: {" + funnel + ", holdConstant: properties.sku}"},
		{"retention", "retention: {}"},
		{"paths", "paths: {after: {event: Searched}}"},
	} {
		manifest := stack.FormatManifest("Insight", "draft", "range: {last: 30d}\n"+c.spec)
		e.timeCommand("query: "+c.name, manifest, "footfall", "query", "-f", "-")
	}
	e.timeRequest(http.MethodPost, "query/people", `{"spec":{"range":{"last":"30d"},`+
		`"funnel":{"within":"1d","steps":[{"event":"Searched"},{"event":"Order Line"}]}},"cell":{"step":1}}`)

	dataset := stack.FormatManifest("Dataset", "trial", `range: {last: 30d}
exposure: {event: Searched}
bucket: properties.quantity
events: [{name: revenue, event: Order Line, of: properties.price}]
tags: [views]
analysis: {control: "1", goal: revenue}`)
	e.timeCommand("applying a dataset", dataset, "kubectl", "apply", "-f", "-")
	e.timeWait("its first build", "Ready", "dataset/trial")
	e.timeCLI("dataset show", "dataset", "show", "trial")
	e.timeCLI("dataset export", "dataset", "export", "trial", "-o", "parquet")
}

// timeRulesAndDeliveries times a rule's test and backtest. It then queues messages for the Destination crm, and times
// the commands that manage them.
func (e endpointTimer) timeRulesAndDeliveries(w workload) {
	e.timeCLI("rule test", "rule", "test", "-f", e.WriteTempFile("cart.yaml", formatCartRule("cart", 100)),
		e.WriteTempFile("events.jsonl", w.generateRuleTestEvents()))
	e.timeCLI("rule backtest", "rule", "backtest", "cart")
	e.timeCLI("send", "send", "buyers", "--to", "crm", "--yes")
	e.timeCLI("deliveries", "deliveries", "list", "crm")
	e.timeCLI("suspend", "suspend", "destination/crm")
	e.timeCLI("deliveries drop", "deliveries", "drop", "crm", "--state", "pending")
	e.timeCLI("resume", "resume", "destination/crm")
}

// timeConsole times the routes that the console reads, and then each of its views in Chromium.
func (e endpointTimer) timeConsole() {
	for _, path := range []string{
		"activity?last=30d", "activity?last=6h", "names", "refusals?last=24h", "insights",
		"tags", "tags/top-sku", "segments", "rules", "destinations",
	} {
		e.timeRequest(http.MethodGet, path, "")
	}
	e.timeOperation("pick, to its link", func() error {
		e.StartFootfall("pick", "https://shop.example", "--no-open")
		return nil
	})
	e.timeOperation("the console's views, in all", func() error {
		fmt.Println(browser.RunScript(e.b, "testdata/console.js", e.StartFootfall("console", "--no-open")))
		return nil
	})
}

// timeHaltedDestination queues two messages for each person, which exceeds the Destination's hourly limit, haltAbove,
// and so halts its deliveries. It then times the release of the messages, their expiry, and their retry.
func (e endpointTimer) timeHaltedDestination() {
	e.timeCLI("send, to be halted", "send", "everyone", "--to", "halting", "--yes")
	e.timeCLI("send, again", "send", "everyone", "--to", "halting", "--yes", "--key", "again")
	e.timeWait("the halt", "Stalled", "destination/halting")
	e.timeCLI("deliveries release", "deliveries", "release", "halting")
	e.timeOperation("until all have expired", func() error {
		pollUntil(e.b, "the messages to expire", 250*time.Millisecond, time.Hour, func() bool {
			return e.RunSQL("SELECT sum(sign) FROM delivery_queue WHERE destination = 'halting'") == "0"
		})
		return nil
	})
	e.timeCLI("suspend, again", "suspend", "destination/halting")
	e.timeCLI("deliveries retry", "deliveries", "retry", "halting")
}

// timeDataRemoval links a device to the user u1, and then times the split of that link, and the export and the erasure
// of u1.
func (e endpointTimer) timeDataRemoval() {
	e.timeOperation("a login", func() error {
		e.SendBatch("web", `{"type":"identify","userId":"u1","anonymousId":"tablet"}`)
		return nil
	})
	e.timeCLI("split", "split", "user:u1", "anonymous:tablet")
	e.timeCLI("export", "export", "--user-id", "u1")
	e.timeCLI("erase", "erase", "--user-id", "u1")
}
