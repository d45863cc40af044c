package stack

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/openapi"
)

// APIClient calls a Project's api worker with a bearer token. It fails the test if a response does not conform to the
// OpenAPI file that the worker serves.
type APIClient struct {
	*openapi.Spec
	project *Project
	token   string
}

// CreateToken returns a new token for serviceAccount, such as footfall-analyst.
func (p *Project) CreateToken(serviceAccount string) string {
	p.t.Helper()
	return p.Kubectl("create", "token", serviceAccount)
}

// NewAPIClient returns a client that authenticates as serviceAccount, such as footfall-analyst.
func (p *Project) NewAPIClient(serviceAccount string) *APIClient {
	p.t.Helper()
	token := p.CreateToken(serviceAccount)
	url := p.WorkerURL("api") + "/v1/openapi.yaml"
	_, body := p.SendRequest(http.MethodGet, url, "", "Authorization", "Bearer "+token)
	spec, err := openapi.Parse([]byte(body))
	assert.NoError(p.t, err)
	return &APIClient{Spec: spec, project: p, token: token}
}

// WithToken returns a copy of the client that sends token.
func (c *APIClient) WithToken(token string) *APIClient {
	copied := *c
	copied.token = token
	return &copied
}

// WithTest returns a copy of the client whose failures go to t, which is normally a subtest.
func (c *APIClient) WithTest(t testing.TB) *APIClient {
	copied := *c
	copied.project = c.project.WithTest(t)
	return &copied
}

// OpenStream sends a request, and returns the response without reading or validating it. The caller closes its body.
func (c *APIClient) OpenStream(method, path, body string) *http.Response {
	t := c.project.t
	t.Helper()
	url := c.project.WorkerURL("api") + path
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	assert.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	assert.NoError(t, err)
	return response
}

// Call sends a request, validates the response, and returns its status code and trimmed body.
func (c *APIClient) Call(method, path, body string) (int, string) {
	t := c.project.t
	t.Helper()
	response := c.OpenStream(method, path, body)
	defer func() { _ = response.Body.Close() }()
	responseBody, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	if err := c.ValidateResponse(response, string(responseBody)); err != nil {
		t.Errorf("the response to %s %s does not conform to the OpenAPI file: %v", method, path, err)
	}
	return response.StatusCode, strings.TrimSpace(string(responseBody))
}

// MustCall is Call for a request that must succeed. It returns the response body.
func (c *APIClient) MustCall(method, path, body string) string {
	t := c.project.t
	t.Helper()
	status, responseBody := c.Call(method, path, body)
	if status != http.StatusOK {
		t.Fatalf("%s %s: expected status 200, got %d: %s", method, path, status, responseBody)
	}
	return responseBody
}
