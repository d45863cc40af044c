package timebucket

import (
	"errors"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// Advance reads only the rows after the previous watermark, expires old buckets, and changes nothing on an error.
func TestCounter_Advance(t *testing.T) {
	type buckets = map[Bucket[string]]Count
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	errRead := errors.New("read failed")
	steps := []struct {
		name                   string
		windowStart, watermark int64
		rows                   buckets
		readErr                error
		// expectedAfter is the lower bound that read must receive, or nil if read must not be called.
		expectedAfter  *time.Time
		expectedTotals map[string]Count
	}{
		{
			name:      "first read",
			watermark: 70,
			rows: buckets{
				{StartUnix: 0, Key: "a"}:  {Rows: 1},
				{StartUnix: 60, Key: "a"}: {Rows: 2, Latest: at(65)},
			},
			expectedAfter:  &time.Time{},
			expectedTotals: map[string]Count{"a": {Rows: 3, Latest: at(65)}},
		},
		{
			name:           "failed read changes nothing",
			windowStart:    60,
			watermark:      80,
			readErr:        errRead,
			expectedAfter:  new(at(70)),
			expectedTotals: map[string]Count{"a": {Rows: 3, Latest: at(65)}},
		},
		{
			name:      "new rows merge into their buckets",
			watermark: 90,
			rows: buckets{
				{StartUnix: 60, Key: "a"}: {Rows: 4, Latest: at(61)},
				{StartUnix: 0, Key: "b"}:  {Rows: 1},
			},
			expectedAfter:  new(at(70)),
			expectedTotals: map[string]Count{"a": {Rows: 7, Latest: at(65)}, "b": {Rows: 1}},
		},
		{
			name:           "buckets expire without a read",
			windowStart:    60,
			watermark:      90,
			expectedTotals: map[string]Count{"a": {Rows: 6, Latest: at(65)}},
		},
	}

	var counter Counter[string]
	for _, step := range steps {
		var actualAfter *time.Time
		err := counter.Advance(at(step.windowStart), at(step.watermark), func(after, _ time.Time) (buckets, error) {
			actualAfter = &after
			return step.rows, step.readErr
		})
		assert.Equal(t, step.name+": error", err, step.readErr)
		assert.DeepEqual(t, step.name+": lower bound", actualAfter, step.expectedAfter)
		assert.DeepEqual(t, step.name+": totals", counter.Totals(), step.expectedTotals)
	}
}
