package enrich

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
)

// readSampleUserAgents returns the sorted user agents of the isbot project's data set "crawlers" or "browsers".
func readSampleUserAgents(t testing.TB, dataSet string) []string {
	t.Helper()
	compressed, err := os.ReadFile(shared.RequirePath(t, "data/isbot-"+dataSet+".yml.gz"))
	assert.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	assert.NoError(t, err)
	var userAgentsByProduct map[string][]string
	assert.NoError(t, yaml.NewDecoder(reader).Decode(&userAgentsByProduct))

	var samples []string
	for _, userAgents := range userAgentsByProduct {
		samples = append(samples, userAgents...)
	}
	slices.Sort(samples)
	return samples
}

// Each user agent is classified as a human's browser or app, a generic HTTP client, or a bot.
func TestClassifyClient(t *testing.T) {
	const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Mobile/15E148"
	formatAndroid := func(model string) string {
		return "Mozilla/5.0 (Linux; Android 13; " + model + ") AppleWebKit/537.36 (KHTML, like Gecko) " +
			"Version/4.0 Chrome/120.0.0.0 Mobile Safari/537.36"
	}
	for expected, userAgents := range map[clientClass][]string{
		classHuman: {
			"",
			chromeUserAgent,
			formatAndroid("CUBOT KingKong 9"),
			formatAndroid("CUBOT_X30"),

			// In-app browsers.
			formatAndroid("Pixel 8") + " [Pinterest/Android]",
			formatAndroid("V2055A") +
				" MMWEBID/1 MicroMessenger/8.0.47 WeChat/arm64 Weixin NetType/WIFI MiniProgramEnv/android",
			formatAndroid("SM-A546B") + " YandexSearch/24.1 YandexSearchBrowser/24.1",
			formatAndroid("SM-A546B") + " SogouSearch Android1.0",
			formatAndroid("SM-A546B") + " trill_330603 AppName/musical_ly BytedanceWebview/d8a21c6",
			formatAndroid("Pixel 8") + " Telegram-Android/11.2",
			formatAndroid("Pixel 8") +
				" Instagram 330.0 Android (34/14; 420dpi; 1080x2400; Google/google; Pixel 8; shiba; en_GB)",
			formatAndroid("Pixel 8") + " [FB_IAB/FB4A;FBAV/460.0;]",
			formatAndroid("Pixel 8") + " com.shop.app/3.1",
			formatAndroid("SM-G991B") + " NAVER(inapp; search; 2000; 12.5.1)",
			iPhone + " [LinkedInApp]/9.29",
			iPhone + " Snapchat/12.9 (like Safari/8618, panda)",
			iPhone + " GSA/320.0 Safari/604.1",
			iPhone + " Safari Line/14.8.0",
			iPhone + " AlipayClient/10.5 Language/zh-Hans",
			iPhone + " Booking.com/45.1",

			// Native apps.
			"okhttp/4.12.0",
			"Dart/3.4 (dart:io)",
			"Shop/12 CFNetwork/1496.0.7 Darwin/23.5.0",
			"Scanner/3 CFNetwork/1496.0.7 Darwin/23.5.0",
			"Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/AP2A)",
			"Checkout/2.0 (com.shop.checkout; build:7; iOS 17.5.1) Alamofire/5.9.1",

			// Tracking libraries.
			"analytics-node-next/latest", "@segment/analytics-node/2.2.0", "analytics-python/2.3.3",
			"analytics-go (version: 3.0.0)", "analytics-kotlin/1.19.0", "analytics-java/3.5.1", "analytics-ruby/2.5.0",
			"Analytics.NET/3.8.1", "RudderLabs", "rudderanalytics-python/2.1.0",
		},
		classGenericClient: {
			"curl/8.5.0", "Go-http-client/1.1", "python-requests/2.32.3", "axios/1.7.2", "node",
			"node-fetch/1.0 (+https://github.com/bitinn/node-fetch)", "Till/2",
		},
		classBot: {
			"Mozilla/5.0 (compatible; Newcomer/1.0)",
			chromeUserAgent + " (+https://newcomer.example)",
			formatAndroid("CUBOT X30") + " AdsBot",
			"NewcomerBot/1",
		},
	} {
		for _, userAgent := range userAgents {
			assert.Equal(t, "class of "+userAgent, classifyClient(strings.ToLower(userAgent)), expected)
		}
	}
}

// Custom patterns mark more user agents as bots, and exceptions override both them and the built-in rules.
func TestBotDetector_CustomPatterns(t *testing.T) {
	parser := newTestParser(t)
	detector, err := NewBotDetector([]string{`LoadTest/\d`, "kiosk"}, []string{"shopbot", "kiosk/2"})
	assert.NoError(t, err)
	tests := []struct {
		name          string
		userAgent     string
		isFromContext bool
		expected      bool
	}{
		{name: "browser", userAgent: chromeUserAgent, isFromContext: true},
		{name: "pattern in the header", userAgent: chromeUserAgent + " loadtest/1", expected: true},
		{name: "pattern in the context", userAgent: chromeUserAgent + " Kiosk/1", isFromContext: true, expected: true},
		{name: "exception to a pattern", userAgent: chromeUserAgent + " Kiosk/2", isFromContext: true},
		{name: "exception to a built-in rule", userAgent: "ShopBot/1", isFromContext: true},
		{name: "built-in rule", userAgent: "OtherBot/1", expected: true},
		{name: "generic client in the context", userAgent: "curl/8.5.0", isFromContext: true, expected: true},
		{name: "generic client in the header", userAgent: "curl/8.5.0"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			userAgent := parser.Parse([]byte(test.userAgent), new(RequestBudget))
			assert.Equal(t, "IsBot", detector.IsBot(userAgent, test.isFromContext), test.expected)
			assert.Equal(t, "IsBot from the cache", detector.IsBot(userAgent, test.isFromContext), test.expected)
		})
	}
}

// A pattern that is malformed or matches the empty string is rejected, and the error quotes it.
func TestNewBotDetector_InvalidPattern(t *testing.T) {
	for _, pattern := range []string{"(", "", "a|"} {
		_, err := NewBotDetector([]string{pattern}, nil)
		assert.Contains(t, err, fmt.Sprintf("%q", pattern))
	}
}
