package api

import (
	"context"
	"net/http"
	"time"

	"footfall.dev/footfall/internal/identity/watermark"
)

// briefWatermarkTimeout is how long an ad-hoc query waits for accepted events before it runs without them.
const briefWatermarkTimeout = 5 * time.Second

// waitForWatermark waits until every event that Kafka has accepted so far is stored, and its identity links are
// resolved. It returns the stored watermark at that point: a commit timestamp at or before which no more rows will be
// inserted.
func (s *server) waitForWatermark(ctx context.Context) (time.Time, error) {
	return watermark.Wait(ctx, s.topic, s.db)
}

// waitBrieflyForWatermark is waitForWatermark with briefWatermarkTimeout. If the wait fails, it returns the current
// stored watermark instead, so that queries keep working while the window worker, which stores events, is behind.
func (s *server) waitBrieflyForWatermark(ctx context.Context) (time.Time, error) {
	waitCtx, cancel := context.WithTimeout(ctx, briefWatermarkTimeout)
	defer cancel()
	if storedWatermark, err := s.waitForWatermark(waitCtx); err == nil {
		return storedWatermark, nil
	}
	return s.topic.GetStoredWatermark(ctx)
}

// waitForWatermarkUnlessSuspended is waitForWatermark, but returns status 409 if the Project is suspended. The window
// worker is then stopped, so the wait would not end.
func (s *server) waitForWatermarkUnlessSuspended(ctx context.Context) error {
	for _, entry := range s.currentConfig.Load().Projects {
		if entry.Spec.Suspend {
			return newHTTPError(http.StatusConflict, "suspended",
				"the Project is suspended, so events wait in Kafka; resume it first")
		}
	}
	_, err := s.waitForWatermark(ctx)
	return err
}
