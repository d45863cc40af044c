//go:build integration

package isolate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

var testItems = []string{"a", "b", "expensive", "c", "d"}

// newRunner returns a Runner whose Process calls fail if its items include "expensive", and otherwise appends them to
// the returned slice.
func newRunner(db *clickhouse.DB, name stage.Name, fail func(context.Context) error) (Runner[string], *[]string) {
	var processed []string
	return Runner[string]{
		DB:       db,
		Stage:    name,
		Timeout:  time.Minute,
		Describe: func(item string) Subject { return Subject{Sender: "user:" + item} },
		Process: func(ctx context.Context, items []string) error {
			if slices.Contains(items, "expensive") {
				return fail(ctx)
			}
			processed = append(processed, items...)
			return nil
		},
	}, &processed
}

// readRecords returns the sender and the detail of each item that the stage name has set aside.
func readRecords(t *testing.T, db *clickhouse.DB, name stage.Name) []string {
	t.Helper()
	q := db.NewQuery()
	records, err := clickhouse.ScanColumn[string](t.Context(), q, "SELECT concat(sender, ' ', detail) FROM refusals"+
		" WHERE reason = 'set_aside' AND startsWith(detail, "+q.Bind("stage "+string(name)+":")+")")
	assert.NoError(t, err)
	return records
}

func returnError(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

// Run sets aside (skips and records) only an item that exceeds a limit of its own twice, and processes the others. A
// failure of the server sets nothing aside.
func TestRunner_Run(t *testing.T) {
	db := clickhousetest.Open(t, time.UTC)
	exceedQueryMemory := func(ctx context.Context) error {
		return db.WithMaxQueryMemory(8<<20).NewQuery().Exec(ctx, "SELECT groupArray(number) FROM numbers(10000000)")
	}

	for name, test := range map[stage.Name]struct {
		fail          func(context.Context) error
		expectedCause string
	}{
		"memory":  {exceedQueryMemory, "a statement exceeded its memory limit in ClickHouse"},
		"timeout": {returnError(context.DeadlineExceeded), "processing exceeded the timeout of 1m0s"},
		"size":    {returnError(fmt.Errorf("9 rows: %w", ErrTooLarge)), "9 rows: too large"},
	} {
		t.Run("sets aside for "+string(name), func(t *testing.T) {
			for range 2 {
				runner, processed := newRunner(db, name, test.fail)
				result, err := runner.Run(t.Context(), testItems)
				assert.NoError(t, err)
				assert.DeepEqual(t, "result", result, Result[string]{DoneCount: 5, SetAside: []string{"expensive"}})
				assert.DeepEqual(t, "processed items", *processed, []string{"a", "b", "c", "d"})
			}
			expected := fmt.Sprintf("user:expensive stage %s: %s", name, test.expectedCause)
			assert.DeepEqual(t, "records", readRecords(t, db, name), []string{expected})
		})
	}

	serverMemoryErr := &driver.Exception{Code: 241, Message: "(total) memory limit exceeded: would use 4.01 GiB"}
	for name, test := range map[stage.Name]struct {
		fail              func(context.Context) error
		checkBaseline     func(context.Context) error
		expectedDoneCount int
	}{
		"server memory": {fail: returnError(serverMemoryErr), expectedDoneCount: 2},
		"full disk":     {fail: returnError(&driver.Exception{Code: 243, Message: "Cannot reserve 1.00 MiB"})},
		"baseline":      {fail: exceedQueryMemory, checkBaseline: exceedQueryMemory, expectedDoneCount: 2},
	} {
		t.Run("sets nothing aside for "+string(name), func(t *testing.T) {
			runner, _ := newRunner(db, name, test.fail)
			runner.CheckBaseline = test.checkBaseline
			result, err := runner.Run(t.Context(), testItems)
			assert.Equal(t, "has an error", err != nil, true)
			assert.DeepEqual(t, "result", result, Result[string]{DoneCount: test.expectedDoneCount})
			assert.Equal(t, "record count", len(readRecords(t, db, name)), 0)
		})
	}

	t.Run("retries an item after a transient timeout", func(t *testing.T) {
		nextErr := context.DeadlineExceeded
		runner, _ := newRunner(db, "transient", func(context.Context) error {
			err := nextErr
			nextErr = nil
			return err
		})
		result, err := runner.Run(t.Context(), []string{"expensive"})
		assert.NoError(t, err)
		assert.DeepEqual(t, "result", result, Result[string]{DoneCount: 1})
	})
}

// If the server does not respond, Run returns the timeout without dividing the items or skipping any.
func TestRunner_FrozenServer(t *testing.T) {
	t.Parallel()
	// The kernel accepts connections for this listener, and nothing responds.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer func() { _ = listener.Close() }()
	db, err := clickhouse.Open(clickhouse.Config{Addresses: []string{listener.Addr().String()}})
	assert.NoError(t, err)
	defer db.Close()

	callCount := 0
	runner, _ := newRunner(db, stage.Sink, func(ctx context.Context) error {
		callCount++
		<-ctx.Done()
		return ctx.Err()
	})
	runner.Timeout = time.Millisecond
	result, err := runner.Run(t.Context(), testItems)
	assert.Equal(t, "is a timeout", errors.Is(err, context.DeadlineExceeded), true)
	assert.DeepEqual(t, "result", result, Result[string]{})
	assert.Equal(t, "calls of Process", callCount, 1)
}
