package ingest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"footfall.dev/footfall/sdk"
	"footfall.dev/footfall/test/assert"
)

// An SDK bundle is served gzipped or uncompressed as the client asks, and supports conditional requests.
func TestBundle_EncodingAndRevalidation(t *testing.T) {
	bundles, err := loadBundles()
	assert.NoError(t, err)
	content, err := sdk.Bundles.ReadFile("dist/footfall.js")
	assert.NoError(t, err)
	httpServer := httptest.NewServer((&server{bundles: bundles}).newHandler())
	defer httpServer.Close()

	tests := []struct {
		name           string
		header         http.Header
		expectedStatus int
		expectedGzip   bool
		expectedBody   string
	}{
		// Go's client asks for gzip by default, and decompresses the response.
		{
			name: "gzipped", header: http.Header{},
			expectedStatus: http.StatusOK, expectedGzip: true, expectedBody: string(content),
		},
		{
			name: "uncompressed", header: http.Header{"Accept-Encoding": {"identity"}},
			expectedStatus: http.StatusOK, expectedBody: string(content),
		},
		{
			name: "not modified", header: http.Header{"If-None-Match": {bundles["footfall.js"].etag}},
			expectedStatus: http.StatusNotModified,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			url := httpServer.URL + "/v1/footfall.js"
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, http.NoBody)
			assert.NoError(t, err)
			request.Header = test.header
			response, err := httpServer.Client().Do(request)
			assert.NoError(t, err)
			defer func() { _ = response.Body.Close() }()
			body, err := io.ReadAll(response.Body)
			assert.NoError(t, err)

			assert.Equal(t, "status", response.StatusCode, test.expectedStatus)
			assert.Equal(t, "gzipped", response.Uncompressed, test.expectedGzip)
			assert.Equal(t, "body", string(body), test.expectedBody)
		})
	}
}
