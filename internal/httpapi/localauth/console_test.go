package localauth

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// serveRequest passes a request with the body "{}" to handler, in process. requestLine is a method and a URL.
func serveRequest(handler http.Handler, requestLine, token, origin string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(requestLine, " ")
	request := httptest.NewRequest(method, target, strings.NewReader("{}"))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Origin", origin)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

// API routes need the session key, a login code works once, and other origins and hosts are forbidden.
func TestConsoleAuthHandler_Access(t *testing.T) {
	const (
		console = "http://127.0.0.1:4000"
		// forwarded is the status of the next handler.
		forwarded = http.StatusTeapot
	)
	var loginCodes []string
	handler := NewConsoleAuthHandler(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(forwarded) }),
		func(code string) { loginCodes = append(loginCodes, code) },
	)
	var session struct{ Key string }
	login := serveRequest(handler, "POST "+console+"/session", loginCodes[0], console)
	assert.NoError(t, json.NewDecoder(login.Body).Decode(&session))
	assert.Greater(t, "length of the session key", len(session.Key), 0)

	tests := []struct {
		name, request, token, origin string
		expectedStatus               int
	}{
		{"page", "GET " + console + "/", "", "", forwarded},
		{"asset", "GET " + console + "/assets/console.js", "", "", forwarded},
		{"API with the key", "POST " + console + "/v1/query", session.Key, console, forwarded},
		{"API through localhost", "GET http://localhost:4000/v1/tags", session.Key, "", forwarded},
		{"API without a key", "GET " + console + "/v1/tags", "", "", http.StatusUnauthorized},
		{"API with a login code", "GET " + console + "/v1/tags", loginCodes[1], "", http.StatusUnauthorized},
		{"API through an asset path", "GET " + console + "/assets/..%2Fv1%2Ftags", "", "", http.StatusUnauthorized},
		{"used login code", "POST " + console + "/session", loginCodes[0], console, http.StatusUnauthorized},
		{"other origin", "POST " + console + "/v1/query", session.Key, "http://127.0.0.1:5000", http.StatusForbidden},
		{"DNS rebinding", "GET http://shop.example:4000/", session.Key, "", http.StatusForbidden},
		{"next login code", "POST " + console + "/session", loginCodes[1], console, http.StatusOK},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			response := serveRequest(handler, test.request, test.token, test.origin)
			assert.Equal(t, "status", response.Code, test.expectedStatus)
		})
	}
}
