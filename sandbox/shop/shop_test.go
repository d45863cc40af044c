package shop_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/sandbox/shop"
	"footfall.dev/footfall/test/assert"
)

const day = 24 * time.Hour

var historyEnd = time.Date(2025, 3, 14, 9, 30, 0, 0, time.UTC)

// generateHistory returns the CSV file of the shop's events that ends at historyEnd.
func generateHistory(t *testing.T) []byte {
	t.Helper()
	var out bytes.Buffer
	assert.NoError(t, shop.WriteHistory(&out, historyEnd))
	return out.Bytes()
}

func TestWriteHistory_IsDeterministic(t *testing.T) {
	first := generateHistory(t)
	second := generateHistory(t)
	if !bytes.Equal(first, second) {
		t.Error("two histories with the same end differ")
	}
}

func TestWriteHistory_IsImportableAndHasEachCustomerType(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.csv")
	assert.NoError(t, os.WriteFile(path, generateHistory(t), 0o600))
	options := fileimport.EventFileOptions{UserIDColumn: "user_id", TimeColumn: "time", EventColumn: "event"}
	file, err := fileimport.OpenEventFile(path, options, nil)
	assert.NoError(t, err)

	rowCount := 0
	previousTime := historyEnd.Add(-120 * day)
	spendByUser := map[string]float64{}
	lastTimeByUser := map[string]time.Time{}
	err = file.ForEachRow(func(row fileimport.EventRow) error {
		if row.Time.Before(previousTime) || !row.Time.Before(historyEnd) {
			t.Fatalf("a row at %v follows one at %v, in a history that ends at %v", row.Time, previousTime, historyEnd)
		}
		rowCount++
		previousTime = row.Time
		lastTimeByUser[row.UserID] = row.Time
		var line struct{ Price, Quantity float64 }
		err := json.Unmarshal(row.Properties, &line)
		spendByUser[row.UserID] += line.Price * line.Quantity
		return err
	})
	assert.NoError(t, err)
	assert.NoError(t, file.Close())
	assert.DeepEqual(t, "skipped rows", file.SkipCounts(), map[string]int{})
	assert.Equal(t, "customers", len(spendByUser), 3000)
	assert.AtLeast(t, "rows", rowCount, 90_000)
	assert.AtMost(t, "rows", rowCount, 110_000)

	countByType := map[string]int{}
	for userID, spend := range spendByUser {
		switch {
		case spend == 0:
			countByType["non-buyers"]++
		case spend <= 2000:
			countByType["occasional buyers"]++
		case historyEnd.Sub(lastTimeByUser[userID]) > 30*day:
			countByType["lapsed big spenders"]++
		default:
			countByType["big spenders"]++
		}
	}
	for _, customerType := range []string{"non-buyers", "occasional buyers", "big spenders", "lapsed big spenders"} {
		assert.AtLeast(t, customerType, countByType[customerType], 50)
	}
}
