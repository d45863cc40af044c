//go:build integration

package window

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/clickhousetest"
)

// A promoted field has its value in the events that were stored before the promotion, by a sink that does not know of it
// yet, and by one that does. SELECT * returns the same columns throughout.
func TestSink_FillsPromotedFields(t *testing.T) {
	f := newFixture(t)
	storeOrders := func(prefix, price string) {
		var records []string
		for i := range 10 {
			records = append(records, encodeEvent(fmt.Sprint(prefix, i), 0, func(e *event.Event) {
				e.Sender = fmt.Sprint("user:", i)
				e.Properties = `{"price":` + price + `}`
				e.Context = `{"os":{"name":"` + prefix + `"}}`
			}))
		}
		f.storeRecords(records...)
	}
	storeOrders("before", "18446744073709551616.5")
	clickhousetest.PromoteFields(t, f.db, f.sink.Now())
	storeOrders("unaware", `"7.50"`)
	f.restartSink()
	storeOrders("aware", "[1,2.0]")
	storeOrders("exact", "-18446744073709551616.0000000015")

	price := expr.Field{Variable: "properties", Path: []string{"price"}}
	osName := expr.Field{Variable: "context", Path: []string{"os", "name"}}
	f.assertRows(fmt.Sprintf("SELECT %s, %s, ifNull(toString(%s), 'NULL'), count() FROM events GROUP BY ALL ORDER BY 1",
		osName.ColumnName(), price.ColumnName(), price.NumberColumnName()),
		"=aware [1,2] NULL 10",
		"=before =18446744073709551616.5 18446744073709551616.5 10",
		"=exact =-18446744073709551616.0000000015 -18446744073709551616.000000002 10",
		"=unaware =7.50 7.5 10")
	f.assertRows("SELECT countIf(position(formatRow('JSONEachRow', *), 'field_') > 0) FROM events", "0")
}
