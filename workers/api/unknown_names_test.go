//go:build integration

package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// misspelledConfigYAML has an object of each kind with a misspelled name.
const misspelledConfigYAML = `
tags:
  - {name: spend, spec: {aggregate: {event: Paid, function: Sum, of: properties.totl}}}
  - {name: city, spec: {trait: citty}}
  - {name: name, spec: {trait: nane}}
segments:
  - {name: big, spec: {match: "tag('spend') > 1"}}
  - {name: correct, spec: {match: "did('Paid', properties.total > 1) && has(traits.name)"}}
  - {name: daily, spec: {match: "did('Refunded')"}}
  - {name: live, spec: {match: "did('Refunded')", refresh: Live}}
insights:
  - {name: checkout, spec: {range: {last: 7d}, funnel: {steps: [{event: Viewed}, {event: "Paid "}]}}}
datasets:
  - {name: layout, spec: {range: {last: 7d}, exposure: {event: Viewed}, bucket: properties.buckt}}
rules:
  - name: purchase
    spec:
      runOn: Server
      steps: [{name: view, event: Viewd}, {name: pay, event: Paid, where: view.properties.buckt == 'A'}]
      within: 1h
  - name: on-device
    spec: {runOn: Device, steps: [{name: pay, event: Paid, where: properties.totl > 1}], within: 1h}
  - name: on-device-unsent
    spec:
      runOn: Device
      steps: [{name: view, event: Viewd}, {name: leave, event: Page Left, where: properties.seconds > 1}]
      within: 1h`

// fetchWarnings returns the field warnings of a response.
func (a *testAPI) fetchWarnings(t *testing.T, token, requestLine, body string) []string {
	t.Helper()
	var response struct{ Warnings []string }
	assert.NoError(t, json.Unmarshal([]byte(a.fetchBody(t, token, requestLine, body)), &response))
	return response.Warnings
}

// listWarnings returns, by object name, the joined messages of the warnings in a viewer's response to GET /v1/listName.
func (a *testAPI) listWarnings(t *testing.T, listName string) map[string]string {
	t.Helper()
	var response map[string]json.RawMessage
	assert.NoError(t, json.Unmarshal([]byte(a.fetchBody(t, viewerToken, "GET /v1/"+listName, "")), &response))
	var objects []struct {
		Name     string
		Warnings []struct{ Message string }
	}
	assert.NoError(t, json.Unmarshal(response[listName], &objects))
	warningsByName := map[string]string{}
	for _, object := range objects {
		var messages []string
		for _, warning := range object.Warnings {
			messages = append(messages, warning.Message)
		}
		warningsByName[object.Name] = strings.Join(messages, "\n")
	}
	return warningsByName
}

// formatFunnelRequest returns the body of a query for a funnel from Viewed to eventName.
func formatFunnelRequest(eventName string) string {
	return fmt.Sprintf(`{"range":{"last":"7d"},"funnel":{"steps":[{"event":"Viewed"},{"event":%q}]}}`, eventName)
}

func TestAPI_WarnsAboutUnknownNames(t *testing.T) {
	t.Parallel()
	a := newTestAPI(t)
	db := a.server.db
	execTestSQL(t, db, `INSERT INTO traits (sender, trait, value) SELECT concat('user:', toString(number)), 'city', '1'
		FROM numbers(10)`)
	// One person has 12 senders, each of which has a rare event. Its integer is too long for ClickHouse's JSON parser.
	execTestSQL(t, db, `INSERT INTO identities (id, person) SELECT concat('anonymous:', toString(number)), 'user:1'
		FROM numbers(12)`)
	execTestSQL(t, db, `INSERT INTO events (sender, event, properties, timestamp, stored_at)
		SELECT concat('anonymous:', toString(number)), 'Called Ada', '{"a\\"b":{"nested":123456789012345678901}}',
			now() - INTERVAL 400 DAY, now() - 60
		FROM numbers(12)`)

	execTestSQL(t, db, `INSERT INTO events (sender, event, properties, context, timestamp, stored_at)
		VALUES ('user:1', 'Added', '{"item":{"sku":1,"a/b":{"code":2}}}', '{"campaign":{"name":"x"}}', now(), now() - 60)`)
	execTestSQL(t, db, `INSERT INTO traits (sender, trait, value) VALUES ('user:1', 'address', '{"street":"a"}')`)

	t.Run("queries", func(t *testing.T) {
		const query, preview = "POST /v1/query", "POST /v1/preview"
		tests := []struct {
			token, requestLine, body string
			expected                 []string
		}{
			{adminToken, query, formatFunnelRequest("Paid"), nil},
			{adminToken, query, formatFunnelRequest("Paid "), []string{`no event is named "Paid "; did you mean "Paid"?`}},
			{viewerToken, query, formatFunnelRequest("Pad"), []string{`no event is named "Pad"; did you mean "Paid"?`}},
			{viewerToken, query, formatFunnelRequest("Called Ada"), nil},
			{
				adminToken, query, formatFunnelRequest("Called Adb"),
				[]string{`no event is named "Called Adb"; did you mean "Called Ada"?`},
			},
			{viewerToken, query, formatFunnelRequest("Called Adb"), []string{`no event is named "Called Adb"`}},
			{adminToken, preview, `{"match":"did('Paid', has(properties['a\"b'])) && has(traits.name)"}`, nil},
			{
				adminToken, preview, `{"match":"did('Paid', properties.totl > properties.nested) || traits.citty == 'York'"}`,
				[]string{
					`no event has the property "nested"`,
					`no event has the property "totl"; did you mean "total"?`,
					`nobody has the trait "citty"; did you mean "city"?`,
				},
			},
			{
				adminToken, preview, `{"match":"has(traits.address.street) && did('Added', ` +
					`properties.item['a/b'].code > properties.item.sku && has(context.campaign.name))"}`,
				nil,
			},
			{
				adminToken, preview, `{"match":"did('Added', properties.item.skuu > properties.itemm.a.b)"}`,
				[]string{
					`no event has the property "itemm"; did you mean "item"?`,
					`no event has the property "item.skuu"; did you mean "item.sku"?`,
				},
			},
			{
				adminToken, preview, `{"match":"has(traits.address.stret) && did('Added', has(context.campaign.nme))"}`,
				[]string{
					`no event has the context field "campaign.nme"; did you mean "campaign.name"?`,
					`nobody has the trait "address.stret"; did you mean "address.street"?`,
				},
			},
		}
		for _, test := range tests {
			assert.DeepEqual(t, test.body, a.fetchWarnings(t, test.token, test.requestLine, test.body), test.expected)
		}
	})

	t.Run("objects", func(t *testing.T) {
		config := &configstore.Config{}
		assert.NoError(t, yaml.UnmarshalStrict([]byte(misspelledConfigYAML), config))
		runTestBuild(t, db, config)
		a.server.currentConfig.Store(config)
		_, err := a.server.catalog.CurrentIndex(t.Context())
		assert.NoError(t, err)

		const totalWarning = `no event has the property "totl"; did you mean "total"?`
		const bucketWarning = `no event has the property "buckt"; did you mean "bucket"?`
		const viewedWarning = `no event is named "Viewd"; did you mean "Viewed"?`
		const refundWarning = `no event is named "Refunded"`
		for listName, expected := range map[string]map[string]string{
			"tags": {
				"spend": totalWarning,
				"city":  `nobody has the trait "citty"; did you mean "city"?`,
				"name":  `nobody has the trait "nane"`,
			},
			"segments": {"big": totalWarning, "correct": "", "daily": refundWarning, "live": refundWarning},
			"insights": {"checkout": `no event is named "Paid "; did you mean "Paid"?`},
			"datasets": {"layout": bucketWarning},
			"rules": {
				"purchase":         viewedWarning + "\n" + bucketWarning,
				"on-device":        totalWarning,
				"on-device-unsent": viewedWarning,
			},
		} {
			assert.DeepEqual(t, "warnings of "+listName, a.listWarnings(t, listName), expected)
		}
		assert.DeepEqual(t, "warnings of a backtest",
			a.fetchWarnings(t, adminToken, "POST /v1/backtests", `{"name":"purchase"}`),
			[]string{viewedWarning, bucketWarning})
		assert.DeepEqual(t, "warnings of a preview that reads a tag",
			a.fetchWarnings(t, adminToken, "POST /v1/preview", `{"match":"tag('spend') > 1"}`), []string{totalWarning})

		execTestSQL(t, db, `INSERT INTO events (sender, event, properties, timestamp, stored_at)
			VALUES ('user:1', 'Refunded', '{"buckt":1}', now(), now() + 1)`)
		assert.DeepEqual(t, "warnings of segments after the event is seen", a.listWarnings(t, "segments"),
			map[string]string{"big": totalWarning, "correct": "", "daily": refundWarning, "live": ""})
		assert.DeepEqual(t, "warnings of rules after the property is seen", a.listWarnings(t, "rules"),
			map[string]string{"purchase": viewedWarning, "on-device": totalWarning, "on-device-unsent": viewedWarning})
	})

	t.Run("a million distinct keys", func(t *testing.T) {
		execTestSQL(t, db, `INSERT INTO events (sender, event, properties, timestamp, stored_at)
			SELECT 'user:1', 'Noise', toJSONString(mapFromArrays(
				arrayMap(i -> concat('k', toString(number * 2000 + i)), range(2000)), range(2000))), now(), now()
			FROM numbers(500)`)
		assert.DeepEqual(t, "warnings",
			a.fetchWarnings(t, adminToken, "POST /v1/preview", `{"match":"did('Paid', properties.k999999 > properties.tota)"}`),
			[]string{`no event has the property "tota"; did you mean "total"?`})
	})
}
