package enrich

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/time/rate"

	"footfall.dev/footfall/test/assert"
)

const chromeUserAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) " +
	"Chrome/131.0.0.0 Safari/537.36"

func newTestParser(t testing.TB) *UserAgentParser {
	t.Helper()
	parser, err := NewUserAgentParser()
	assert.NoError(t, err)
	return parser
}

// Parse returns the browser, the operating system and any known device as JSON context fields.
func TestUserAgentParser_ContextFields(t *testing.T) {
	tests := []struct {
		name      string
		userAgent string
		expected  []ContextField
	}{
		{name: "empty", expected: []ContextField{}},
		{
			name:      "desktop",
			userAgent: chromeUserAgent,
			expected: []ContextField{
				{Key: "browser", JSON: `{"name":"Chrome","version":"131.0.0"}`},
				{Key: "os", JSON: `{"name":"Windows","version":"10"}`},
			},
		},
		{
			name: "iPhone",
			userAgent: "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 " +
				"(KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
			expected: []ContextField{
				{Key: "browser", JSON: `{"name":"Mobile Safari","version":"17.5"}`},
				{Key: "os", JSON: `{"name":"iOS","version":"17.5"}`},
				{Key: "device", JSON: `{"manufacturer":"Apple","model":"iPhone"}`},
			},
		},
		{
			name: "placeholder model",
			userAgent: "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) " +
				"Chrome/131.0.0.0 Mobile Safari/537.36",
			expected: []ContextField{
				{Key: "browser", JSON: `{"name":"Chrome Mobile","version":"131.0.0"}`},
				{Key: "os", JSON: `{"name":"Android","version":"10"}`},
			},
		},
		{
			name:      "quote and invalid UTF-8",
			userAgent: "Dalvik/2.1.0 (Linux; U; Android 14; a\"\xff Build/1)",
			expected: []ContextField{
				{Key: "browser", JSON: `{"name":"Android","version":"14"}`},
				{Key: "os", JSON: `{"name":"Android","version":"14"}`},
				{Key: "device", JSON: `{"model":"a\"�"}`},
			},
		},
	}
	parser := newTestParser(t)
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := parser.Parse([]byte(test.userAgent), new(RequestBudget))
			assert.DeepEqual(t, "context", actual.Context, test.expected)
		})
	}
}

// newBudgetWithoutGuarantee returns the budget of a request that has used its guaranteedParses, and whose source may
// parse for microsecondsPerSecond.
func newBudgetWithoutGuarantee(microsecondsPerSecond int) *RequestBudget {
	limiter := rate.NewLimiter(rate.Limit(microsecondsPerSecond), microsecondsPerSecond)
	return &RequestBudget{source: SourceBudget{limiter: limiter}, guaranteedParsesUsed: guaranteedParses}
}

// With no CPU budget left, a new user agent is classified but gets no context fields until the budget returns.
func TestUserAgentParser_ExhaustedBudget(t *testing.T) {
	parser := newTestParser(t)
	cached := parser.Parse([]byte(chromeUserAgent), new(RequestBudget))
	budget := newBudgetWithoutGuarantee(0)
	assert.Equal(t, "cached user agent", parser.Parse([]byte(chromeUserAgent), budget), cached)

	uncached := []byte(chromeUserAgent + " NewBot/1" + strings.Repeat(" x", 1<<20))
	actual := parser.Parse(uncached, budget)
	assert.Equal(t, "context fields", len(actual.Context), 0)
	assert.Equal(t, "retained bytes", len(actual.raw), maxUserAgentBytes)
	assert.Equal(t, "class", actual.class, classBot)

	budget = newBudgetWithoutGuarantee(1)
	assert.Greater(t, "context fields with a new budget", len(parser.Parse(uncached, budget).Context), 0)
}

func TestLockFreeCache_NeverReturnsAnotherKeysValue(t *testing.T) {
	const stride = 7
	cache := new(lockFreeCache[uint64])
	for i := range uint64(4 * len(cache.slots)) {
		cache.put(i*stride, i)
		if actual, found := cache.get(i * stride); !found || actual != i {
			t.Fatalf("entry %d after put: got %d, found %v", i, actual, found)
		}
		// An older entry may have been evicted.
		if actual, found := cache.get(i / 2 * stride); found && actual != i/2 {
			t.Fatalf("entry %d: got %d", i/2, actual)
		}
	}
}

// BenchmarkUserAgentParser measures Parse for a cached user agent, a new one, and a new one with no CPU budget left.
func BenchmarkUserAgentParser(b *testing.B) {
	parser := newTestParser(b)
	b.Run("cached", func(b *testing.B) {
		userAgent := []byte(chromeUserAgent)
		budget := new(RequestBudget)
		for b.Loop() {
			parser.Parse(userAgent, budget)
		}
	})
	browsers := readSampleUserAgents(b, "browsers")
	for name, microsecondsPerSecond := range map[string]int{"uncached": 1e9, "over_budget": 0} {
		b.Run(name, func(b *testing.B) {
			budget := newBudgetWithoutGuarantee(microsecondsPerSecond)
			for i := 0; b.Loop(); i++ {
				parser.Parse(fmt.Appendf(nil, "%s %s%d", browsers[i%len(browsers)], name, i), budget)
			}
		})
	}
}
