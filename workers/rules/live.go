package rules

import (
	"context"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/identity/watermark"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/realtime/stream"
)

// liveInterval is the minimum time between the starts of two live updates, while there is no backlog. A live tag or
// segment is one that is updated between builds.
const liveInterval = time.Second

// runLive maintains live tags and segments and fires triggers, until ctx is done or an error occurs. Only the worker
// whose shard has partition 0 does so; in any other, runLive just waits for ctx. The work is not divided among workers,
// because a login can merge any two people, and because ClickHouse does most of it.
func (w *worker) runLive(ctx context.Context, shard stream.Shard) error {
	if !slices.Contains(shard.Partitions, 0) {
		<-ctx.Done()
		return nil
	}
	defer liveWatermarkGauge.Set(0)
	defer liveBacklogGauge.Set(0)
	maintainer, err := live.NewMaintainer(ctx, w.loader.Reader, w.loader.Zone, w.deletionLog)
	if err != nil {
		return err
	}
	for {
		nextUpdate := time.After(liveInterval)
		needsMaintenance := w.config.Load().NeedsLiveMaintenance()
		if needsMaintenance {
			if err := w.updateLive(ctx, maintainer); err != nil {
				return err
			}
		}
		stage.RecordResult(stage.Live, nil)
		if needsMaintenance && maintainer.BacklogSize() > 0 {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-nextUpdate:
		}
	}
}

// updateLive advances maintainer to the current time, and updates the live gauges. Like a build, it first waits until
// the events that were accepted before that time are stored, and their people are resolved.
func (w *worker) updateLive(ctx context.Context, maintainer *live.Maintainer) error {
	now := time.Now()
	storedWatermark, err := watermark.Wait(ctx, w.topic, w.db)
	if err != nil {
		return err
	}
	position := live.Position{Now: now, StoredWatermark: storedWatermark}
	if err := maintainer.Advance(ctx, w.config.Load(), position); err != nil {
		return err
	}
	liveWatermarkGauge.Set(float64(now.Unix()))
	liveBacklogGauge.Set(float64(maintainer.BacklogSize()))
	return nil
}
