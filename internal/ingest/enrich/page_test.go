package enrich

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// ParsePage extracts the path and the UTM campaign from the URL, and the lowercase host from the referrer.
func TestParsePage(t *testing.T) {
	tests := []struct {
		name, url, referrer string
		expected            Page
	}{
		{name: "empty"},
		{name: "not URLs", url: "not a url", referrer: "nor this"},
		{
			name:     "no path, and a referrer with a port",
			url:      "https://shop.example",
			referrer: "https://WWW.Search.example:8443/?q=a/b",
			expected: Page{Path: "/", ReferrerHost: "www.search.example"},
		},
		{
			name:     "escapes and a fragment",
			url:      "https://shop.example/caf%C3%A9/100%#/x?utm_source=news",
			referrer: "android-app://com.mail.app/",
			expected: Page{
				Path: "/caf%C3%A9/100%", Route: "#/x", ReferrerHost: "com.mail.app", Campaign: `{"source":"news"}`,
			},
		},
		{
			name:     "embedded URLs, and a referrer with credentials",
			url:      "/out/https://a.example/b?to=https://c.example/d",
			referrer: "http://me:pw@[::1]:80",
			expected: Page{Path: "/out/https://a.example/b", ReferrerHost: "[::1]"},
		},
		{
			name: "campaign",
			url: "https://shop.example/a?x_utm_id=1&utm_source=news+letter&utm_campaign=50%off&utm_source=b" +
				"&utm_term=%22%ff&utm_medium=#top",
			referrer: "/b",
			expected: Page{Path: "/a", Campaign: `{"name":"50%off","source":"news letter","term":"\"�"}`},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, "page", ParsePage(test.url, test.referrer), test.expected)
		})
	}
}
