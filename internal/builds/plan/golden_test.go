package plan_test

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// goldenConfig has one object for each way in which a version is computed.
const goldenConfig = `
Events:
- {name: buy, uid: u1, spec: {event: Buy, web: {value: Buy}}}
Templates:
- name: spenders
  uid: u2
  spec:
    sql: "SELECT user_id, total AS value FROM orders WHERE day > {asOf:Date} - {days:UInt8} AND shop = {shop:String};"
    parameters: [{name: days, type: Integer, default: "30"}, {name: shop, type: String}]
    waitFor: [{table: orders, column: day}]
    limits: {time: 5m, memory: 1Gi}
- {name: minimal, uid: u3, spec: {sql: "SELECT 'a' AS user_id, 1 AS value"}}
Tags:
- {name: trait, uid: u4, spec: {trait: plan, refresh: Live}}
- name: aggregate
  uid: u5
  spec: {aggregate: {function: Sum, event: Order, where: "properties.total > 5", of: properties.total, last: 30d}}
- {name: clicks, uid: u6, spec: {aggregate: {function: Count, event: Buy}}}
- {name: groups, uid: u7, spec: {asOf: "2026-01-31", groups: [{value: high, when: "tag('aggregate') > 100"}]}}
- {name: quantiles, uid: u8, spec: {quantiles: {buckets: 5, of: "tag('aggregate')", order: Descending}}}
- {name: template, uid: u9, spec: {template: {name: spenders, parameters: {shop: north}}}}
- {name: template-defaults, uid: u10, spec: {template: {name: minimal}}}
- {name: upload, uid: u11, spec: {upload: {}}}
- {name: suspended, uid: u12, spec: {trait: city, suspend: true}}
Segments:
- {name: daily, uid: u13, spec: {match: "tag('aggregate') > 10 && did('Buy', '7d')", refresh: Daily}}
- {name: live, uid: u14, spec: {match: "segment('daily') && has(tag('suspended'))", refresh: Live}}
- {name: triggers, uid: u15, spec: {match: "did('Order')", onExit: [{destination: crm, payload: {a: "1"}}]}}
Insights:
- {name: trend, uid: u16, spec: {range: {last: 30d}, audience: "segment('daily')", trend: {event: Buy}}}
Datasets:
- {name: experiment, uid: u17, spec: {range: {last: 30d}, exposure: {event: Seen}, tags: [trait]}}
`

// A version is stored in builds.result. If one changes, an upgrade rebuilds the object as if it had been edited, and
// its triggers do not fire for the changes of that build.
func TestNewGraph_GoldenVersions(t *testing.T) {
	var config configstore.Config
	assert.NoError(t, yaml.UnmarshalStrict([]byte(goldenConfig), &config))
	built := buildstore.Index{}
	built.Record(buildstore.Result{Ref: buildstore.Ref{Kind: expr.InputTag, Name: "suspended"}, Version: "previous"})

	actual := map[string]string{}
	for _, step := range plan.NewGraph(plan.CompileAll(&config, time.UTC), built).Order {
		actual[step.String()] = step.Version
	}
	expected := map[string]string{
		"tag/trait":             "fb09fd33031dc7ed33533f36d3db8d78",
		"tag/aggregate":         "32a5619203146102acd9c72849c95c93",
		"tag/clicks":            "ab31ba722c61f9b4d9305d30808670c0",
		"tag/groups":            "9c9baa0db1c8f569392a1df29af3a0fe",
		"tag/quantiles":         "7f24f58ae6c34a2db4844a18e866a92f",
		"tag/template":          "64409d41cc41075e7ff2c8e5686628f0",
		"tag/template-defaults": "d92b4326b4f7a7b6c2bc8f4a37dc472b",
		"tag/upload":            "cb3c7e0c237ae01038164e9e0fcdbcad",
		"tag/suspended":         "f1d9254841501e76d994dab0220bd832",
		"segment/daily":         "0234bcf6803f545d0aa6d356cd679edd",
		"segment/live":          "170fca12001e4bb16e581f199569294d",
		"segment/triggers":      "5521ac58ee6e2e752fce7b0b39e47a5d",
		"insight/trend":         "f403c56f3ae48ad1788b0a8f1dbae9c8",
		"dataset/experiment":    "3684e856645cfa86141e555a23c0f637",
	}
	assert.Equal(t, "object count", len(actual), len(expected))
	for name, version := range expected {
		assert.Equal(t, name, actual[name], version)
	}
}

// These values appear as reasons in status, in the column builds.kind, and in message ids.
func TestConstants_GoldenValues(t *testing.T) {
	assert.DeepEqual(t, "block reasons",
		[]plan.BlockReason{plan.BlockMissingReference, plan.BlockCycle, plan.BlockInvalidParameters, plan.BlockUpstream},
		[]plan.BlockReason{"MissingReference", "Cycle", "InvalidParameters", "WaitingForDependency"})
	assert.DeepEqual(t, "kinds",
		[]expr.InputKind{expr.InputTag, expr.InputSegment, plan.KindInsight, plan.KindDataset},
		[]expr.InputKind{"tag", "segment", "insight", "dataset"})
	assert.DeepEqual(t, "membership changes",
		[]plan.MembershipChange{plan.Entered, plan.Exited}, []plan.MembershipChange{"entered", "exited"})
}
