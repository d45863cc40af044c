// Package isolate keeps one expensive event or person from stalling a processing stage.
//
// A [Runner] processes a slice of items. If that exceeds a resource limit, it processes each half separately. A single
// item that still exceeds a limit, while ClickHouse is healthy, is set aside: it is skipped, and recorded in the table
// refusals.
package isolate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// MaxQueryMemoryBytes is the limit that a stage passes to clickhouse.DB.WithMaxQueryMemory. It is a fraction of the
// smallest supported server, so that an expensive statement reaches its own limit before the server's.
const MaxQueryMemoryBytes = 1 << 30

// UnusedID is a typed id that no person has, for a CheckBaseline function to process.
const UnusedID = "unused:"

// ErrTooLarge is wrapped by a Runner's Process function if its items produce more than the stage's own limit. The
// error's text is shown to users, so it must hold no personal data.
var ErrTooLarge = errors.New("too large")

// Runner processes items of type T for one stage. It has no state, so it can be created for each call.
type Runner[T any] struct {
	// DB receives the health checks, and the records of the items that are set aside.
	DB    *clickhouse.DB
	Stage stage.Name
	// Timeout bounds one call of Process. It must be many times what a single ordinary item takes.
	Timeout time.Duration
	// Process does the work for a non-empty slice of items. It must be idempotent, because it is called again with the
	// items of a failed call. Its statements need a limit from clickhouse.DB.WithMaxQueryMemory, without which no item is
	// set aside for its memory. It must wait for no service but ClickHouse, whose health is the only one checked.
	Process func(ctx context.Context, items []T) error
	// Commit, if not nil, is called after each successful call of Process, without Timeout. Its error ends Run, and
	// sets nothing aside. It is for writes that Process prepares, which must not be interrupted or go to Kafka.
	Commit func(ctx context.Context) error
	// Describe returns the fields that identify an item in the table refusals.
	Describe func(item T) Subject
	// CheckBaseline, if not nil, runs the statements of Process for no real item. If it fails, no item is set aside. Set
	// it if those statements have a cost that does not depend on the items, such as a join with a whole table.
	CheckBaseline func(ctx context.Context) error
}

// Result is the progress that Runner.Run made.
type Result[T any] struct {
	// DoneCount is the length of the prefix of the items that were processed or set aside.
	DoneCount int
	SetAside  []T
}

// Run processes items in order. If it returns an error, the caller retries later from items[Result.DoneCount:]. The
// deadline of ctx, if any, should allow for many calls of Process.
func (r Runner[T]) Run(ctx context.Context, items []T) (Result[T], error) {
	var result Result[T]
	if len(items) == 0 {
		return result, nil
	}
	err := r.processOrSplit(ctx, items, &result)
	return result, err
}

// processOrSplit processes items with one call or, if that exceeds a limit, each half of them. It updates result.
func (r Runner[T]) processOrSplit(ctx context.Context, items []T, result *Result[T]) error {
	err := r.processWithTimeout(ctx, items)
	if err == nil {
		return r.commit(ctx, len(items), result)
	}
	if ctx.Err() != nil || !IsLimitError(err) {
		return err
	}
	if healthErr := checkHealth(ctx, r.DB); healthErr != nil {
		return errors.Join(err, healthErr)
	}
	if len(items) == 1 {
		return r.retryOrSetAside(ctx, items, result)
	}
	middle := len(items) / 2
	if err := r.processOrSplit(ctx, items[:middle:middle], result); err != nil {
		return err
	}
	return r.processOrSplit(ctx, items[middle:], result)
}

// retryOrSetAside processes items, which has one element, again. It sets the item aside if it exceeds a limit of its
// own, and ClickHouse was healthy throughout the attempt. It updates result.
func (r Runner[T]) retryOrSetAside(ctx context.Context, items []T, result *Result[T]) error {
	stopMonitor := startHealthMonitor(ctx, r.DB)
	err := r.processWithTimeout(ctx, items)
	healthErr := stopMonitor()
	if err == nil {
		return r.commit(ctx, 1, result)
	}
	cause := r.describeExceededLimit(err)
	if cause == "" || healthErr != nil || ctx.Err() != nil {
		return errors.Join(err, healthErr)
	}
	if r.CheckBaseline != nil {
		baselineCtx, cancel := context.WithTimeout(ctx, r.Timeout)
		defer cancel()
		if err := r.CheckBaseline(baselineCtx); err != nil {
			return fmt.Errorf("running the statements of stage %s for no item: %w", r.Stage, err)
		}
	}
	if err := RecordSetAside(ctx, r.DB, r.Stage, r.Describe(items[0]), cause); err != nil {
		return err
	}
	result.DoneCount++
	result.SetAside = append(result.SetAside, items[0])
	return nil
}

// commit calls Commit, if there is one, and then adds itemCount to result.DoneCount.
func (r Runner[T]) commit(ctx context.Context, itemCount int, result *Result[T]) error {
	if r.Commit != nil {
		if err := r.Commit(ctx); err != nil {
			return err
		}
	}
	result.DoneCount += itemCount
	return nil
}

// processWithTimeout calls Process with a context that expires after Timeout.
func (r Runner[T]) processWithTimeout(ctx context.Context, items []T) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return r.Process(ctx, items)
}

// describeExceededLimit returns the limit that err reports, or "" if err may have a cause other than the processed
// item. It omits ClickHouse's message, which can quote personal data.
func (r Runner[T]) describeExceededLimit(err error) string {
	switch {
	case errors.Is(err, ErrTooLarge):
		return err.Error()
	case clickhouse.IsQueryMemoryLimitError(err):
		return "a statement exceeded its memory limit in ClickHouse"
	case clickhouse.IsResultLimitError(err):
		return "a statement exceeded the limit on the size of its result"
	case clickhouse.IsTimeoutError(err):
		return fmt.Sprintf("processing exceeded the timeout of %v", r.Timeout)
	}
	return ""
}

// IsLimitError reports whether err is a timeout, a memory or result limit, or ErrTooLarge, so that less work may succeed.
func IsLimitError(err error) bool {
	return errors.Is(err, ErrTooLarge) || clickhouse.IsResourceLimitError(err) || clickhouse.IsTimeoutError(err) ||
		clickhouse.IsResultLimitError(err)
}
