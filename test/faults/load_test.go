//go:build slow

package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

const (
	clientCount    = 8
	eventsPerBatch = 100
	// One acknowledged batch in resendOneIn is sent again, as a client would if it missed the response.
	resendOneIn   = 20
	retryInterval = 200 * time.Millisecond
)

// loadGenerator posts batches to ingest at a steady rate, and retries each until it gets a 200. Its message ids are
// consecutive integers from 0.
type loadGenerator struct {
	url string
	// padding is the value of a property of every event.
	padding   string
	startedAt time.Time
	stopping  atomic.Bool
	clients   sync.WaitGroup

	batchCount, inFlightRequests, retryCount atomic.Int64
	acknowledgedEvents, resentEvents         atomic.Int64
}

// startLoad starts sending eventsPerSecond events, each with paddingBytes extra bytes.
func (f *fixture) startLoad(eventsPerSecond, paddingBytes int) *loadGenerator {
	g := &loadGenerator{
		url:       f.WorkerURL("ingest") + "/v1/batch",
		padding:   strings.Repeat("x", paddingBytes),
		startedAt: time.Now(),
	}
	ctx := f.t.Context()
	ticks := time.Tick(eventsPerBatch * time.Second / time.Duration(eventsPerSecond))
	for range clientCount {
		g.clients.Go(func() {
			for ctx.Err() == nil && !g.stopping.Load() {
				<-ticks
				g.sendNextBatch(ctx)
			}
		})
	}
	return g
}

// sendNextBatch generates a batch, and posts it until it is accepted. It sends one batch in resendOneIn a second time.
func (g *loadGenerator) sendNextBatch(ctx context.Context) {
	batchIndex := g.batchCount.Add(1) - 1
	random := rand.New(rand.NewPCG(*seed, uint64(batchIndex)))
	body := g.generateBatch(batchIndex, random)
	g.postUntilAccepted(ctx, body)
	g.acknowledgedEvents.Add(eventsPerBatch)
	if random.IntN(resendOneIn) == 0 {
		g.postUntilAccepted(ctx, body)
		g.resentEvents.Add(eventsPerBatch)
	}
}

// generateBatch returns a request body. About 2% of its events are up to three days late, and 2% are from a bot.
func (g *loadGenerator) generateBatch(batchIndex int64, random *rand.Rand) []byte {
	typeFields := []string{
		`"type":"page"`, `"type":"screen"`, `"type":"track","event":"Added"`, `"type":"track","event":"Paid"`,
	}
	body := []byte(`{"writeKey":"web","batch":[`)
	for i := range int64(eventsPerBatch) {
		var age time.Duration
		userAgent := "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
		switch random.IntN(50) {
		case 0:
			age = time.Duration(random.Int64N(int64(72 * time.Hour)))
		case 1:
			userAgent = "Googlebot/2.1"
		default:
			age = time.Duration(random.Int64N(int64(20 * time.Minute)))
		}
		const format = `{%s,"messageId":"%d","anonymousId":"visitor-%d","timestamp":%q,` +
			`"context":{"userAgent":%q,"page":{"path":"/aisle/%d"}},"properties":{"note":%q}},`
		body = fmt.Appendf(body, format,
			typeFields[random.IntN(len(typeFields))], batchIndex*eventsPerBatch+i, random.IntN(20_000),
			g.startedAt.Add(-age).UTC().Format(time.RFC3339Nano), userAgent, random.IntN(5), g.padding)
	}
	return append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
}

// postUntilAccepted posts body every retryInterval until ingest responds with 200, or ctx ends.
func (g *loadGenerator) postUntilAccepted(ctx context.Context, body []byte) {
	for ctx.Err() == nil {
		accepted := g.postOnce(body)
		if accepted {
			return
		}
		g.retryCount.Add(1)
		time.Sleep(retryInterval)
	}
}

func (g *loadGenerator) postOnce(body []byte) (accepted bool) {
	g.inFlightRequests.Add(1)
	defer g.inFlightRequests.Add(-1)
	client := http.Client{Timeout: assert.DefaultTimeout}
	response, err := client.Post(g.url, "application/json", bytes.NewReader(body))
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

// waitForAcknowledged waits until eventCount events are acknowledged. It times out only if their number stops growing.
func (f *fixture) waitForAcknowledged(g *loadGenerator, eventCount int64) {
	f.t.Helper()
	for {
		acknowledged := g.acknowledgedEvents.Load()
		if acknowledged >= eventCount {
			return
		}
		stack.WaitUntilGreater(f.t, acknowledged, g.acknowledgedEvents.Load)
	}
}

// assertStoredOnce stops the load. It checks that each acknowledged event is stored exactly once, and that the
// five-minute counts in the windows view equal a recount of the events.
func (f *fixture) assertStoredOnce(g *loadGenerator) {
	g.stopping.Store(true)
	g.clients.Wait()
	f.waitUntilStored()
	acknowledged := g.acknowledgedEvents.Load()
	assert.Greater(f.t, "acknowledged events", acknowledged, 0)
	counts := f.RunSQL(fmt.Sprintf(`
		SELECT count(), uniqExact(message_id), countIf(toInt64OrNull(message_id) < %d)
		FROM events WHERE source = 'web'`, acknowledged))
	assert.Equal(f.t, "rows, distinct message ids, and acknowledged ids",
		counts, fmt.Sprintf("%d\t%[1]d\t%[1]d", acknowledged))

	windows := f.RunSQL(`
		SELECT toDateTime(start), source, event, page, events, page_views, senders FROM windows
		ORDER BY 1, 2, 3, 4 SETTINGS force_optimize_projection = 1`)
	recount := f.RunSQL(`
		SELECT toStartOfFiveMinutes(timestamp), source, event, page,
			count(), sum(type = 'page' OR type = 'screen'), uniqExact(sender)
		FROM events WHERE NOT bot GROUP BY 1, 2, 3, 4
		ORDER BY 1, 2, 3, 4 SETTINGS optimize_use_projections = 0`)
	assert.Greater(f.t, "bytes in the rows of windows", len(windows), 0)
	assert.DeepEqual(f.t, "rows of windows", strings.Split(windows, "\n"), strings.Split(recount, "\n"))
	f.t.Logf("%d events acknowledged, %d of them sent twice on purpose; %d requests retried; %d rows of windows",
		acknowledged, g.resentEvents.Load(), g.retryCount.Load(), strings.Count(windows, "\n")+1)
}
