package build

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// maxAttempts is how many times an operation runs if it keeps failing with a transient error.
	maxAttempts = 4
	// defaultRetryDelay is the pause after the first attempt. Each later one is retryDelayFactor times as long.
	defaultRetryDelay = 2 * time.Second
	retryDelayFactor  = 3
)

// transientErrorNames maps to its name each ClickHouse error code that describes the state of the server or the
// cluster, and not the statement. A limit on memory or time is not among them: a statement that exceeds one is likely
// to do so again.
var transientErrorNames = map[int32]string{
	202: "TOO_MANY_SIMULTANEOUS_QUERIES",
	203: "NO_FREE_CONNECTION",
	209: "SOCKET_TIMEOUT",
	210: "NETWORK_ERROR",
	225: "NO_ZOOKEEPER",
	236: "ABORTED",
	242: "TABLE_IS_READ_ONLY",
	252: "TOO_MANY_PARTS",
	279: "ALL_CONNECTION_TRIES_FAILED",
	285: "TOO_FEW_LIVE_REPLICAS",
	286: "UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE",
	319: "UNKNOWN_STATUS_OF_INSERT",
	394: "QUERY_WAS_CANCELLED",
	439: "CANNOT_SCHEDULE_TASK",
	473: "DEADLOCK_AVOIDED",
	745: "SERVER_OVERLOADED",
	999: "KEEPER_EXCEPTION",
}

// isTransient reports whether err is, or was converted from, one of the server errors in transientErrorNames.
func isTransient(err error) bool {
	code := clickhouse.ErrorCode(err)
	if templateErr, isTemplateError := errors.AsType[*external.TemplateError](err); isTemplateError {
		code = templateErr.Code
	}
	_, found := transientErrorNames[code]
	return found
}

// retryTransient calls operation with r, and retries with backoff while it fails with a transient error, up to
// maxAttempts calls in all. Each retry gets a copy of r with the next run id, because the failed call may have written
// some rows under the previous id. It returns the buildRun and the error of the last call.
func (r *buildRun) retryTransient(ctx context.Context, operation func(*buildRun) error) (*buildRun, error) {
	backoff := wait.Backoff{
		Duration: cmp.Or(r.options.RetryDelay, defaultRetryDelay),
		Factor:   retryDelayFactor,
		Steps:    maxAttempts,
	}
	run := r
	for attempt := 1; ; attempt++ {
		err := operation(run)
		if !isTransient(err) || attempt == maxAttempts {
			return run, err
		}
		r.logger.Warn("retrying after a transient ClickHouse error", "attempt", attempt, "error", err)
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(backoff.Step()):
		}
		run = run.withNextID()
	}
}
