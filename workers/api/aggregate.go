package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/workers"
)

const (
	// maxConcurrentQueries is the number of aggregate requests and backtests that a Pod runs at a time. Others wait.
	maxConcurrentQueries = 4
	// aggregateTimeout limits an aggregate request, including that wait.
	aggregateTimeout = time.Minute
	// maxAggregateBodyBytes fits the longest expressions, even if JSON escapes each character as twelve bytes.
	maxAggregateBodyBytes = 1 << 20
)

// aggregateRequest is a request for statistics that identify no person. If the caller lacks rbac.ReadPeople, Rounded is
// true, and the response must round its counts down to tens, and omit the groups of fewer than ten people.
type aggregateRequest struct {
	*server
	*http.Request
	requestSnapshot
	wire.Precision
}

// aggregateFunc computes the JSON response of an aggregateRequest.
type aggregateFunc func(*aggregateRequest) (any, error)

// newAggregateHandler returns a handler that responds with the result of runAggregate.
func (s *server) newAggregateHandler(compute aggregateFunc) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		response, err := s.runAggregate(r, compute)
		if err != nil {
			return err
		}
		workers.WriteJSON(w, http.StatusOK, response)
		return nil
	}
}

// runAggregate waits for a query slot, and calls compute. The wait, compute and its ClickHouse queries are canceled
// after aggregateTimeout. It converts a timeout or a ClickHouse resource limit to an over-limit error.
func (s *server) runAggregate(r *http.Request, compute aggregateFunc) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), aggregateTimeout)
	defer cancel()
	response, err := s.runInQuerySlot(r.WithContext(ctx), compute)
	if err != nil && (errors.Is(ctx.Err(), context.DeadlineExceeded) || clickhouse.IsResourceLimitError(err)) {
		return nil, newOverLimitError(
			"this needs more than %v, or too much memory; ask for less, or commit it and let a build do the work",
			aggregateTimeout)
	}
	return response, err
}

// runInQuerySlot waits until fewer than maxConcurrentQueries queries are running, and then calls compute with the
// aggregateRequest for r. That request has Rounded set if the caller lacks rbac.ReadPeople, and its builds may be up to
// catalog.MaxStaleness old.
func (s *server) runInQuerySlot(r *http.Request, compute aggregateFunc) (any, error) {
	canReadPeople, err := s.authorizer.hasPermission(r, rbac.ReadPeople)
	if err != nil {
		return nil, err
	}
	if err := s.acquireQuerySlot(r.Context()); err != nil {
		return nil, err
	}
	defer s.releaseQuerySlot()
	snapshot, err := s.loadSnapshot(r.Context(), s.catalog.RecentIndex)
	if err != nil {
		return nil, err
	}
	return compute(&aggregateRequest{
		server:          s,
		Request:         r,
		requestSnapshot: snapshot,
		Precision:       wire.Precision{Rounded: !canReadPeople},
	})
}

// acquireQuerySlot waits until fewer than maxConcurrentQueries slots are in use, or ctx is done. If it returns nil, the
// caller must call releaseQuerySlot.
func (s *server) acquireQuerySlot(ctx context.Context) error {
	select {
	case s.querySlots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) releaseQuerySlot() { <-s.querySlots }

// decodeBody decodes the request's JSON body into destination, or returns a bad-request error.
func (r *aggregateRequest) decodeBody(destination any) error {
	if err := decodeJSONBody(nil, r.Request, maxAggregateBodyBytes, destination); err != nil {
		return newBadRequestError("%v", err)
	}
	return nil
}

// minVisibleCount returns the smallest size that a group must have for the response to mention it.
func (r *aggregateRequest) minVisibleCount() int64 {
	if r.Rounded {
		return catalog.MinGroupSize
	}
	return 1
}
