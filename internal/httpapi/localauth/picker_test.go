package localauth

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// siteOrigin is the site on which the picker runs. The picker is the browser overlay of `footfall pick`, in which a
// user selects an element. It gets click counts from a loopback port, which PickerAuthHandler protects with a token.
const siteOrigin = "https://shop.example"

// The handler serves click counts only to a request from siteOrigin with the valid, unexpired token. Any other request
// in the table gets status 403. Another origin is also passed to OnForeignOrigin, and gets no CORS header.
func TestPickerAuthHandler_Access(t *testing.T) {
	tests := []struct {
		name     string
		tokenTTL time.Duration
		origin   string
		// "TOKEN" in token is replaced by the valid token.
		token string
		path  string
		// An empty expectedBody means status 403.
		expectedBody string
	}{
		{"valid request", time.Hour, siteOrigin, "TOKEN", "/picker/clicks", `"counted {}"`},
		{"no token", time.Hour, siteOrigin, "", "/picker/clicks", ""},
		{"wrong token", time.Hour, siteOrigin, "TOKENX", "/picker/clicks", ""},
		{"expired token", -time.Second, siteOrigin, "TOKEN", "/picker/clicks", ""},
		{"other origin", time.Hour, "https://www.shop.example", "TOKEN", "/picker/clicks", ""},
		{"no origin", time.Hour, "", "TOKEN", "/picker/clicks", ""},
		{"API route", time.Hour, siteOrigin, "TOKEN", "/v1/profiles", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			handler, err := NewPickerAuthHandler("https://Shop.example:443/item/1", time.Now().Add(test.tokenTTL))
			assert.NoError(t, err)
			var foreignOrigin string
			handler.OnForeignOrigin = func(origin string) { foreignOrigin = origin }
			handler.CountClicks = func(_ context.Context, body []byte) (int, any) {
				return http.StatusOK, "counted " + string(body)
			}
			// The URL ends with "footfall-pick=PORT.TOKEN". The port, 1, is arbitrary: only the token is needed.
			_, validToken, _ := strings.Cut(handler.FormatPageURL(1), "footfall-pick=1.")
			token := strings.Replace(test.token, "TOKEN", validToken, 1)

			response := serveRequest(handler, "POST "+test.path, token, test.origin)

			expectedStatus := http.StatusOK
			if test.expectedBody == "" {
				expectedStatus = http.StatusForbidden
			}
			assert.Equal(t, "status", response.Code, expectedStatus)
			assert.Equal(t, "body", strings.TrimSpace(response.Body.String()), test.expectedBody)
			if test.origin != siteOrigin {
				assert.Equal(t, "reported origin", foreignOrigin, test.origin)
				assert.Equal(t, "CORS header", response.Header().Get("Access-Control-Allow-Origin"), "")
			}
		})
	}
}

// FormatPageURL appends "footfall-pick=PORT.TOKEN" to the fragment of the address, and keeps any existing fragment.
// Here the loopback port is 8000, an arbitrary value, and the random token has 26 characters.
func TestPickerAuthHandler_PageURL(t *testing.T) {
	for address, expectedPattern := range map[string]string{
		siteOrigin + "/a?b=c":    `/a\?b=c#footfall-pick=8000\.\w{26}$`,
		siteOrigin + "/#/item/1": `/#/item/1&footfall-pick=8000\.\w{26}$`,
	} {
		handler, err := NewPickerAuthHandler(address, time.Now())
		assert.NoError(t, err)
		actual := handler.FormatPageURL(8000)
		if !regexp.MustCompile(expectedPattern).MatchString(actual) {
			t.Errorf("%s: expected a match of %s, got %s", address, expectedPattern, actual)
		}
	}
}

// An address without a scheme, or with the scheme file or javascript, is rejected.
func TestNewPickerAuthHandler_InvalidAddress(t *testing.T) {
	for _, address := range []string{"shop.example", "file:///etc/hosts", "javascript:alert(1)"} {
		_, err := NewPickerAuthHandler(address, time.Now())
		assert.Contains(t, err, "not the address of a page")
	}
}
