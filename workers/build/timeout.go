package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A step is the build of one object. A probe is a trial build of a step from the data of some people only. Both read
// the table events, so the timeout of each is a base value plus timeoutPerEvent for each stored event.
const (
	baseStepTimeout  = 15 * time.Minute
	baseProbeTimeout = 2 * time.Minute
	// timeoutPerEvent is about ten times what the full build of an aggregate tag takes on two cores.
	timeoutPerEvent = 10 * time.Microsecond
	// searchTimeout bounds all the probes of one page of people.
	searchTimeout = 2 * time.Hour
	// reservedTime is the end of a run that one long operation may not use.
	reservedTime = 30 * time.Minute
)

// errStepTimeout is wrapped by the error of an attempt that runWithStepTimeout has canceled.
var errStepTimeout = errors.New("the build exceeded its timeout")

// isLimitError reports whether err is the timeout of a step, or a memory or time limit of ClickHouse.
func isLimitError(err error) bool {
	return errors.Is(err, errStepTimeout) || clickhouse.IsResourceLimitError(err)
}

// initTimeouts sets r.stepTimeout and r.probeTimeout from the number of stored events.
func (r *buildRun) initTimeouts(ctx context.Context) error {
	var eventCount uint64
	if err := r.DB.NewQuery().ScanRow(ctx, "SELECT count() FROM events", &eventCount); err != nil {
		return fmt.Errorf("counting the stored events: %w", err)
	}
	scanTimeout := time.Duration(eventCount) * timeoutPerEvent
	r.stepTimeout = cmp.Or(r.options.StepTimeout, baseStepTimeout+scanTimeout)
	r.probeTimeout = min(r.stepTimeout, baseProbeTimeout+scanTimeout)
	return nil
}

// runWithStepTimeout calls operation with a context that expires after r.stepTimeout, or sooner near the deadline of
// ctx. If operation fails because of that, the error wraps errStepTimeout.
func (r *buildRun) runWithStepTimeout(ctx context.Context, operation func(context.Context) error) error {
	timeout := limitToRemainingTime(ctx, r.stepTimeout)
	deadline := time.Now().Add(timeout)
	stepCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := operation(stepCtx)
	// The deadline of a connection can pass before stepCtx reports an error, so this reads the clock.
	if err != nil && ctx.Err() == nil && !time.Now().Before(deadline) {
		return fmt.Errorf("%w of %v", errStepTimeout, timeout.Round(time.Millisecond))
	}
	return err
}

// limitToRemainingTime shortens timeout, if necessary, so that it leaves reservedTime before the deadline of ctx or, if
// that is less, half of the remaining time. A run whose operations time out then still has time to publish its results.
func limitToRemainingTime(ctx context.Context, timeout time.Duration) time.Duration {
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return timeout
	}
	remaining := time.Until(deadline)
	return min(timeout, remaining-min(reservedTime, remaining/2))
}
