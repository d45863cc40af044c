//go:build slow

package fileimport_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
)

const (
	onlineRetailPath     = "data/online-retail.csv.gz"
	onlineRetailRowCount = 541_909
)

var onlineRetailOptions = fileimport.EventFileOptions{
	UserIDColumn: "CustomerID",
	TimeColumn:   "InvoiceDate",
	EventName:    "Order Line",
}

// TestEventFile_OnlineRetail reads the Online Retail dataset, and checks its known counts and total spend.
func TestEventFile_OnlineRetail(t *testing.T) {
	var totalSpend decimal.Decimal
	messageIDs := map[string]bool{}
	userIDs := map[string]bool{}
	path := shared.RequirePath(t, onlineRetailPath)
	file := readEventFile(t, path, onlineRetailOptions, func(row fileimport.EventRow) {
		messageIDs[row.MessageID] = true
		userIDs[row.UserID] = true
		var line struct {
			// Decoding fails unless these codes are strings, although most consist of digits only.
			InvoiceNo, StockCode string
			Quantity             int64
			UnitPrice            decimal.Decimal
		}
		if err := json.Unmarshal(row.Properties, &line); err != nil {
			t.Fatalf("decoding %s: %v", row.Properties, err)
		}
		if line.Quantity > 0 && line.UnitPrice.IsPositive() {
			totalSpend = totalSpend.Add(line.UnitPrice.Mul(decimal.NewFromInt(line.Quantity)))
		}
	})
	assert.Equal(t, "events", len(messageIDs), 406_829)
	assert.Equal(t, "users", len(userIDs), 4372)
	assert.Equal(t, "total spend", totalSpend.String(), "8911407.904")
	assert.DeepEqual(t, "skip counts", file.SkipCounts(), map[string]int{"no user id": 135_080})
}

// TestEventFile_Taobao reads a sample of the Taobao dataset, which has no header, and checks its known counts.
func TestEventFile_Taobao(t *testing.T) {
	options := parseOptions(t, "--columns=user,item,category,behaviour,time", "--event=behaviour", "--event-name=")
	eventCount := 0
	userIDs := map[string]bool{}
	firstDayUserIDs := map[string]bool{}
	file := readEventFile(t, shared.RequirePath(t, "data/taobao.csv.gz"), options, func(row fileimport.EventRow) {
		eventCount++
		userIDs[row.UserID] = true
		if row.Time.In(options.TimeZone).Format(time.DateOnly) == "2017-11-25" {
			firstDayUserIDs[row.UserID] = true
		}
	})
	assert.Equal(t, "events", eventCount, 84_475)
	assert.Equal(t, "users", len(userIDs), 815)
	assert.Equal(t, "users on the first day", len(firstDayUserIDs), 576)
	assert.DeepEqual(t, "skip counts", file.SkipCounts(), map[string]int{"wrong number of fields": 1})
}

func BenchmarkEventFile_BothPasses(b *testing.B) {
	path := shared.RequirePath(b, onlineRetailPath)
	for b.Loop() {
		readEventFile(b, path, onlineRetailOptions, ignoreRow)
	}
	b.ReportMetric(onlineRetailRowCount*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
