//go:build integration

package clickstats

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// MatchCounter and Summarize must count only the matching, non-bot clicks of the last seven days.
func TestClickStats_SevenDayWindow(t *testing.T) {
	t.Parallel()
	const (
		day        = 24 * time.Hour
		listedLink = `{"xpath":"/li/a","index":2}`
	)
	db := clickhousetest.Open(t, time.UTC)
	now := time.Now().Truncate(time.Hour)
	insertClick := func(storedAt time.Time, age time.Duration, sender, properties string) {
		q := db.NewQuery()
		assert.NoError(t, q.Exec(t.Context(), fmt.Sprintf(
			"INSERT INTO events (stored_at, timestamp, event, sender, properties, bot) SELECT %s, %s, %s, %s, %s, %t",
			q.Bind(storedAt), q.Bind(now.Add(-age)), q.Bind(selector.ClickEventName), q.Bind(sender),
			q.Bind(properties), sender == "bot")))
	}
	insertClick(now, 8*day, "expired", listedLink)
	insertClick(now, 6*day, "a", listedLink)
	insertClick(now, day, "bot", listedLink)
	insertClick(now, day, "b", `{"xpath":"/button"}`)
	insertClick(now.Add(time.Second), time.Hour, "a", listedLink)
	insertClick(now.Add(time.Second), 2*time.Hour, "a", `{"xpath":"/a"}`)
	match, err := selector.Compile(v1alpha1.Elements{Web: &v1alpha1.WebElements{XPath: "//a"}})
	assert.NoError(t, err)

	t.Run("MatchCounter", func(t *testing.T) {
		var counter MatchCounter
		for _, step := range []struct {
			elapsed           time.Duration
			expectedClicks    int64
			expectedLatestAge time.Duration
		}{
			{elapsed: 0, expectedClicks: 1, expectedLatestAge: 6 * day},
			{elapsed: time.Second, expectedClicks: 3, expectedLatestAge: time.Hour},
			{elapsed: 2 * time.Second, expectedClicks: 3, expectedLatestAge: time.Hour},
			{elapsed: 2 * day, expectedClicks: 2, expectedLatestAge: time.Hour},
		} {
			stepTime := now.Add(step.elapsed)
			assert.NoError(t, counter.Advance(t.Context(), db, match, stepTime, stepTime))
			clicks, latest := counter.Total()
			assert.Equal(t, fmt.Sprint("clicks after ", step.elapsed), clicks, step.expectedClicks)
			assert.Equal(t, fmt.Sprint("age of the latest after ", step.elapsed), now.Sub(latest),
				step.expectedLatestAge)
		}
	})

	t.Run("Summarize", func(t *testing.T) {
		summary, err := Summarize(t.Context(), db, match, now)
		assert.NoError(t, err)
		assert.DeepEqual(t, "summary", summary, Summary{
			Since:    now.Add(-7 * day),
			Clicks:   3,
			Senders:  1,
			Elements: []ElementCount{{Path: "/li/a", Index: new(int64(2)), Clicks: 2}, {Path: "/a", Clicks: 1}},
		})
	})
}
