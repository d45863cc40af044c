//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

// The JSON of a generated shop event, as format strings of ClickHouse. One event in twenty also has a nested list, and
// one in 200 has the property coupon and the context field campaign.name.
const (
	shopPropertiesFormat = `{{"sku":"S{0}","name":"Item number {0}","category":"c{1}","brand":"b{2}","price":{3},` +
		`"quantity":{4},"currency":"EUR",{5}"order":"o{6}"}}`
	shopContextFormat = `{{"page":{{"path":"/item/{0}","url":"https://shop.example/item/{0}","title":"Item {0}"}},` +
		`"locale":"en-GB","userAgent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) ` +
		`Chrome/{1}.0.0.0 Safari/537.36","library":{{"name":"footfall.js","version":"1.0.0"}},{2}` +
		`"browser":{{"name":"Chrome","version":"{1}"}},"os":{{"name":"{3}"}},"device":{{"type":"desktop"}}}}`
)

// shopFieldsSQL maps a placeholder for each field to the plain SQL that extracts it from an event. Without its dollar
// sign, the placeholder is the field's column in the typed copy.
var shopFieldsSQL = map[string]string{
	"$sku":      "JSONExtractString(properties, 'sku')",
	"$category": "JSONExtractString(properties, 'category')",
	"$brand":    "JSONExtractString(properties, 'brand')",
	"$price":    "JSONExtractFloat(properties, 'price')",
	"$coupon":   "JSONExtractString(properties, 'coupon')",
	"$campaign": "JSONExtractString(context, 'campaign', 'name')",
	"$os":       "JSONExtractString(context, 'os', 'name')",
}

// propertyCase is a question about a property: a request to the api, and the same question in SQL.
type propertyCase struct {
	title, path, request string
	// sql has $events for its table, and the keys of shopFieldsSQL for fields. $person is the person in plain SQL, and the
	// sender in the typed copy, which has no identities.
	sql string
	// totalSQL selects, in the same form, the number that getTotal returns for the api's response.
	totalSQL string
	getTotal func(b *testing.B, response string) string
}

// newTrendCase returns the case of a daily trend over all events. trend is the JSON members of its spec. measureSQL is
// its measure, and keySQL its breakdown.
func newTrendCase(title, trend, measureSQL, keySQL, filterSQL string) propertyCase {
	return propertyCase{
		title:   title,
		path:    "/v1/query",
		request: `{"range":{"last":"30d"},"trend":{` + trend + `}}`,
		sql: fmt.Sprintf("SELECT toDate(timestamp) AS day, %s AS key, %s FROM $events WHERE %s GROUP BY day, key",
			keySQL, measureSQL, filterSQL),
		// The first series is that of the top value.
		totalSQL: fmt.Sprintf("SELECT round(%s, 2) AS total FROM $events WHERE %s AND %s != '' GROUP BY %[3]s "+
			"ORDER BY total DESC LIMIT 1", measureSQL, filterSQL, keySQL),
		getTotal: func(b *testing.B, response string) string {
			return decodeResponse[wire.InsightResult](b, response).Series[0].Total.String()
		},
	}
}

const (
	heldFunnelSQL = `
		SELECT countIf(reached = 2) FROM (
			SELECT id, max(level) AS reached FROM (
				SELECT $person AS id, windowFunnel(86399999)(toUInt64(toUnixTimestamp64Milli(timestamp)),
					event = 'Product Viewed' AND $price > 100, event = 'Product Added') AS level
				FROM $events WHERE event IN ('Product Viewed', 'Product Added') GROUP BY id, $sku)
			GROUP BY id)`
	previewSQL = `
		SELECT count() FROM (
			SELECT $person AS id FROM $events WHERE event = 'Product Viewed' AND $category = 'c3' AND $price > 200
			GROUP BY id HAVING count() >= 2)`
)

var propertyCases = []propertyCase{
	newTrendCase("Events a day, by category", `"breakdown":"properties.category"`, "count()", "$category", "1"),
	newTrendCase("Revenue a day, by brand",
		`"measure":"Sum","of":"properties.price","breakdown":"properties.brand"`, "sum($price)", "$brand", "1"),
	newTrendCase("Events a day for one brand", `"where":"properties.brand == 'b7'"`, "count()", "'all'", "$brand = 'b7'"),
	newTrendCase("People a day, by operating system",
		`"measure":"People","breakdown":"context.os.name"`, "uniqExact($person)", "$os", "1"),
	newTrendCase("Events a day, by a rare property", `"breakdown":"properties.coupon"`, "count()", "$coupon", "1"),
	newTrendCase("Events a day, by a rare context field",
		`"breakdown":"context.campaign.name"`, "count()", "$campaign", "1"),
	{
		title: "A preview that counts events with two properties",
		path:  "/v1/preview",
		request: `{"match":"count('Product Viewed', '30d', ` +
			`properties.category == 'c3' && properties.price > 200) >= 2"}`,
		sql:      previewSQL,
		totalSQL: previewSQL,
		getTotal: func(b *testing.B, response string) string {
			return fmt.Sprint(decodeResponse[wire.PreviewResponse](b, response).Members)
		},
	},
	{
		title: "A funnel with a filter, holding the sku constant",
		path:  "/v1/query",
		request: `{"range":{"last":"30d"},"funnel":{"within":"1d","holdConstant":"properties.sku",` +
			`"steps":[{"event":"Product Viewed","where":"properties.price > 100"},{"event":"Product Added"}]}}`,
		sql:      heldFunnelSQL,
		totalSQL: heldFunnelSQL,
		getTotal: func(b *testing.B, response string) string {
			return fmt.Sprint(decodeResponse[wire.InsightResult](b, response).Steps[1].People)
		},
	},
}

// decodeResponse decodes the JSON of an api response.
func decodeResponse[T any](b *testing.B, response string) T {
	var decoded T
	assert.NoError(b, json.Unmarshal([]byte(response), &decoded))
	return decoded
}

// toPlainSQL expands the placeholders of sql, from a propertyCase, to read the JSON of Footfall's tables.
func toPlainSQL(sql string) string {
	table := "events"
	if strings.Contains(sql, "$person") {
		table = "person_events"
	}
	replacements := []string{"$events", table, "$person", "person"}
	for name, extractSQL := range shopFieldsSQL {
		replacements = append(replacements, name, extractSQL)
	}
	return strings.NewReplacer(replacements...).Replace(sql)
}

// toTypedSQL expands the placeholders of sql, from a propertyCase, to read the table typed_events.
func toTypedSQL(sql string) string {
	return strings.NewReplacer("$events", "typed_events", "$person", "sender", "$", "").Replace(sql)
}

// insertShopEvents inserts 30 days of visits, up to yesterday, with properties and a nested context. Each visit is about
// three products. Identities are as insertVisits makes them.
func (f *fixture) insertShopEvents() {
	const dayCount = 30
	eventsPerDay := f.getEventsPerDay()
	for day := range dayCount {
		f.RunSQL(fmt.Sprintf(`
			INSERT INTO events (timestamp, received_at, stored_at, type, event, sender, properties, context)
			WITH cityHash64(number) AS h, intDiv(number, %[1]d) AS visit, cityHash64(visit) %% %[2]d AS visitor,
				cityHash64(visit, intHash32(h) %% 3) %% 50000 AS sku, intHash32(h + 1) %% 200 AS variant
			SELECT
				addMilliseconds(toDateTime64(today() - %[3]d, 3),
					cityHash64(visit, 1) %% 80000000 + h %% 200000 * %[1]d + number %% %[1]d),
				addNanoseconds(now64(9), number), now64(6), 'track', %[6]s,
				if(cityHash64(visit, 2) %% 4 = 0, 'anonymous:', 'user:') || toString(visitor),
				format('%[7]s', sku, sku %% 12, sku %% 900, toString(intHash32(sku) %% 300) || '.25', 1 + h %% 3,
					multiIf(variant < 10, '"products":[{"sku":"S1","price":9.5},{"sku":"S7","price":1}],',
						variant = 10, '"coupon":"X' || toString(sku %% 7) || '",', ''), intDiv(number, 5)),
				format('%[8]s', sku, 120 + visitor %% 9,
					if(variant = 11, '"campaign":{"name":"n' || toString(sku %% 7) || '"},', ''),
					['Android', 'iOS', 'Linux', 'macOS', 'Windows'][1 + visitor %% 5])
			FROM numbers(%[4]d, %[5]d)`,
			eventsPerVisit, f.personCount, dayCount-day, day*eventsPerDay, eventsPerDay, eventNameSQL,
			shopPropertiesFormat, shopContextFormat))
	}
	f.insertIdentities()
}

// createTypedCopy copies the events to typed_events, which has the same order and an ordinary column for each field.
func (f *fixture) createTypedCopy() {
	f.RunSQL(toPlainSQL(`
		CREATE TABLE typed_events ENGINE = MergeTree ORDER BY (toDate32(timestamp), event, sender, timestamp) AS
		SELECT timestamp, event, sender, $sku AS sku, toLowCardinality($category) AS category,
			toLowCardinality($brand) AS brand, $price AS price, toLowCardinality($coupon) AS coupon,
			toLowCardinality($campaign) AS campaign, toLowCardinality($os) AS os
		FROM $events`))
}

// waitForPromotedFields waits until the window worker has given fields columns of their own, and ClickHouse has written
// them for all events.
func (f *fixture) waitForPromotedFields() {
	pollUntil(f.b, "the backfill of promoted fields", time.Second, time.Hour, func() bool {
		return f.RunSQL(`
			SELECT count() > 0 AND min(is_done) FROM system.mutations
			WHERE database = currentDatabase() AND table = 'events'`) == "1"
	})
	f.waitForMerges()
}

// BenchmarkProperties compares questions that read properties with JSONExtract SQL on the same table, and with a copy
// that has a typed column for each field. No definition names a field, and the events are stored before any is promoted.
func BenchmarkProperties(b *testing.B) {
	f := newFixture(b, applyScale(2_222_240))
	f.Patch("project/shop", "suspend: true")
	f.WaitForPodCount("window", 0)
	f.insertShopEvents()
	f.createTypedCopy()
	f.waitForMerges()
	eventCount := f.countEvents()
	backfillDuration := measureDuration(func() {
		f.Patch("project/shop", "suspend: false")
		f.waitForPromotedFields()
	})
	fmt.Printf("\nPromoting the fields of %s events took %v\n", eventCount, backfillDuration.Round(time.Second))
	f.sendNewLogin()
	api := f.NewAPIClient("footfall-analyst")
	// The first request assigns each person a dense id, the integer that stands for the person in bitmaps.
	fmt.Printf("The first request took %v\n", measureDuration(func() {
		api.MustCall(http.MethodPost, "/v1/preview", `{"match":"true"}`)
	}).Round(time.Millisecond))

	// ClickHouse would otherwise remember which granules match a condition.
	measureUncached := func(work func()) time.Duration {
		f.RunSQL("SYSTEM DROP QUERY CONDITION CACHE")
		return measureDuration(work)
	}
	for _, c := range propertyCases {
		var response string
		runRequest := func() time.Duration {
			return measureUncached(func() { response = api.MustCall(http.MethodPost, c.path, c.request) })
		}
		runSQL := func(sql string) func() time.Duration {
			return func() time.Duration { return measureUncached(func() { f.RunSQL(sql) }) }
		}
		firstDuration := runRequest()
		assert.Equal(b, c.title, c.getTotal(b, response), f.RunSQL(toPlainSQL(c.totalSQL)))
		compareVariants(fmt.Sprintf("%s, over %s events", c.title, eventCount), 3,
			variant{name: "JSONExtract SQL", run: runSQL(toPlainSQL(c.sql))},
			variant{name: "SQL on the typed copy", run: runSQL(toTypedSQL(c.sql))},
			variant{name: "POST " + c.path, run: runRequest})
		fmt.Printf("  The first time, the request took %v\n", firstDuration.Round(time.Millisecond))
	}
}
