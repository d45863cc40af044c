package window

import (
	"context"
	"time"
)

// clockSyncTimeout bounds reading ClickHouse's clock.
const clockSyncTimeout = 10 * time.Second

// serverClock estimates ClickHouse's current time from one reading and the local monotonic clock.
type serverClock struct {
	// serverTime is what ClickHouse's clock showed at localTime.
	serverTime time.Time
	localTime  time.Time
}

// SyncClock reads ClickHouse's clock into s.clock. It implements kafka.Sink.
func (s *sink) SyncClock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, clockSyncTimeout)
	defer cancel()
	serverTime, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	s.clock = serverClock{serverTime: serverTime, localTime: time.Now()}
	return nil
}

// Now estimates ClickHouse's current time from the last SyncClock, without a query. It implements kafka.Sink.
func (s *sink) Now() time.Time { return s.clock.serverTime.Add(time.Since(s.clock.localTime)) }
