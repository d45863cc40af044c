package isolate

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// healthCheckTimeout is the latency of a trivial query above which ClickHouse counts as frozen or overloaded.
	healthCheckTimeout = 2 * time.Second
	// healthCheckInterval is the delay between the checks of startHealthMonitor.
	healthCheckInterval = 250 * time.Millisecond
)

// checkHealth returns an error unless every shard answers a trivial query within healthCheckTimeout.
func checkHealth(ctx context.Context, db *clickhouse.DB) error {
	ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
	defer cancel()
	// The driver ignores ctx while it opens a connection.
	result := make(chan error, 1)
	go func() {
		var rowCount uint64
		result <- db.NewQuery().ScanRow(ctx, "SELECT count() FROM refusals", &rowCount)
	}()
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("checking the health of ClickHouse: %w", err)
	}
	return nil
}

// startHealthMonitor calls checkHealth every healthCheckInterval. The function that it returns stops the monitor after
// one last check, and returns the error of the first check that failed.
func startHealthMonitor(ctx context.Context, db *clickhouse.DB) (stop func() error) {
	stopped := make(chan struct{})
	result := make(chan error, 1)
	go func() {
		for {
			select {
			case <-stopped:
				result <- checkHealth(ctx, db)
				return
			case <-time.After(healthCheckInterval):
			}
			if err := checkHealth(ctx, db); err != nil {
				result <- err
				return
			}
		}
	}()
	return func() error {
		close(stopped)
		return <-result
	}
}
