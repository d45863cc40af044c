package dispatch

import "time"

// storeTimeout limits each operation on ClickHouse, so that a dead connection blocks nothing for long.
const storeTimeout = 30 * time.Second

// options holds the worker's intervals. Tests shorten them.
type options struct {
	// pollInterval is the pause between two reads of the queue's row count. It is most of a new message's latency.
	pollInterval time.Duration
	// rescanInterval is how often the queue is searched while its row count is unchanged. That finds the messages whose
	// backoff has ended.
	rescanInterval time.Duration
	// storeRetryDelay is the pause after a ClickHouse error, and between two checks of a halted Destination.
	storeRetryDelay time.Duration

	// flushCheckInterval is how often a resultWriter checks for a full batch, and maxFlushDelay is how long it waits
	// for one. They trade the number of inserts against the number of messages that are resent if the Pod is killed.
	flushCheckInterval time.Duration
	maxFlushDelay      time.Duration

	// initialBackoff is the delay after the first failed attempt of a message. It doubles with each further failure.
	initialBackoff time.Duration
	// probeInterval is the pause after each failed attempt while a receiver is considered down.
	probeInterval time.Duration
}

var defaultOptions = options{
	pollInterval:       40 * time.Millisecond,
	rescanInterval:     500 * time.Millisecond,
	storeRetryDelay:    time.Second,
	flushCheckInterval: 250 * time.Millisecond,
	maxFlushDelay:      time.Second,
	initialBackoff:     time.Second,
	probeInterval:      time.Second,
}
