package stack

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"footfall.dev/footfall/test/assert"
)

// WorkerURL returns the base URL at which the test can reach the Service of role, such as ingest or api. The URL is
// cached, so only the first call for a role needs the API server.
func (p *Project) WorkerURL(role string) string {
	p.t.Helper()
	if url, ok := p.workerURLs.Load(role); ok {
		return url.(string)
	}
	var url string
	if p.Dir == "" {
		url = p.waitForServiceURL(role)
	} else {
		url = p.ControlSandbox("url", p.Namespace, role)
	}
	p.workerURLs.Store(role, url)
	return url
}

// waitForServiceURL returns the URL of the cluster IP of role's Service once it accepts connections. kube-proxy writes
// its rules shortly after the Pod becomes ready.
func (p *Project) waitForServiceURL(role string) string {
	p.t.Helper()
	ip := p.GetJSONPath("service/footfall-"+role, "{.spec.clusterIP}")
	assert.WaitUntilEqual(p.t, nil, func() error {
		conn, err := net.DialTimeout("tcp", ip+":80", time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + ip
}

// SendRequest sends an HTTP request on a new connection, and returns the status code and the trimmed response body.
// headers alternates names and values.
func (p *Project) SendRequest(method, url, body string, headers ...string) (int, string) {
	p.t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	assert.NoError(p.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	// The sandbox balances connections, not requests, so a reused connection could lead to a deleted Pod.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	assert.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	responseBody, err := io.ReadAll(response.Body)
	assert.NoError(p.t, err)
	return response.StatusCode, strings.TrimSpace(string(responseBody))
}

// SendBatch posts messages, each a JSON object, to ingest as one batch under writeKey. It returns the response body,
// and stops the test unless the status is 200.
func (p *Project) SendBatch(writeKey string, messages ...string) string {
	p.t.Helper()
	batch := fmt.Sprintf(`{"writeKey":%q,"batch":[%s]}`, writeKey, strings.Join(messages, ","))
	status, body := p.SendRequest(http.MethodPost, p.WorkerURL("ingest")+"/v1/batch", batch)
	if status != http.StatusOK {
		p.t.Fatalf("posting a batch to ingest: status %d: %s", status, body)
	}
	return body
}

// RunSQL runs statement in the Project's ClickHouse database. It returns the result as tab-separated values, without
// escaping.
func (p *Project) RunSQL(statement string) string {
	p.t.Helper()
	url := p.Env("FOOTFALL_CLICKHOUSE_HTTP") +
		"/?default_format=TSVRaw&distributed_foreground_insert=1&database=footfall_" + p.Namespace
	status, body := p.SendRequest(http.MethodPost, url, statement,
		"X-ClickHouse-User", p.Env("FOOTFALL_CLICKHOUSE_USER"),
		"X-ClickHouse-Key", p.Env("FOOTFALL_CLICKHOUSE_PASSWORD"))
	if status != http.StatusOK {
		p.t.Fatalf("running %s: %s", statement, body)
	}
	return body
}

// WaitForSQL waits until RunSQL returns expected for statement.
func (p *Project) WaitForSQL(statement, expected string) {
	p.t.Helper()
	assert.WaitUntilEqual(p.t, expected, func() string { return p.RunSQL(statement) })
}
