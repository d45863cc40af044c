package localauth

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// ConsoleAuthHandler authenticates the page of `footfall console`, and forwards its requests to the api worker.
//
// The command prints a link with a one-time login code, so the browser's history holds no usable secret. The page
// exchanges the code for a session key at POST /session, and sends the key as a bearer token. The key is not a cookie,
// because browsers send cookies to every port of a host, and with requests that other sites forge.
type ConsoleAuthHandler struct {
	next       http.Handler
	onNewCode  func(loginCode string)
	sessionKey string

	// mu guards loginCode.
	mu        sync.Mutex
	loginCode string
}

// NewConsoleAuthHandler returns a handler that forwards authenticated requests to next. It calls onNewCode with the
// first login code, and again with a new code each time that one is used.
func NewConsoleAuthHandler(next http.Handler, onNewCode func(loginCode string)) *ConsoleAuthHandler {
	h := &ConsoleAuthHandler{next: next, onNewCode: onNewCode, sessionKey: rand.Text(), loginCode: rand.Text()}
	onNewCode(h.loginCode)
	return h
}

// ServeHTTP handles POST /session itself, and forwards a request that has the session key or is for a static file. It
// responds with 403 to a foreign Host or Origin, and with 401 to any other request.
func (h *ConsoleAuthHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !isLoopbackSameOrigin(r):
		writeError(w, http.StatusForbidden, "forbidden", "only the console's own page may call this address")
	case r.Method == http.MethodPost && r.URL.Path == "/session":
		h.createSession(w, r)
	case isStaticFileRequest(r) || hasBearerToken(r, h.sessionKey):
		h.next.ServeHTTP(w, r)
	default:
		writeError(w, http.StatusUnauthorized, "no_session", "open the latest link that `footfall console` has printed")
	}
}

// createSession exchanges the current login code for the session key, replaces the code, and passes the new one to
// onNewCode.
func (h *ConsoleAuthHandler) createSession(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()

	if !hasBearerToken(r, h.loginCode) {
		writeError(w, http.StatusUnauthorized, "no_session",
			"this link has been used; open the latest that `footfall console` has printed")
		return
	}
	h.loginCode = rand.Text()
	h.onNewCode(h.loginCode)
	writeJSON(w, http.StatusOK, map[string]string{"key": h.sessionKey})
}

// isLoopbackSameOrigin reports whether r has a loopback Host and no foreign Origin. The Host check prevents DNS
// rebinding, and the Origin check prevents requests from other sites' pages.
func isLoopbackSameOrigin(r *http.Request) bool {
	hostname := (&url.URL{Host: r.Host}).Hostname()
	if hostname != "127.0.0.1" && hostname != "localhost" {
		return false
	}
	origin := r.Header.Get("Origin")
	return origin == "" || origin == "http://"+r.Host
}

// isStaticFileRequest reports whether r gets the page or one of its assets, which need no session. An asset name must
// have no slash, so that the path cannot resolve to an API route.
func isStaticFileRequest(r *http.Request) bool {
	if r.Method != http.MethodGet {
		return false
	}
	assetName, isAsset := strings.CutPrefix(r.URL.Path, "/assets/")
	return r.URL.Path == "/" || isAsset && !strings.Contains(assetName, "/")
}

// writeError writes an error body in the api worker's format.
func writeError(w http.ResponseWriter, status int, code, message string) {
	writeJSON(w, status, map[string]string{"code": code, "message": message})
}
