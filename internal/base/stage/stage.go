// Package stage records the last error of each processing stage in a worker process.
//
// Workers serve these errors on their metrics port. The operator reads them from there, so that status can name the
// cause of a stuck stage even while Kafka or ClickHouse accepts no writes.
package stage

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// Name identifies a stage, in status and in metrics.
type Name string

// The stages, in the order in which an event passes through them.
const (
	// Sink stores events from Kafka in ClickHouse.
	Sink Name = "sink"
	// Resolver joins ids into people.
	Resolver Name = "resolver"
	// Rules matches CEPRules.
	Rules Name = "rules"
	// Live maintains live tags and segments, and fires triggers.
	Live Name = "live"
	// Dispatch delivers messages to Destinations.
	Dispatch Name = "dispatch"
	// Build builds tags, segments, insights and datasets.
	Build Name = "build"
	// Deletion runs erasures, import undos and expiries.
	Deletion Name = "deletion"
)

// Failure is the error of a stage's most recent unit of work.
type Failure struct {
	Message  string    `json:"message"`
	FailedAt time.Time `json:"failedAt"`
}

var (
	mu       sync.Mutex
	failures = map[Name]Failure{}
)

// RecordResult records the result of one unit of work of the stage name. A nil err clears the stage's failure. A
// context.Canceled error changes nothing, because it means that the worker is stopping.
func RecordResult(name Name, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	if err == nil {
		delete(failures, name)
		return
	}
	failures[name] = Failure{Message: err.Error(), FailedAt: time.Now()}
}

// ListFailures returns the failure of each stage whose most recent unit of work in this process failed.
func ListFailures() map[Name]Failure {
	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(failures)
}
