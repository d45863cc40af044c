package live

import (
	"context"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Heartbeat summarizes the saved checkpoints, for the operator to tell whether the updates of tags and segments between
// builds make progress.
type Heartbeat struct {
	// SavedAt is the time of the latest checkpoint. It also advances during a backlog, and while no value changes.
	SavedAt time.Time
	// CaughtUpAt is the time as of which every person has been evaluated for all of the given builds.
	CaughtUpAt time.Time
}

// ReadHeartbeat returns the Heartbeat of the tags and segments whose last successful builds are builds.
func ReadHeartbeat(ctx context.Context, db *clickhouse.DB, builds []buildstore.Result) (Heartbeat, error) {
	checkpoints, err := readCheckpoints(ctx, db)
	if err != nil {
		return Heartbeat{}, err
	}
	var heartbeat Heartbeat
	for i, build := range builds {
		checkpoint := checkpoints[build.Ref]
		heartbeat.SavedAt = timespan.Later(heartbeat.SavedAt, time.UnixMicro(checkpoint.firedUntilMicros))
		caughtUpAt := timespan.Later(checkpoint.Now, build.BuiltAt)
		if i == 0 || caughtUpAt.Before(heartbeat.CaughtUpAt) {
			heartbeat.CaughtUpAt = caughtUpAt
		}
	}
	return heartbeat, nil
}
