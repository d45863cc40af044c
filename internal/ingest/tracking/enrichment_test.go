package tracking

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/test/assert"
)

// TestEvents_UserAgentAndAddress checks which user agent and IP address are stored, for each kind of source and client
// library.
func TestEvents_UserAgentAndAddress(t *testing.T) {
	const (
		publicSource   = "{keepIPAddresses: true}"
		secretSource   = "{keepIPAddresses: true, writeKeySecretRef: {name: a, key: b}}"
		serverLibrary  = `"library":{"name":"analytics-node"}`
		crawlerContext = `"ip":"198.51.100.7","userAgent":"Googlebot/2.1"`
		firefoxJSON    = `"` + firefoxUserAgent + `"`
	)
	tests := []struct {
		name, spec, context string
		// userAgent and ip are the expected JSON values in the stored context.
		userAgent, ip string
		isBot         bool
	}{
		{name: "address is dropped by default", spec: "{}", userAgent: firefoxJSON},
		{name: "address is kept", spec: publicSource, userAgent: firefoxJSON, ip: `"192.0.2.1"`},
		{name: "custom bot pattern", spec: "{bots: {patterns: [firefox/130]}}", userAgent: firefoxJSON, isBot: true},
		{name: "server library", spec: publicSource, context: serverLibrary},
		{name: "trusted source", spec: secretSource},
		{
			name: "server library with a context", spec: publicSource, context: serverLibrary + "," + crawlerContext,
			userAgent: `"Googlebot/2.1"`, ip: `"198.51.100.7"`, isBot: true,
		},
		{
			name: "trusted source with a context", spec: secretSource, context: crawlerContext,
			userAgent: `"Googlebot/2.1"`, ip: `"198.51.100.7"`, isBot: true,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			request := newTestRequest(t, test.spec)
			request.UserAgent = []byte(firefoxUserAgent)
			actual := decodeBatch(t, request, formatBatch(formatTrack(`"context":{`+test.context+`}`)))[0]
			context := parseFields(actual.Context)
			assert.Equal(t, "context.userAgent", string(context["userAgent"]), test.userAgent)
			assert.Equal(t, "context.ip", string(context["ip"]), test.ip)
			assert.Equal(t, "bot", actual.Bot, test.isBot)
		})
	}
}

// An event's page is its explicit name, else the configured page that matches, else its path or screen name.
func TestEvents_PageName(t *testing.T) {
	request := newTestRequest(t, "{writeKey: k, pages: [{name: item, path: /item/*}, {name: basket, screen: Cart*}]}")
	for fields, expected := range map[string]string{
		`"context":{"page":{"name":"offer","path":"/item/1"}}`:                   "offer",
		`"context":{"page":{"url":"https://shop.example/item/1?a=b"}}`:           "item",
		`"context":{"page":{"path":"/help"}}`:                                    "/help",
		`"type":"screen","name":"CartActivity"`:                                  "basket",
		`"type":"screen","name":"Settings","context":{"page":{"path":"/item/"}}`: "Settings",
		`"properties":{}`: "",
	} {
		assert.Equal(t, fields, decodeBatch(t, request, formatBatch(formatTrack(fields)))[0].Page, expected)
	}
}

// A path pattern matches a path whichever of the two is percent-encoded, and in either case of hexadecimal digits.
func TestEvents_PageNameIgnoresPercentEncoding(t *testing.T) {
	request := newTestRequest(t, `{writeKey: k, pages: [{name: kitchen, path: /küche/*}, {name: tea, path: /th%c3%a9},
		{name: sale, path: /on sale/100%}, {name: star, path: /%2A}]}`)
	for path, expected := range map[string]string{
		"/k%C3%BCche/1":   "kitchen",
		"/k%c3%bcche/1":   "kitchen",
		"/küche/1":        "kitchen",
		"/th%C3%A9":       "tea",
		"/thé":            "tea",
		"/on%20sale/100%": "sale",
		"/%2a":            "star",
		"/k%C3%BCche%2F1": "/k%C3%BCche%2F1",
	} {
		body := formatBatch(formatTrack(`"context":{"page":{"path":"` + path + `"}}`))
		assert.Equal(t, path, decodeBatch(t, request, body)[0].Page, expected)
	}
}

// A route in the URL's fragment is part of the page, unless the caller has replaced the path.
func TestEvents_PageNameIncludesFragmentRoute(t *testing.T) {
	request := newTestRequest(t, "{writeKey: k, pages: [{name: item, path: '/app#/item/*'}]}")
	tests := []struct{ name, path, url, expected string }{
		{name: "path without the route", path: "/app", url: "/app#/item/1", expected: "item"},
		{name: "path with the route", path: "/app#/item/1", url: "/app#/item/1", expected: "item"},
		{name: "no path", url: "https://shop.example/app?a=1#/item/1?b=2", expected: "item"},
		{name: "unnamed route", path: "/app", url: "/app#!/cart?b=2", expected: "/app#!/cart"},
		{name: "anchor", path: "/app", url: "/app#reviews", expected: "/app"},
		{name: "replaced path", path: "/virtual", url: "/app#/item/1", expected: "/virtual"},
		{name: "route over the size limit", path: "/app", url: "/app#/" + strings.Repeat("x", 3000), expected: "/app"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			body := formatBatch(formatTrack(`"context":{"page":{"path":"` + test.path + `","url":"` + test.url + `"}}`))
			actual := decodeBatch(t, request, body)[0]
			assert.Equal(t, "refusal", actual.Refusal.Reason, "")
			assert.Equal(t, "page", actual.Page, test.expected)
		})
	}
}

// The campaign is read from the URL's fragment if the URL's query has none.
func TestEvents_CampaignInFragment(t *testing.T) {
	for url, expected := range map[string]string{
		"/#/signup?utm_source=news":                 `{"source":"news"}`,
		"/?a=1#utm_source=news&utm_medium=mail":     `{"source":"news","medium":"mail"}`,
		"/?utm_source=ad#/signup?utm_campaign=fall": `{"source":"ad"}`,
		"/#next=/signup?utm_source=news":            "",
	} {
		body := formatBatch(formatTrack(`"context":{"page":{"url":"https://shop.example` + url + `"}}`))
		context := parseFields(decodeBatch(t, newTestRequest(t, "{}"), body)[0].Context)
		assert.Equal(t, url, string(context["campaign"]), expected)
	}
}

// LinkedIn's in-app browser is named, with its version if the user agent has one, and is not a bot.
func TestEvents_LinkedInBrowser(t *testing.T) {
	const webView = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Mobile/15E148 "
	for suffix, expected := range map[string]string{
		"[LinkedInApp]/9.30.1": `{"name":"LinkedIn","version":"9.30.1"}`,
		"[LinkedInApp]":        `{"name":"LinkedIn"}`,
	} {
		body := formatBatch(formatTrack(`"context":{"userAgent":"` + webView + suffix + `"}`))
		actual := decodeBatch(t, newTestRequest(t, "{}"), body)[0]
		assert.Equal(t, suffix, string(parseFields(actual.Context)["browser"]), expected)
		assert.Equal(t, "bot", actual.Bot, false)
	}
}

// A client that has exhausted its source's budget for parsing user agents affects neither another device of that source
// nor the batch of another source.
func TestEvents_ExhaustedUserAgentBudgetSparesOthers(t *testing.T) {
	decoder := newTestDecoder(t)
	userAgentCount := 0
	// countBrowsers sends messageCount messages with new user agents, and returns how many get a browser.
	countBrowsers := func(request *RequestInfo, messageCount int) int {
		var messages []string
		for range messageCount {
			userAgentCount++
			context := fmt.Sprintf(`"context":{"userAgent":"%s.%d"}`, firefoxUserAgent, userAgentCount)
			messages = append(messages, formatTrack(context))
		}
		assert.NoError(t, decoder.Parse([]byte(formatBatch(messages...)), ""))
		browserCount := 0
		for _, e := range decoder.Events(request) {
			if parseFields(e.Context)["browser"] != nil {
				browserCount++
			}
		}
		return browserCount
	}
	exhausted := newTestRequest(t, "{}")
	exhausted.Source.userAgentBudget = enrich.SourceBudget{}
	assert.Equal(t, "browsers in the client's batch", countBrowsers(exhausted, 20), 2)
	assert.Equal(t, "browsers of another device", countBrowsers(exhausted, 1), 1)
	assert.Equal(t, "browsers in another source's batch", countBrowsers(newTestRequest(t, "{}"), 20), 20)
}
