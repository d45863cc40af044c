//go:build slow

package upgrade

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/test/assert"
)

const (
	sendInterval   = 100 * time.Millisecond
	requestTimeout = 10 * time.Second
)

// traffic is a background client that sends events to the source (TrackingConfig) "load". Each event matches the rule
// "load".
type traffic struct {
	scenario   *scenario
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu sync.Mutex
	// acknowledgedIDs holds the message ID of each event that ingest answered with 200.
	acknowledgedIDs []string
}

// startTraffic sends one event each sendInterval. As a client library does, it retries an event until ingest accepts
// it.
func (s *scenario) startTraffic() *traffic {
	ctx, cancel := context.WithCancel(s.t.Context())
	tr := &traffic{scenario: s, cancel: cancel}
	url := s.WorkerURL("ingest") + "/v1/track"
	client := &http.Client{Timeout: requestTimeout}
	tr.goroutines.Go(func() {
		for index := 0; ctx.Err() == nil; index++ {
			messageID := fmt.Sprintf("load-%06d", index)
			// There are enough users that none reaches the Destination's default cap.
			body := fmt.Sprintf(`{"writeKey":"load","event":"Load","messageId":%q,"userId":"load-%d"}`,
				messageID, index%200)
			isAccepted := func(context.Context) (bool, error) { return postEvent(client, url, body), nil }
			// The test's context lets the last event finish after stop, so that none is left with an unknown outcome.
			if wait.PollUntilContextCancel(s.t.Context(), sendInterval, false, isAccepted) != nil {
				return
			}
			tr.mu.Lock()
			tr.acknowledgedIDs = append(tr.acknowledgedIDs, messageID)
			tr.mu.Unlock()
		}
	})
	return tr
}

// postEvent posts body to url once, and reports whether ingest responded with status 200.
func postEvent(client *http.Client, url, body string) bool {
	response, err := client.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (tr *traffic) countAcknowledged() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.acknowledgedIDs)
}

// waitForMoreEvents waits until ingest has accepted ten further events.
func (tr *traffic) waitForMoreEvents() {
	tr.scenario.t.Helper()
	target := tr.countAcknowledged() + 10
	assert.WaitUntilEqual(tr.scenario.t, target, func() int { return min(tr.countAcknowledged(), target) })
}

// stop ends the traffic, and returns the acknowledged message IDs in ascending order.
func (tr *traffic) stop() []string {
	tr.cancel()
	tr.goroutines.Wait()
	return slices.Clone(tr.acknowledgedIDs)
}

// checkTraffic checks that each acknowledged event is stored once, has fired the rule "load" once, and has caused one
// delivered message. The table firings has a row for each match of a rule.
func (s *scenario) checkTraffic(acknowledgedIDs []string) {
	eventCount := fmt.Sprint(len(acknowledgedIDs))
	s.t.Logf("ingest accepted %s events during the upgrade", eventCount)
	s.WaitForSQL("SELECT count() FROM events WHERE source = 'load'", eventCount)
	s.WaitForSQL("SELECT count() FROM deliveries WHERE destination = 'load' AND state = 'delivered'", eventCount)

	stored := s.RunSQL("SELECT message_id FROM events WHERE source = 'load' ORDER BY message_id")
	assert.DeepEqual(s.t, "stored events", strings.Fields(stored), acknowledgedIDs)
	matched := s.RunSQL(`SELECT JSONExtractString(detail, 'steps', 'load', 1) AS message_id
		FROM firings FINAL WHERE cause = 'ceprule/load' ORDER BY message_id`)
	assert.DeepEqual(s.t, "matched events", strings.Fields(matched), acknowledgedIDs)
}
