//go:build slow

package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

// prometheusServer is a real Prometheus that scrapes the Pods of one namespace and of the operator.
type prometheusServer struct {
	fixture
	url string
}

// scrapeTargetTemplate is a JSONPath template that prints a static_configs entry for each Pod, with the labels that
// config/monitoring/podmonitor.yaml would give it.
const scrapeTargetTemplate = `{range .items[*]}` +
	`    - targets: ["{.status.podIP}:7481"]{"\n"}` +
	`      labels:{"\n"}` +
	`        namespace: {.metadata.namespace}{"\n"}` +
	`        pod: {.metadata.name}{"\n"}` +
	`        component: {.metadata.labels.app\.kubernetes\.io/component}{"\n"}{end}`

// startPrometheus starts a server that scrapes the Pods that exist at the time of the call.
func startPrometheus(t *testing.T, p *stack.Project) *prometheusServer {
	configYAML := `global: {scrape_interval: 1s}
scrape_configs:
  - job_name: footfall
    honor_labels: true
    static_configs:
`
	for _, namespace := range []string{p.Namespace, "footfall-system"} {
		targets := p.WithNamespace(namespace).Kubectl(
			"get", "pods", "-l", "app.kubernetes.io/name=footfall", "-o", "jsonpath="+scrapeTargetTemplate)
		// Kubectl trims the indentation of the first line.
		configYAML += "    " + targets + "\n"
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	address := listener.Addr().String()
	assert.NoError(t, listener.Close())

	cmd := exec.CommandContext(t.Context(), toolbox.RequireProgram(t, "prometheus", "prometheus"),
		"--config.file", p.WriteTempFile("prometheus.yaml", configYAML),
		"--storage.tsdb.path", t.TempDir(),
		"--web.listen-address", address)
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The cancellation of t.Context kills the process.
	server := &prometheusServer{fixture: newFixture(t, p), url: "http://" + address}
	assert.WaitUntilEqual(t, "200 OK", func() string {
		response, err := http.Get(server.url + "/-/ready")
		if err != nil {
			return err.Error()
		}
		_ = response.Body.Close()
		return response.Status
	})
	return server
}

// countSamples evaluates the PromQL expression as an instant query, and returns the number of time series in the
// result, each of which has one sample. It first replaces the Grafana variables: $namespace by the test's namespace,
// and $__rate_interval by 1m. It fails the test if Prometheus rejects the query.
func (s *prometheusServer) countSamples(expression string) int {
	s.t.Helper()
	expression = strings.NewReplacer("$namespace", s.Namespace, "$__rate_interval", "1m").Replace(expression)
	status, body := s.SendRequest(http.MethodGet, s.url+"/api/v1/query?query="+url.QueryEscape(expression), "")
	if status != http.StatusOK {
		s.t.Fatalf("querying Prometheus for %s: %s", expression, body)
	}
	type queryResponse struct {
		Data struct{ Result []json.RawMessage }
	}
	return len(decodeJSON[queryResponse](s.t, body).Data.Result)
}

// waitForSamples waits until each item of expressions has a sample.
func (s *prometheusServer) waitForSamples(expressions ...string) {
	s.t.Helper()
	assert.WaitUntilEqual(s.t, "", func() (missing string) {
		for _, expression := range expressions {
			if s.countSamples(expression) == 0 {
				missing += "\nno sample for " + expression
			}
		}
		return missing
	})
}
