package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const (
	maxConcurrentTails = 32
	// maxTailSince is the maximum of the query parameter since.
	maxTailSince = 24 * time.Hour
	// tailPollInterval is the pause between two polls of one tail.
	tailPollInterval = time.Second
	// tailPollTimeout limits one poll, including its writes. So a caller who stops reading delays neither the Pod's
	// shutdown nor the next check of their permission.
	tailPollTimeout = 15 * time.Second
	// tailLagThreshold is the age of the stored watermark (the time up to which all rows are stored) at which the
	// caller gets a wire.TailNotice.
	tailLagThreshold = 30 * time.Second
)

// tailStream is the state of one tail: a response that streams new events as they are stored. Each poll covers the rows
// stored between the previous watermark and the current one, so no row is repeated.
type tailStream struct {
	*server
	filter tailFilter
	// sentUntil is the stored watermark up to which all rows have been sent.
	sentUntil time.Time
	// isLagging is true if the watermark was older than tailLagThreshold at the last poll.
	isLagging bool
	encoder   *json.Encoder
}

// handleTail streams events and refusals (rejected events) as they are stored, as JSON Lines of wire.TailLine. If a
// poll fails after it has started, handleTail logs the error and aborts the connection.
func (s *server) handleTail(w http.ResponseWriter, r *http.Request) error {
	activeCount := s.activeTails.Add(1)
	defer s.activeTails.Add(-1)
	if activeCount > maxConcurrentTails {
		return newHTTPError(http.StatusTooManyRequests, "too_many_tails",
			"this Pod serves %d tails already", maxConcurrentTails)
	}
	filter, err := parseTailFilter(r.URL.Query(), s.currentConfig.Load())
	if err != nil {
		return err
	}
	start, err := s.parseTailStart(r)
	if err != nil {
		return err
	}

	w.Header().Set("Content-Type", contentTypeJSONLines)
	buffered := bufio.NewWriterSize(w, streamBufferBytes)
	controller := http.NewResponseController(w)
	stream := &tailStream{server: s, filter: filter, sentUntil: start, encoder: json.NewEncoder(buffered)}
	for {
		var ended bool
		err := controller.SetWriteDeadline(time.Now().Add(tailPollTimeout))
		if err == nil {
			ended, err = stream.sendNewRows(r)
		}
		err = errors.Join(err, buffered.Flush(), controller.Flush())
		if err != nil {
			if r.Context().Err() == nil {
				slog.Warn("aborting a tail", "error", err)
			}
			// The stream cannot be resumed from the middle of a poll, so it must not end normally.
			panic(http.ErrAbortHandler)
		}
		if ended {
			return nil
		}
		select {
		case <-r.Context().Done():
			return nil
		case <-s.draining:
			// The next poll sends the end line.
		case <-time.After(tailPollInterval):
		}
	}
}

// parseTailStart returns the watermark after which a tail starts: the query parameter after, in Unix microseconds, or
// else the current time minus the parameter since.
func (s *server) parseTailStart(r *http.Request) (time.Time, error) {
	query := r.URL.Query()
	var since time.Duration
	if value := query.Get("since"); value != "" && value != "0" && value != "0s" {
		span, err := timespan.Parse(value)
		if err != nil || span.Duration() > maxTailSince {
			return time.Time{}, newBadRequestError("since must be a length of time of up to 24h, such as 90s or 5m")
		}
		since = span.Duration()
	}
	// Watermarks come from ClickHouse's clock, so the start must too.
	now, err := s.db.Now(r.Context())
	if err != nil {
		return time.Time{}, err
	}
	if !query.Has("after") {
		return now.Add(-since), nil
	}
	afterMicros, err := strconv.ParseInt(query.Get("after"), 10, 64)
	after := time.UnixMicro(afterMicros)
	if err != nil || now.Sub(after) > 2*maxTailSince {
		return time.Time{}, newBadRequestError("after must come from the end of a recent tail")
	}
	return after, nil
}

// sendNewRows is one poll: it sends the rows that were stored after t.sentUntil, and advances t.sentUntil. If there are
// more than maxRowsPerPoll, it sends a wire.TailGap in place of the oldest. It sends a wire.TailNotice when the
// watermark starts to lag. If preparePoll fails, it sends a wire.TailEnd with that error and a position to resume from,
// and returns true.
func (t *tailStream) sendNewRows(r *http.Request) (ended bool, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), tailPollTimeout)
	defer cancel()
	storedWatermark, rowCount, err := t.preparePoll(r.WithContext(ctx))
	if err != nil {
		after := strconv.FormatInt(t.sentUntil.UnixMicro(), 10)
		return true, t.writeLine(wire.TailLine{Kind: wire.TailEnd, Detail: err.Error(), After: after})
	}
	if rowCount > maxRowsPerPoll {
		if err := t.writeLine(wire.TailLine{Kind: wire.TailGap, Skipped: rowCount - maxRowsPerPoll}); err != nil {
			return false, err
		}
	}
	if rowCount > 0 {
		if err := t.filter.forEachNewestRow(ctx, t.db, t.sentUntil, storedWatermark, t.writeLine); err != nil {
			return false, err
		}
	}
	t.sentUntil = storedWatermark

	wasLagging := t.isLagging
	t.isLagging = time.Since(storedWatermark) > tailLagThreshold
	if t.isLagging && !wasLagging {
		const detail = "the window worker is not storing events; `kubectl get project` says why"
		return false, t.writeLine(wire.TailLine{Kind: wire.TailNotice, Detail: detail})
	}
	return false, nil
}

// preparePoll returns an error if the Pod is shutting down or the caller has lost their permission. Otherwise it
// returns the watermark to read up to, which is at least t.sentUntil, and the number of new rows. It also refreshes
// t.filter.eventDefinitions if the watermark has advanced.
func (t *tailStream) preparePoll(r *http.Request) (storedWatermark time.Time, rowCount uint64, err error) {
	select {
	case <-t.draining:
		return time.Time{}, 0, errors.New("the api Pod is stopping")
	default:
	}
	if err := t.authorizer.checkPermission(r, rbac.ReadPeople); err != nil {
		return time.Time{}, 0, err
	}
	storedWatermark, err = t.topic.GetStoredWatermark(r.Context())
	if err != nil {
		return time.Time{}, 0, err
	}
	if !storedWatermark.After(t.sentUntil) {
		return t.sentUntil, 0, nil
	}
	t.filter.eventDefinitions = plan.CompileEventDefinitions(t.currentConfig.Load())
	rowCount, err = t.filter.countRows(r.Context(), t.db, t.sentUntil, storedWatermark)
	return storedWatermark, rowCount, err
}

func (t *tailStream) writeLine(line wire.TailLine) error { return t.encoder.Encode(line) }
