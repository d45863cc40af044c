//go:build slow

package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// workload describes a Project that is large in one dimension. BenchmarkEndpoints runs once for each.
type workload struct {
	name                              string
	eventCount, personCount, skuCount int
	// extraProperties is the number of properties added to each event. extraTags and extraRules are the numbers of
	// objects added to the Project's standard ones.
	extraProperties, extraTags, extraRules int
}

var workloads = []workload{
	{name: "small", eventCount: 10_000, personCount: 500, skuCount: 1000},
	{name: "typical", eventCount: 1_000_000, personCount: 50_000, skuCount: 1000},
	{name: "tenfold", eventCount: 10_000_000, personCount: 500_000, skuCount: 1000},
	{name: "distinct", eventCount: 1_000_000, personCount: 50_000, skuCount: 1 << 40},
	{name: "properties", eventCount: 100_000, personCount: 5000, skuCount: 1000, extraProperties: 194},
	{name: "person", eventCount: 1_000_000, personCount: 1, skuCount: 1000},
	{name: "objects", eventCount: 100_000, personCount: 5000, skuCount: 1000, extraTags: 500, extraRules: 200},
}

// historyDuration is how far back a workload's events go.
const historyDuration = 28 * 24 * time.Hour

// writeHistoryCSV writes the workload's events to a file for `footfall import`, and returns its path.
func (w workload) writeHistoryCSV(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "history.csv")
	file, err := os.Create(path)
	assert.NoError(b, err)
	writer := bufio.NewWriter(file)
	fmt.Fprint(writer, "user,time,event,sku,category,brand,price,quantity,order")
	for i := range w.extraProperties {
		fmt.Fprint(writer, ",p", i)
	}
	random := rand.New(rand.NewPCG(1, 1))
	rowCount := applyScale(w.eventCount)
	start := time.Now().UTC().Add(-historyDuration)
	eventNames := append(slices.Repeat([]string{"Product Viewed"}, 7), "Searched", "Product Added", "Order Line")
	for row := range rowCount {
		sku := random.IntN(w.skuCount)
		user := 1 + random.IntN(applyScale(w.personCount))
		timestamp := start.Add(historyDuration / time.Duration(rowCount) * time.Duration(row))
		fmt.Fprintf(writer, "\nu%d,%s,%s,S%d,c%d,b%d,%d.99,%d,o%d", user, timestamp.Format(time.RFC3339),
			eventNames[random.IntN(len(eventNames))], sku, sku%10, sku%200, sku%300, 1+row%3, row/5)
		for range w.extraProperties {
			fmt.Fprint(writer, ",v", random.IntN(100))
		}
	}
	assert.NoError(b, writer.Flush())
	assert.NoError(b, file.Close())
	return path
}

// generateRuleTestEvents returns JSON Lines for `footfall rule test`. It has a tenth as many events as the history,
// because the rule reads only about that share of it.
func (w workload) generateRuleTestEvents() string {
	const format = `{"type":"track","userId":"u%d","event":%q,"timestamp":%q,` +
		`"properties":{"sku":"S%d","price":%d}}` + "\n"
	var lines strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	start := time.Now().UTC().Add(-historyDuration)
	for row := range applyScale(w.eventCount / 10) {
		fmt.Fprintf(&lines, format, 1+random.IntN(applyScale(w.personCount)),
			[]string{"Product Added", "Order Line"}[row%2],
			start.Add(time.Duration(row)*time.Second).Format(time.RFC3339), random.IntN(w.skuCount), random.IntN(300))
	}
	return lines.String()
}

// generateUserIDList returns every user id of the workload, one on each line.
func (w workload) generateUserIDList() string {
	var lines strings.Builder
	for i := range applyScale(w.personCount) {
		fmt.Fprintf(&lines, "u%d\n", i+1)
	}
	return lines.String()
}

// formatCartRule returns a rule that matches an abandoned cart whose price is above minPrice.
func formatCartRule(name string, minPrice int) string {
	return stack.FormatManifest("CEPRule", name, fmt.Sprintf(`within: 1h
steps:
  - {name: cart, event: Product Added, where: properties.price > %d}
  - {name: order, follows: NotFollowedBy, event: Order Line, where: properties.sku == cart.properties.sku}
outputs: [{destination: crm}]`, minPrice))
}

// formatManifests returns the workload's objects as one YAML stream.
func (w workload) formatManifests() string {
	manifests := append([]string{
		formatAggregateTag("top-sku", "function: MostFrequent, of: properties.sku"),
		formatAggregateTag("skus", "function: CountDistinct, of: properties.sku"),
		stack.FormatManifest("TagDefinition", "testers", "upload: {}"),
		formatSegment("buyers", "did('Order Line')"),
		stack.FormatManifest("Insight", "checkout", "range: {last: 30d}\ntrend: {}"),
		formatDryRunDestination("crm", "haltAbove: 10000000"),
		formatDryRunDestination("halting", "haltAbove: 1\nexpireAfter: 1s"),
		formatSegment("everyone", "true"),
		formatCartRule("cart", 100),
	}, typicalDefinitions...)
	for i := range w.extraTags {
		fields := fmt.Sprintf(`%s, where: "properties.price > %d"`, revenueAggregate, i)
		manifests = append(manifests, formatAggregateTag(fmt.Sprint("brand-", i), fields))
	}
	for i := range w.extraRules {
		manifests = append(manifests, formatCartRule(fmt.Sprint("cart-", i), i))
	}
	return strings.Join(manifests, "\n---\n")
}
