package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"footfall.dev/footfall/internal/base/stage"
)

// storeErrors reports the ClickHouse errors of the process's concurrent loops as the result of stage.Dispatch. The
// stage has an error for as long as any loop has one. It is safe for concurrent use.
type storeErrors struct {
	mu sync.Mutex
	// errByLoop holds the error of each loop whose last iteration failed.
	errByLoop map[string]error
}

// recordResult records the result of one iteration of the named loop, and logs and counts an error. A loop that ends
// must record nil.
func (s *storeErrors) recordResult(loop string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.errByLoop, loop)
	} else {
		slog.Warn("a ClickHouse operation failed", "loop", loop, "error", err)
		storeFailureCounter.Inc()
		s.errByLoop[loop] = err
	}
	if len(s.errByLoop) == 0 {
		stage.RecordResult(stage.Dispatch, nil)
		return
	}
	firstLoop := slices.Min(slices.Collect(maps.Keys(s.errByLoop)))
	stage.RecordResult(stage.Dispatch, s.errByLoop[firstLoop])
}
