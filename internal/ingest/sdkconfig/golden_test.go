package sdkconfig_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

const goldenCapture = `
autocapture: {clicks: true}
sampling: {percent: 25}
consent: Required
allowedQuery: [q]
pages: [{name: item, path: /item/*, countVisit: true}]
collect: [{actions: [Leave], pages: [item], send: false}]
indexes:
  - {name: total, page: item, action: Request, value: Sum, of: response.data.total, where: request.path == '/pay'}
`

var goldenRules = []string{`
runOn: Device
within: 10m
grace: 2s
afterMatch: SkipPastLastEvent
cap: {times: 2, per: 1h}
steps:
  - {name: a, event: Viewed, where: properties.price > 1, repeat: {min: 2, max: 3, consecutive: true}}
  - {name: b, event: Added, follows: FollowedByAny, where: properties.sku == a.properties.sku}
  - {name: c, event: Paid, follows: NotFollowedBy}
payload: {sku: b.properties.sku}
outputs: [{event: Abandoned}]
`, `
runOn: Device
within: 5s
afterMatch: NoSkip
steps: [{name: a, event: Viewed}, {name: b, event: Viewed, follows: Next}]
`}

// TestGolden_Config pins the JSON of a whole configuration, because deployed SDKs parse and cache it. That includes
// each rule's version, under which devices have stored their partial matches.
func TestGolden_Config(t *testing.T) {
	var capture v1alpha1.Capture
	assert.NoError(t, yaml.UnmarshalStrict([]byte(goldenCapture), &capture))
	config, err := sdkconfig.Compile(capture)
	assert.NoError(t, err)

	var rules []*cep.Rule
	for _, source := range goldenRules {
		entry := configstore.Entry[v1alpha1.CEPRuleSpec]{Name: "rule"}
		assert.NoError(t, yaml.UnmarshalStrict([]byte(source), &entry.Spec))
		rule, err := cep.Compile(entry, nil, time.UTC)
		assert.NoError(t, err)
		rules = append(rules, rule)
	}
	config.Revision = 7
	config.Rules = sdkconfig.CompileRules("web", rules)

	actual, err := json.Marshal(config)
	assert.NoError(t, err)
	expected, err := os.ReadFile("testdata/golden_config.json")
	assert.NoError(t, err)
	assert.Equal(t, "configuration JSON", string(actual)+"\n", string(expected))
}

// TestGolden_DeviceRuleJSON pins the JSON of one rule, because SDK bundles that browsers have cached still parse it.
func TestGolden_DeviceRuleJSON(t *testing.T) {
	entry := configstore.Entry[v1alpha1.CEPRuleSpec]{Name: "nudge", Since: time.Unix(1700000000, 0)}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(`
runOn: Device
afterMatch: SkipToNext
within: 10m
grace: 5s
steps:
- {name: view, event: Viewed, where: properties.price > 5, repeat: {min: 2, max: 3, consecutive: true}}
- {name: buy, event: Bought, follows: NotFollowedBy, where: properties.sku == view.properties.sku}
cap: {times: 1, per: 1d}
payload: {sku: view.properties.sku}
outputs: [{handler: showCoupon}, {event: Nudged}]`), &entry.Spec))
	rule, err := cep.Compile(entry, nil, time.UTC)
	assert.NoError(t, err)

	encoded, err := json.Marshal(sdkconfig.CompileRules("web", []*cep.Rule{rule}))
	assert.NoError(t, err)
	assert.Equal(t, "rules", string(encoded), `[{"name":"nudge","version":"76a29db3c91f4e607e86b4dfe1307dba",`+
		`"source":"web","since":1700000000000,"steps":[{"name":"view","min":2,"max":3,"names":["Viewed"],`+
		`"own":["\u003c","bool","",["literal","number","5"],["convert","number","",["field","any","price",`+
		`["variable","any","properties"]]]],"consecutive":true},{"name":"buy","min":1,"max":1,`+
		`"names":["Bought"],"linked":["==","bool","",["field","any","sku",["variable","any","properties"]],`+
		`["field","any","sku",["variable","any","view.properties"]]],"not":true}],"within":600000,`+
		`"grace":5000,"seesAll":true,"keep":{"properties":{"price":null,"sku":null}},"times":1,`+
		`"per":86400000,"payload":{"sku":["field","any","sku",["variable","any","view.properties"]]},`+
		`"outputs":[{"handler":"showCoupon"},{"event":"Nudged"}]}]`)
}
