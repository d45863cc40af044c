package api

import (
	"context"
	"errors"
	"fmt"

	"footfall.dev/footfall/internal/deletion/deletionlog"
)

// loadDeletionLog returns the current deletion log: the erasures, import undos and expiries that new data must be
// checked against. All requests share one cache, so while the log is unchanged a call costs one count query.
func (s *server) loadDeletionLog(ctx context.Context) (*deletionlog.Cache, error) {
	if _, err := s.deletionLog.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("refreshing the deletion log: %w", err)
	}
	return s.deletionLog, nil
}

// checkStores is the readiness check. It refreshes the deletion log, which reads ClickHouse and the Kafka topic of
// removals. A restored database is no error here, so that clients reach the Pod and get the reason for their 503.
func (s *server) checkStores(ctx context.Context) error {
	if _, err := s.deletionLog.Refresh(ctx); !errors.Is(err, deletionlog.ErrRestored) {
		return err
	}
	return nil
}
