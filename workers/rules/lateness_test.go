package rules

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestLatenessWatermark_AdaptsToEventRate(t *testing.T) {
	const warmUpSeconds = 900
	for _, test := range []struct {
		eventsPerSecond          int
		minLateness, maxLateness time.Duration
	}{
		{0, 10 * time.Minute, 11*time.Minute + rateSamplePeriod},
		{2000, 4 * time.Minute, 5 * time.Minute},
		{50_000, time.Minute, time.Minute + rateSamplePeriod},
	} {
		t.Run(fmt.Sprint(test.eventsPerSecond, " events per second"), func(t *testing.T) {
			now := time.Unix(1_800_000_000, 0)
			watermark := newLatenessWatermark(now)
			for second := 0; second < 3600 && !t.Failed(); second++ {
				now = now.Add(time.Second)
				watermark.sampleEventCount += test.eventsPerSecond
				watermark.advanceTo(now)
				if second > warmUpSeconds {
					assert.AtLeast(t, "lateness", now.Sub(watermark.time), test.minLateness)
					assert.AtMost(t, "lateness", now.Sub(watermark.time), test.maxLateness)
				}
			}
		})
	}
}
