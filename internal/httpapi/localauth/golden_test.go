package localauth

import (
	"net/http"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// The URL fragment that starts the element picker, and the body of GET /picker, must not change: SDK bundles that sites
// have already deployed parse them. The picker is the browser overlay in which a user selects an element.
func TestPickerProtocol_Golden(t *testing.T) {
	handler, err := NewPickerAuthHandler("https://shop.example/item", time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))
	assert.NoError(t, err)
	handler.token = "TOKEN"
	assert.Equal(t, "page URL", handler.FormatPageURL(8000), "https://shop.example/item#footfall-pick=8000.TOKEN")

	response := serveRequest(handler, "GET /picker", "TOKEN", "https://shop.example")
	assert.Equal(t, "body", response.Body.String(), `{"pickerExpires":4102444800000}`+"\n")
}

// The responses of POST /session must not change, because the console's page parses them. They never set a cookie.
func TestConsoleSession_Golden(t *testing.T) {
	handler := NewConsoleAuthHandler(http.NotFoundHandler(), func(string) {})
	handler.loginCode = "CODE"
	handler.sessionKey = "KEY"

	response := serveRequest(handler, "POST http://127.0.0.1:4000/session", "CODE", "")
	assert.Equal(t, "body", response.Body.String(), `{"key":"KEY"}`+"\n")
	assert.Equal(t, "cookie", response.Header().Get("Set-Cookie"), "")

	response = serveRequest(handler, "POST http://127.0.0.1:4000/session", "CODE", "")
	assert.Contains(t, response.Body.String(), `{"code":"no_session","message":`)
}
