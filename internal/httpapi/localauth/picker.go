package localauth

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// maxClicksRequestBytes limits the body of POST /picker/clicks.
const maxClicksRequestBytes = 128 << 10

// defaultPortSuffixes maps a URL scheme to the port that browsers omit from the Origin header.
var defaultPortSuffixes = map[string]string{"http": ":80", "https": ":443"}

// PickerAuthHandler authenticates the element picker, the overlay that the SDK shows on the user's site during
// `footfall pick`. The overlay gets a random token that is valid for one origin and a limited time, and that gives
// access only to click counts.
type PickerAuthHandler struct {
	// CountClicks handles the body of POST /picker/clicks. It returns the HTTP status and a value to encode as JSON.
	CountClicks func(ctx context.Context, requestBody []byte) (status int, response any)
	// OnForeignOrigin is called for the first request from another origin, which happens if the site redirects.
	OnForeignOrigin func(origin string)

	siteURL           *url.URL
	allowedOrigin     string
	token             string
	expiresAt         time.Time
	foreignOriginOnce sync.Once
}

// NewPickerAuthHandler returns a handler for the page at address, with a new token that is valid until expiresAt.
// The caller must set CountClicks and OnForeignOrigin.
func NewPickerAuthHandler(address string, expiresAt time.Time) (*PickerAuthHandler, error) {
	siteURL, err := url.Parse(address)
	if err != nil || siteURL.Hostname() == "" || siteURL.Scheme != "http" && siteURL.Scheme != "https" {
		return nil, fmt.Errorf("%q is not the address of a page; write one such as https://shop.example/", address)
	}
	host := strings.TrimSuffix(strings.ToLower(siteURL.Host), defaultPortSuffixes[siteURL.Scheme])
	return &PickerAuthHandler{
		siteURL:       siteURL,
		allowedOrigin: siteURL.Scheme + "://" + host,
		token:         rand.Text(),
		expiresAt:     expiresAt,
	}, nil
}

// FormatPageURL returns the page's URL with the loopback port and the token, from which the SDK starts the overlay.
// They are in the fragment, which a browser sends to no server.
func (h *PickerAuthHandler) FormatPageURL(port int) string {
	separator := "#"
	if h.siteURL.Fragment != "" {
		separator = "&"
	}
	return fmt.Sprintf("%s%sfootfall-pick=%d.%s", h.siteURL, separator, port, h.token)
}

// ServeHTTP handles CORS preflights, GET /picker (the token's expiry time) and POST /picker/clicks. Every rejected
// request gets status 403 with no body, whatever the reason.
func (h *PickerAuthHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	origin := r.Header.Get("Origin")
	if origin != h.allowedOrigin {
		if origin != "" {
			h.foreignOriginOnce.Do(func() { h.OnForeignOrigin(origin) })
		}
		w.WriteHeader(http.StatusForbidden)
		return
	}
	header.Set("Access-Control-Allow-Origin", h.allowedOrigin)
	route := r.Method + " " + r.URL.Path
	switch {
	case r.Method == http.MethodOptions:
		header.Set("Access-Control-Allow-Headers", "Authorization")
		header.Set("Access-Control-Allow-Private-Network", "true")
	case !h.isAuthenticated(r):
		w.WriteHeader(http.StatusForbidden)
	case route == "GET /picker":
		writeJSON(w, http.StatusOK, map[string]int64{"pickerExpires": h.expiresAt.UnixMilli()})
	case route == "POST /picker/clicks":
		h.handleClicks(w, r)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

// isAuthenticated reports whether r carries the token and the token has not expired.
func (h *PickerAuthHandler) isAuthenticated(r *http.Request) bool {
	return hasBearerToken(r, h.token) && time.Now().Before(h.expiresAt)
}

// handleClicks passes the body of r to CountClicks, and writes its response.
func (h *PickerAuthHandler) handleClicks(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxClicksRequestBytes))
	if err != nil {
		writeJSON(w, http.StatusBadRequest, map[string]string{"message": err.Error()})
		return
	}
	status, response := h.CountClicks(r.Context(), body)
	writeJSON(w, status, response)
}
