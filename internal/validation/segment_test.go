package validation

import (
	"testing"
)

// Validate reports an invalid spec.refresh, onEnter or onExit, with the line and field.
func TestValidate_RefreshAndTriggers(t *testing.T) {
	crm := formatManifest("Destination", "crm", "webhook: {url: 'https://crm.example/hooks'}") +
		formatTag("tier", "trait: tier", "refresh: Live")
	formatSegmentWith := func(spec ...string) string {
		return formatManifest("Segment", "a", append(spec, "match: did('x')")...) + crm
	}
	runCases(t, Options{}, map[string]testCase{
		"every field": expectValid(formatSegmentWith("refresh: Live", "onExit: [{destination: crm}]",
			`onEnter: [{destination: crm, payload: {tier: "tag('tier')", in: "segment('a')"}, `+
				`cap: {times: 1, per: 30d}, holdoutPercent: 10}]`)),
		"refresh": expectProblems(formatSegmentWith("refresh: live"), "5: Segment/a: spec.refresh: "),
		"asOf": expectProblems(formatSegmentWith("refresh: Live", `asOf: "2020-01-01"`),
			"5: Segment/a: spec.refresh: Live follows the clock"),
		"kind of tag": expectProblems(formatTag("a", "refresh: Live", "upload: {}"),
			"5: TagDefinition/a: spec.refresh: only a trait or an aggregate"),
		"destination": expectProblems(formatSegmentWith("onExit: [{destination: cmr}]"),
			`5: Segment/a: spec.onExit[0].destination: there is no destination named "cmr"; did you mean "crm"?`),
		"twice": expectProblems(formatSegmentWith("onEnter: [{destination: crm}, {destination: crm}]"),
			`5: Segment/a: spec.onEnter[1].destination: "crm" is in this list`),
		"payload": expectProblems(formatSegmentWith("onEnter: [{destination: crm, payload: {sku: properties.sku}}]"),
			"5: Segment/a: spec.onEnter[0].payload.sku: "),
		"tag": expectProblems(formatSegmentWith(`onEnter: [{destination: crm, payload: {t: "tag('teir')"}}]`),
			"5: Segment/a: spec.onEnter[0].payload.t: "),
		"cap": expectProblems(formatSegmentWith("onEnter: [{destination: crm, cap: {times: 1, per: 99999d}}]"),
			`5: Segment/a: spec.onEnter[0].cap.per: "99999d" is too long`),
		"holdout": expectProblems(formatSegmentWith("onEnter: [{destination: crm, holdoutPercent: 101}]"),
			"5: Segment/a: spec.onEnter[0].holdoutPercent: "),
	})
}
