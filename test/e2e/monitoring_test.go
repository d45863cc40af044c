//go:build slow

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

const (
	monitoringDirectory = "../../config/monitoring/"
	alertCasesPath      = "testdata/monitoring/alerts.yaml"
)

// readManual returns the content of every page under docs.
func readManual(t *testing.T) string {
	var content strings.Builder
	err := filepath.WalkDir("../../docs", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".md" {
			content.WriteString(readFile(t, path))
		}
		return err
	})
	assert.NoError(t, err)
	return content.String()
}

// assertDocumented reports each item of names that does not occur in manual.
func assertDocumented(t *testing.T, manual string, names ...string) {
	t.Helper()
	for _, name := range names {
		if !strings.Contains(manual, name) {
			t.Errorf("no page under docs mentions %s", name)
		}
	}
}

// findFirstGroups returns the first group of each match of pattern in content, and checks that there is a match.
func findFirstGroups(t *testing.T, pattern, content string) (groups []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(content, -1) {
		groups = append(groups, match[1])
	}
	assert.Greater(t, "matches of "+pattern, len(groups), 0)
	return groups
}

// loadAlerts returns the PromQL expression of each shipped alert, by the alert's name.
func loadAlerts(t *testing.T) map[string]string {
	var prometheusRule struct {
		Spec struct {
			Groups []struct {
				Rules []struct{ Alert, Expr string }
			}
		}
	}
	assert.NoError(t, yaml.Unmarshal([]byte(readFile(t, monitoringDirectory+"alerts.yaml")), &prometheusRule))
	alerts := map[string]string{}
	for _, group := range prometheusRule.Spec.Groups {
		for _, rule := range group.Rules {
			alerts[rule.Alert] = rule.Expr
		}
	}
	return alerts
}

// TestAlerts_FireOnlyWhenUnhealthy runs the promtool cases against the shipped alerts. It also checks that the manual
// mentions each alert, and that the monitoring kustomization builds.
func TestAlerts_FireOnlyWhenUnhealthy(t *testing.T) {
	t.Parallel()
	alerts := loadAlerts(t)
	_, ruleGroups, _ := strings.Cut(readFile(t, monitoringDirectory+"alerts.yaml"), "\nspec:\n")
	cases := strings.Replace(readFile(t, alertCasesPath), "value: ALL", fmt.Sprint("value: ", len(alerts)), 1)
	directory := t.TempDir()
	casesPath := filepath.Join(directory, "cases.yaml")
	assert.NoError(t, os.WriteFile(filepath.Join(directory, "rules.yaml"), []byte(ruleGroups), 0o600))
	assert.NoError(t, os.WriteFile(casesPath, []byte(cases), 0o600))
	toolbox.RunCommand(t, exec.Command(toolbox.RequireProgram(t, "promtool", "prometheus"), "test", "rules", casesPath))

	assertDocumented(t, readManual(t), slices.Collect(maps.Keys(alerts))...)
	manifests, err := sandbox.TryCommand("", "kubectl", "kustomize", monitoringDirectory)
	assert.NoError(t, err)
	assert.Contains(t, manifests, "kind: PodMonitor", "kind: PrometheusRule", "footfall.json")
}

func TestMonitoring_QueriesUseServedMetrics(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, stack.AllowLoopbackPatch)
	receiver := stack.NewWebhookReceiver(t)
	p.Apply(receiver.FormatDestinationManifest("crm", ""), formatSegment("broken", "did("), formatPaidRule())
	p.WaitUntilReady("destination/crm", "rule/paid", "project/shop")
	p.SendBatch("web", formatTrack("a", "Paid", "{}"), `{"type":"track","userId":"a"}`)
	receiver.WaitForMessages(1)
	p.SendRequest(http.MethodGet, p.WorkerURL("api")+"/v1/segments/payers/members", "")
	p.SendRequest(http.MethodGet, p.WorkerURL("api")+"/made-up", "")
	checkPodMetrics(t, p)

	server := startPrometheus(t, p)
	server.waitForSamples(collectShippedQueries(t)...)
	checkOnlyStalledAlertFires(t, server)

	// Each backlog is measured while its worker has no Pod.
	for _, c := range []struct{ role, backlogQuery string }{
		{"dispatch", `footfall_destination_due_messages{namespace="$namespace"} == 1`},
		{"rules", `footfall_project_rules_lag_seconds{namespace="$namespace"} > 10`},
		{"window", `footfall_project_lag_records{namespace="$namespace"} == 1`},
	} {
		scaleWorker(p, c.role, 0)
		p.SendBatch("web", formatTrack(c.role, "Paid", "{}"))
		server.waitForSamples(c.backlogQuery)
	}
	p.Kubectl("delete", "project/shop", "segment/broken")
	server.waitForSamples(
		`absent({__name__=~"footfall_project_.*", namespace="$namespace"})`,
		`absent(footfall_object_ready{namespace="$namespace", name="broken"})`)
}

// collectShippedQueries returns the queries of the dashboard and of the KEDA example, and a selector for each series
// that the promtool cases simulate, with all of its labels.
func collectShippedQueries(t *testing.T) (queries []string) {
	for _, quoted := range findFirstGroups(t, `"expr": "(.*)"\}`, readFile(t, monitoringDirectory+"dashboard.json")) {
		queries = append(queries, strings.ReplaceAll(quoted, `\"`, `"`))
	}
	keda := strings.ReplaceAll(readFile(t, monitoringDirectory+"examples/keda.yaml"), `"shop"`, `"$namespace"`)
	queries = append(queries, findFirstGroups(t, `query: (.*)`, keda)...)
	labelValue := regexp.MustCompile(`="[^"]*"`)
	for _, series := range findFirstGroups(t, `series: '(.*?)'`, readFile(t, alertCasesPath)) {
		queries = append(queries, labelValue.ReplaceAllString(series, `!=""`))
	}
	return queries
}

// checkOnlyStalledAlertFires evaluates each alert for the test's namespace, whose only problem is an invalid Segment.
func checkOnlyStalledAlertFires(t *testing.T, server *prometheusServer) {
	const stalledAlert = "FootfallObjectsStalled"
	alerts := loadAlerts(t)
	restrictToNamespace := func(alert string) string {
		return "(" + alerts[alert] + `) and on (namespace) footfall_object_ready{namespace="$namespace"}`
	}
	server.waitForSamples(restrictToNamespace(stalledAlert))
	assert.WaitUntilEqual(t, "", func() (firing string) {
		for alert := range alerts {
			if alert != stalledAlert && server.countSamples(restrictToNamespace(alert)) > 0 {
				firing += alert + " "
			}
		}
		// This alert has no namespace label.
		if server.countSamples(alerts["FootfallOperatorDown"]) > 0 {
			firing += "FootfallOperatorDown"
		}
		return firing
	})
}

// checkPodMetrics checks that each role serves a few expected series, and that the manual lists every Footfall metric
// that any role serves.
func checkPodMetrics(t *testing.T, p *stack.Project) {
	manual := readManual(t)
	for role, expected := range map[string][]string{
		"ingest": {
			`footfall_http_requests_total{code="200",route="POST /v1/batch"} 1`,
			`footfall_ingest_accepted_total{source="web"} 1`,
		},
		"window": {"footfall_window_events_total", "process_resident_memory_bytes"},
		"api": {
			`footfall_http_requests_total{code="401",route="GET /v1/segments/{name}/members"} 1`,
			`footfall_http_request_duration_seconds_count{route="unmatched"} 1`,
		},
		"rules":    {"go_gc_gomemlimit_bytes 1.610612736e+09"},
		"dispatch": nil,
		"operator": {
			`controller_runtime_reconcile_total{controller="project"`,
			"controller_runtime_reconcile_errors_total",
		},
	} {
		namespace := p
		if role == "operator" {
			namespace = p.WithNamespace("footfall-system")
		}
		_, metrics := getFromMetricsPort(namespace, role, "/metrics")
		assert.Contains(t, metrics, expected...)
		if role == "window" {
			_, failures := getFromMetricsPort(namespace, role, "/stages")
			assert.Equal(t, "errors of the window worker's stages", strings.HasPrefix(failures, "{"), true)
		}
		for _, name := range findFirstGroups(t, `# TYPE (footfall_\w+)`, metrics) {
			assertDocumented(t, manual, "`"+name+"`")
		}
	}
}
