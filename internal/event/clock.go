package event

import (
	"sync/atomic"
	"time"
)

// MonotonicClock allocates unique, increasing values for Event.ReceivedAt. The zero value is ready to use, and it is
// safe for concurrent use.
type MonotonicClock struct {
	// next is the earliest time that has not been allocated, in Unix nanoseconds.
	next atomic.Int64
}

// Reserve allocates count consecutive nanoseconds and returns the first. That is now, unless now or a later time has
// already been allocated.
func (c *MonotonicClock) Reserve(now time.Time, count int) time.Time {
	for {
		next := c.next.Load()
		first := max(next, now.UnixNano())
		if c.next.CompareAndSwap(next, first+int64(count)) {
			return time.Unix(0, first)
		}
	}
}
