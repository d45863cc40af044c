package cli_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"footfall.dev/footfall/cli"
	"footfall.dev/footfall/test/assert"
)

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: %q}}]
contexts: [{name: test, context: {cluster: test, namespace: shop}}]
`

// fakeResponse is one response of the fake api worker. The default status is 200.
type fakeResponse struct {
	status int
	body   string
}

// recordedRequest is a request that the fake api worker received.
type recordedRequest struct {
	// role is the ServiceAccount whose token the request had.
	role string
	// target is the method and the URI, as in "GET /v1/project".
	target string
	body   string
}

// fakeServer serves both the TokenRequest API of Kubernetes and the api worker. A token is its ServiceAccount's name.
type fakeServer struct {
	// forbiddenRoles are the ServiceAccounts for which the user may not create a token.
	forbiddenRoles []string

	mu sync.Mutex
	// responses are sent in order, one for each request to the api worker.
	responses []fakeResponse
	requests  []recordedRequest
}

// newFakeServer returns a server that responds to successive api worker requests with status 200 and the next element
// of bodies.
func newFakeServer(bodies ...string) *fakeServer {
	server := &fakeServer{}
	for _, body := range bodies {
		server.responses = append(server.responses, fakeResponse{body: body})
	}
	return server
}

// serveToken serves a TokenRequest. It returns the ServiceAccount's name as the token, or 403 for one in
// s.forbiddenRoles.
func (s *fakeServer) serveToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	role := r.PathValue("role")
	if slices.Contains(s.forbiddenRoles, role) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403}`)
		return
	}
	fmt.Fprintf(w, `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","status":{"token":%q}}`, role)
}

// serveAPI records a request to the api worker, and sends the next of s.responses, or status 418 if none is left.
func (s *fakeServer) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()

	s.requests = append(s.requests, recordedRequest{
		role:   strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		target: r.Method + " " + r.URL.RequestURI(),
		body:   string(body),
	})
	response := fakeResponse{status: http.StatusTeapot, body: `{"message":"unexpected request"}`}
	if len(s.responses) > 0 {
		response = s.responses[0]
		s.responses = s.responses[1:]
	}
	w.WriteHeader(cmp.Or(response.status, http.StatusOK))
	fmt.Fprint(w, response.body)
}

// getTargets returns the target of each request to the api worker.
func (s *fakeServer) getTargets() []string {
	var targets []string
	for _, request := range s.requests {
		targets = append(targets, request.target)
	}
	return targets
}

// commandResult is what one run of the footfall command wrote and returned.
type commandResult struct {
	stdout, stderr string
	err            error
}

// runCommand runs the footfall command with args against s, which serves only until the command returns.
func (s *fakeServer) runCommand(t *testing.T, stdin string, args ...string) commandResult {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v1/namespaces/shop/serviceaccounts/{role}/token", s.serveToken)
	mux.HandleFunc("/v1/", s.serveAPI)
	server := httptest.NewServer(mux)
	defer server.Close()
	kubeconfig := writeTempFile(t, fmt.Sprintf(kubeconfigFormat, server.URL))

	var stdout, stderr strings.Builder
	cmd := cli.NewRootCommand()
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	cmd.SetArgs(append([]string{"--kubeconfig=" + kubeconfig, "--api-url=" + server.URL}, args...))
	err := cmd.ExecuteContext(t.Context())
	return commandResult{stdout: stdout.String(), stderr: stderr.String(), err: err}
}

func writeTempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// joinLines returns lines, each followed by a newline.
func joinLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }
