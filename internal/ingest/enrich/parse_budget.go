package enrich

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// guaranteedParses is how many uncached user agents each request may parse, whatever other requests have used. A
	// browser or an app sends one, or two if it was upgraded while events were queued.
	guaranteedParses = 2
	// parseTimePerSecond limits a source's other parses to a fifth of a CPU. parseTimeBurst allows more while the cache
	// is cold.
	parseTimePerSecond = 200 * time.Millisecond
	parseTimeBurst     = 5 * time.Second
	// maxChargedParseTime caps what one parse costs the budget. It takes longer only if the process was paused.
	maxChargedParseTime = 50 * time.Millisecond
)

// SourceBudget limits the CPU time that the requests of one source (a TrackingConfig) spend on parsing uncached user
// agents. It is safe for concurrent use. The zero value is always exhausted.
type SourceBudget struct {
	// limiter has one token for each microsecond of parsing.
	limiter *rate.Limiter
}

// NewSourceBudget returns a budget that has all of parseTimeBurst available.
func NewSourceBudget() SourceBudget {
	return SourceBudget{
		limiter: rate.NewLimiter(rate.Limit(parseTimePerSecond.Microseconds()), int(parseTimeBurst.Microseconds())),
	}
}

// StartRequest returns the budget of one request of the source.
func (b SourceBudget) StartRequest() RequestBudget { return RequestBudget{source: b} }

// RequestBudget allows one request guaranteedParses parses, and charges further ones to its source. So a client that
// sends many distinct user agents affects neither another device nor another source. It is not safe for concurrent use.
type RequestBudget struct {
	source               SourceBudget
	guaranteedParsesUsed int
}

// tryRun calls parse and charges the budget for it, unless the budget is exhausted. It reports whether it called parse.
func (b *RequestBudget) tryRun(parse func()) bool {
	if b.guaranteedParsesUsed < guaranteedParses {
		b.guaranteedParsesUsed++
		parse()
		return true
	}
	limiter := b.source.limiter
	start := time.Now()
	if limiter == nil || limiter.TokensAt(start) <= 0 {
		return false
	}
	parse()
	elapsed := min(time.Since(start), maxChargedParseTime)
	limiter.ReserveN(start, int(elapsed.Microseconds()))
	return true
}
