package plan_test

import (
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// daysParameter starts the YAML of a template that has one parameter, the integer days.
const daysParameter = "parameters: [{name: days, type: Integer}]\n"

// compileTemplateCall compiles the template templateYAML, and a tag that calls it with argumentsYAML. It returns the
// template's compile error or, if there is none, the error in the tag's arguments.
func compileTemplateCall(t *testing.T, templateYAML, argumentsYAML string) error {
	t.Helper()
	config := &configstore.Config{
		Templates: parseEntries[v1alpha1.TagTemplateSpec](t, templateYAML),
		Tags:      parseEntries[v1alpha1.TagDefinitionSpec](t, "template: {name: n0, parameters: {"+argumentsYAML+"}}"),
	}
	if _, err := plan.CompileTemplate(config.Templates[0].Spec); err != nil {
		return err
	}
	return plan.CompileAll(config, time.UTC)[0].UnresolvedErr
}

func TestTemplate_AcceptsValidCalls(t *testing.T) {
	t.Run("ignores quotes and comments", func(t *testing.T) {
		const sql = "sql: SELECT {days:UInt8}, {asOf:Date}, 'a; {b} SETTINGS c = 1'; -- {d:String}"
		assert.NoError(t, compileTemplateCall(t, daysParameter+sql, `days: "255"`))
	})
	t.Run("uses a default", func(t *testing.T) {
		const template = `{sql: "SELECT {n:Float64}", parameters: [{name: "n", type: Number, default: "0.5"}]}`
		assert.NoError(t, compileTemplateCall(t, template, ""))
	})
}

func TestTemplate_RejectsInvalidArguments(t *testing.T) {
	for arguments, expected := range map[string]string{
		`days: "256"`:  "256 does not fit in UInt8",
		`days: thirty`: `spec.template.parameters.days: "thirty" is not a whole number`,
		`day: "1"`:     `did you mean "days"`,
		``:             "the template needs days",
	} {
		t.Run(expected, func(t *testing.T) {
			assert.Contains(t, compileTemplateCall(t, daysParameter+"sql: SELECT {days:UInt8}", arguments), expected)
		})
	}
}

func TestTemplate_RejectsInvalidSpecs(t *testing.T) {
	tests := []struct{ template, expected string }{
		{daysParameter + "sql: SELECT {dyas:Int64}", `{dyas:Int64} is not in spec.parameters; did you mean "days"`},
		{daysParameter + "sql: SELECT {days}", "write {days:Int64}"},
		{"parameters: [{name: t, type: String}]\nsql: SELECT 1 FROM {t:Identifier}", "write {t:String}"},
		{"parameters: [{name: d, type: Date, default: 31/12/2026}]\nsql: SELECT 1", "spec.parameters[0].default"},
		{"parameters: [{name: asOf, type: Date}]\nsql: SELECT 1", "asOf is always given"},
		{"sql: /* SELECT */ DROP TABLE events", "must be a SELECT"},
		{"sql: SELECT 1; SELECT 2", "must be one statement"},
		{"sql: SELECT 1 settings readonly=0", "no SETTINGS clause"},
		{"sql: SELECT 1\nlimits: {time: 7h}", "spec.limits.time"},
		{"sql: SELECT 1\nlimits: {memory: 500m}", "spec.limits.memory"},
	}
	for _, test := range tests {
		t.Run(test.expected, func(t *testing.T) {
			assert.Contains(t, compileTemplateCall(t, test.template, ""), test.expected)
		})
	}
}
