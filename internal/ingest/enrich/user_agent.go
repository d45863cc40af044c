package enrich

import (
	"hash/maphash"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// maxUserAgentBytes is how much of a user agent is parsed. In-app browsers send up to about 450 bytes.
const maxUserAgentBytes = 512

var skippedParses = promauto.NewCounter(prometheus.CounterOpts{
	Name: "footfall_ingest_agents_undescribed_total",
	Help: "Times that browser, OS and device were left out, because too many new user agents came at once.",
})

// UserAgent is a parsed user agent string. It is shared between events, and must not be modified.
type UserAgent struct {
	// Context holds those of the fields browser, os and device that are known.
	Context []ContextField

	raw string
	// hash is the hash of raw, and is the key in every cache.
	hash  uint64
	class clientClass
}

// UserAgentParser parses user agent strings, and caches the recent results.
type UserAgentParser struct {
	rules *userAgentRules
	seed  maphash.Seed
	cache lockFreeCache[*UserAgent]
}

// NewUserAgentParser returns a parser with an empty cache. The first call compiles the rules, which takes about 100 ms.
func NewUserAgentParser() (*UserAgentParser, error) {
	rules, err := loadUserAgentRules()
	if err != nil {
		return nil, err
	}
	return &UserAgentParser{rules: rules, seed: maphash.MakeSeed()}, nil
}

// Parse returns the UserAgent of raw. It never returns nil, and does not retain raw. It reads only the first
// maxUserAgentBytes. It charges budget for an uncached user agent. If budget is exhausted, the result has no Context
// and is not cached, but is still classified for bot detection.
func (p *UserAgentParser) Parse(raw []byte, budget *RequestBudget) *UserAgent {
	raw = raw[:min(len(raw), maxUserAgentBytes)]
	hash := maphash.Bytes(p.seed, raw)
	if cached, found := p.cache.get(hash); found {
		return cached
	}
	copied := string(raw)
	userAgent := &UserAgent{raw: copied, hash: hash, class: classifyClient(strings.ToLower(copied))}
	isParsed := budget.tryRun(func() { userAgent.Context = p.rules.buildContextFields(copied) })
	if !isParsed {
		skippedParses.Inc()
		return userAgent
	}
	p.cache.put(hash, userAgent)
	return userAgent
}
