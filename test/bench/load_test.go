//go:build slow

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/stack"
)

const (
	eventsPerBatch = 100
	visitorCount   = 50_000
)

// generateWebBatch returns a request body of eventCount events, as a server would relay them from a site. Each has
// about 590 bytes, with random ids that do not compress, and a third are from someone who has logged in.
func generateWebBatch(eventCount int) []byte {
	const format = `{"type":"track","event":%q,"messageId":"%s","anonymousId":"%s","userId":%s,"timestamp":%q,` +
		`"context":{"sessionId":"%d","locale":"en-GB","userAgent":"Mozilla/5.0 (Windows NT 10.0; Win64; x64) ` +
		`AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",` +
		`"page":{"url":"https://shop.example/item/%d","path":"/item/%[8]d","title":"Item %[8]d | The Shop"}},` +
		`"properties":{"sku":"S%[8]d","category":"c%d","brand":"b%d","price":%d.99,"currency":"GBP","quantity":%d}},`
	eventNames := []string{"Product Viewed", "Product Viewed", "Product Shared", "Product Added"}
	body := append(make([]byte, 0, 100+600*eventCount), `{"writeKey":"web","batch":[`...)
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	for range eventCount {
		visitor := rand.N(visitorCount)
		sku := rand.N(50_000)
		userID := "null"
		if visitor%3 == 0 {
			userID = fmt.Sprintf(`"u%d"`, 1_000_000+visitor)
		}
		anonymousID := uuid.NewMD5(uuid.Nil, fmt.Append(nil, visitor))
		sessionID := 1_700_000_000_000 + visitor*7919
		body = fmt.Appendf(body, format, eventNames[rand.N(len(eventNames))], uuid.New(), anonymousID, userID, now,
			sessionID, 110+visitor%40, sku, sku%10, sku%200, sku%300, 1+rand.N(3))
	}
	return append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
}

// loadSpec describes the requests to send to an ingest handler.
type loadSpec struct {
	url                            string
	eventsPerRequest, requestCount int
	// eventsPerSecond is the target rate, or 0 to send as fast as the handler accepts.
	eventsPerSecond int
	// bodies, if set, are sent repeatedly in place of new ones, which leaves more CPU to the handler.
	bodies [][]byte
}

// loadResult is the measurements of one run of a loadSpec.
type loadResult struct {
	sentBytes int64
	duration  time.Duration
	// latencies count from when each request was due, so that a slow response cannot hide the delay of later requests.
	latencies []time.Duration
}

// run sends the requests from 64 concurrent clients, and returns when all have a response.
func (l loadSpec) run(b *testing.B) loadResult {
	const clientCount = 64
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clientCount}}
	defer client.CloseIdleConnections()
	var startedRequests, sentBytes atomic.Int64
	var clients sync.WaitGroup
	latencies := make([]time.Duration, l.requestCount)
	start := time.Now()
	for range clientCount {
		clients.Go(func() {
			for !b.Failed() {
				index := int(startedRequests.Add(1) - 1)
				if index >= l.requestCount {
					return
				}
				dueAt := time.Now()
				if l.eventsPerSecond > 0 {
					dueAt = start.Add(
						time.Duration(index*l.eventsPerRequest) * time.Second / time.Duration(l.eventsPerSecond))
					time.Sleep(time.Until(dueAt))
				}
				body := l.getBody(index)
				if err := postBatch(client, l.url, body); err != nil {
					b.Error(err)
				}
				latencies[index] = time.Since(dueAt)
				sentBytes.Add(int64(len(body)))
			}
		})
	}
	clients.Wait()
	return loadResult{sentBytes: sentBytes.Load(), duration: time.Since(start), latencies: latencies}
}

// startInBackground calls run in a goroutine, and returns a buffered channel that receives the result. A caller can
// test for completion without blocking by checking the channel's length.
func (l loadSpec) startInBackground(b *testing.B) <-chan loadResult {
	result := make(chan loadResult, 1)
	go func() { result <- l.run(b) }()
	return result
}

// getBody returns the body of the request with the given index. It cycles through bodies or, if that is nil, generates
// a new body.
func (l loadSpec) getBody(index int) []byte {
	if l.bodies == nil {
		return generateWebBatch(l.eventsPerRequest)
	}
	return l.bodies[index%len(l.bodies)]
}

// postBatch posts body once, and returns an error unless the response has status 200.
func postBatch(client *http.Client, batchURL string, body []byte) error {
	response, err := client.Post(batchURL, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	responseBody, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %s: %s", response.Status, responseBody)
	}
	return cmp.Or(err, response.Body.Close())
}

// getIngestPodURL returns the batch URL of the ingest Pod itself, because the sandbox's load balancer would use CPU.
func getIngestPodURL(p *stack.Project) string {
	return fmt.Sprintf("http://%s:%d/v1/batch", p.GetFirstPod("ingest").IP, project.HTTPPort)
}
