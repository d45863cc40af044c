//go:build integration

package clickhouse_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

func TestInsertRows_ManyBlocksAreAtomic(t *testing.T) {
	t.Parallel()
	// The row count exceeds the server's default max_insert_block_size, above which it would write a second part.
	const rowCount, blockRowCount = 1_200_000, 2048
	db := clickhousetest.Open(t, time.UTC)
	ids := make([]string, rowCount)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	// insert stores token as each row's reason. It cancels the insert at the block that ends with cancelAtID.
	insert := func(token, cancelAtID string) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		return clickhouse.InsertRows(ctx, db, "refusals", token, ids, func(block []string) []clickhouse.Column {
			if len(block) > 0 && block[len(block)-1] == cancelAtID {
				cancel()
			}
			return []clickhouse.Column{
				{Name: "message_id", Values: block},
				clickhouse.NewColumn("reason", block, func(*string) string { return token }),
			}
		})
	}

	lastFullBlockStart := rowCount - rowCount%blockRowCount - blockRowCount
	if err := insert("canceled", ids[lastFullBlockStart-1]); !errors.Is(err, context.Canceled) {
		t.Errorf("expected context.Canceled, got %v", err)
	}
	assert.NoError(t, insert("complete", ""))
	assert.NoError(t, insert("complete", ""))

	var reasons []string
	var storedCount, partCount uint64
	const sql = "SELECT groupUniqArray(reason), count(), uniqExact(_part) FROM refusals"
	assert.NoError(t, db.NewQuery().ScanRow(t.Context(), sql, &reasons, &storedCount, &partCount))
	assert.DeepEqual(t, "stored inserts", reasons, []string{"complete"})
	assert.Equal(t, "rows", storedCount, rowCount)
	assert.Equal(t, "parts", partCount, 1)
}
