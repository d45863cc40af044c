package plan_test

import (
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/test/assert"
)

func TestCompileTag_ErrorNamesTheField(t *testing.T) {
	for spec, expected := range map[string]string{
		`aggregate: {function: Summ}`:                          `spec.aggregate.function: "Summ" is not one of`,
		`aggregate: {function: Sum}`:                           "spec.aggregate.of: Sum needs a value",
		`aggregate: {function: Sum, of: trusted}`:              "spec.aggregate.of: Sum needs a number",
		`aggregate: {function: Count, of: event}`:              "spec.aggregate.of: Count takes no value",
		`aggregate: {function: Count, last: soon, where: "("}`: "spec.aggregate.last: ",
		`aggregate: {function: Count, where: "evnt == 'a'"}`:   "spec.aggregate.where: column 1",
		`asOf: "2026-02-30"`:                                   `spec.asOf: "2026-02-30" is not a date`,
		`groups: [{value: a, when: "true"}, {value: b}]`:       "spec.groups[1].when: ",
		`{upload: {}, refresh: Live}`:                          "spec.refresh: only a trait or an aggregate",
	} {
		t.Run(spec, func(t *testing.T) {
			_, err := plan.CompileTag(parseEntries[v1alpha1.TagDefinitionSpec](t, spec)[0], time.UTC)
			assert.Contains(t, err, expected)
		})
	}
}
