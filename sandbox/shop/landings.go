package shop

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// landingDays is the number of days that have page views. It is enough to compare a month with the one before, and few
// enough for one batch.
const landingDays = 63

// WriteLandingPageViews writes the body of a request to ingest's /v1/batch, with a page view at the start of each
// generated visit in the landingDays before until. They are apart from WriteHistory's file, because an import cannot
// contain page views.
func WriteLandingPageViews(out io.Writer, writeKey string, until time.Time) error {
	var batch []map[string]any
	lastEventTimes := map[int]time.Time{}
	for i, e := range generateEvents(until) {
		startsVisit := e.timestamp.Sub(lastEventTimes[e.customer]) > time.Hour
		lastEventTimes[e.customer] = e.timestamp
		if !startsVisit || until.Sub(e.timestamp) >= landingDays*day {
			continue
		}
		path := "/"
		if i%3 == 0 {
			path = "/item/" + e.product.sku
		}
		batch = append(batch, map[string]any{
			"type":       "page",
			"messageId":  fmt.Sprint("generated-landing-", i),
			"userId":     formatUserID(e.customer),
			"timestamp":  e.timestamp.Add(-20 * time.Second),
			"properties": map[string]any{"path": path},
		})
	}
	return json.NewEncoder(out).Encode(map[string]any{"writeKey": writeKey, "batch": batch})
}
