package validation

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// The error for an unknown field suggests a similar name or the correct parent, or else lists the valid fields.
func TestCheckUnknownFields_Suggestions(t *testing.T) {
	tag := &v1alpha1.TagDefinition{}
	for name, test := range map[string]struct {
		manifestJSON string
		object       any
		expected     []string
	}{
		"none": {
			manifestJSON: `{"kind": "x", "metadata": {"labels": {"a": "b"}, ` +
				`"managedFields": [{"fieldsV1": {"f:spec": {}}}]}, "status": {"sum": "1"}}`,
			object: tag,
		},
		"maps and quantities": {
			manifestJSON: `{"spec": {"api": {"resources": {"limits": {"cpu": "1"}}}}}`,
			object:       &v1alpha1.Project{},
		},
		"wrong types": {
			manifestJSON: `{"spec": {"groups": {"a": 1}, "aggregate": [{"b": 1}], "asOf": {"c": 1}}}`,
			object:       tag,
		},
		"misspelt": {
			manifestJSON: `{"spec": {"aggregate": {"wehre": ""}, "asof": "", "groups": [{}, {"vaule": 1}]}}`,
			object:       tag,
			expected: []string{
				`spec.aggregate.wehre: unknown field; did you mean "where"?`,
				`spec.asof: unknown field; did you mean "asOf"?`,
				`spec.groups[1].vaule: unknown field; did you mean "value"?`,
			},
		},
		"misindented": {
			manifestJSON: `{"spec": {"of": "properties.total", "aggregate": {"function": "Sum", ` +
				`"asOf": "2026-01-01"}, "name": "a"}}`,
			object: tag,
			expected: []string{
				"spec.aggregate.asOf: unknown field; it belongs under spec, so check its indentation",
				"spec.name: unknown field; it belongs under metadata, so check its indentation",
				"spec.of: unknown field; it belongs under spec.aggregate, so check its indentation",
			},
		},
		"misindented spec": {
			manifestJSON: `{"metadata": {"spec": {"trait": "plan"}}}`,
			object:       tag,
			expected: []string{
				"metadata.spec: unknown field; it belongs at the top level, so check its indentation",
			},
		},
		"fields of an omitted block": {
			manifestJSON: `{"spec": {"function": "Sum", "of": "properties.total"}}`,
			object:       tag,
			expected: []string{
				"spec.function: unknown field; it belongs under spec.aggregate, so check its indentation",
				"spec.of: unknown field; it belongs under spec.aggregate, so check its indentation",
			},
		},
		"similar key wins over distant parent": {
			manifestJSON: `{"spec": {"aggregate": {"when": ""}}}`,
			object:       tag,
			expected: []string{
				`spec.aggregate.when: unknown field; did you mean "where"?`,
			},
		},
		"key of a block that would conflict": {
			manifestJSON: `{"spec": {"funnel": {"interval": "Week", "steps": [{"event": "a"}, {"event": "b"}]}}}`,
			object:       &v1alpha1.Insight{},
			expected: []string{"spec.funnel.interval: unknown field; the fields here are breakdown, exclude, " +
				"holdConstant, order, steps, within"},
		},
		"key of the block that is present": {
			manifestJSON: `{"spec": {"interval": "Week", "trend": {"event": "a"}}}`,
			object:       &v1alpha1.Insight{},
			expected: []string{
				"spec.interval: unknown field; it belongs under spec.trend, so check its indentation",
			},
		},
		"key that the parent already has": {
			manifestJSON: `{"spec": {"asOf": "2026-01-01", "groups": [{"value": "a", "asOf": "2026-01-02"}]}}`,
			object:       tag,
			expected:     []string{"spec.groups[0].asOf: unknown field; the fields here are value, when"},
		},
		"value that the parent would reject": {
			manifestJSON: `{"spec": {"groups": [{"value": "a", "refresh": "Weekly"}]}}`,
			object:       tag,
			expected:     []string{"spec.groups[0].refresh: unknown field; the fields here are value, when"},
		},
		"no suggestion": {
			manifestJSON: `{"spec": {"groups": [{"people": 1}]}}`,
			object:       tag,
			expected: []string{
				"spec.groups[0].people: unknown field; the fields here are value, when",
			},
		},
		"not JSON": {
			manifestJSON: `{`,
			object:       tag,
			expected:     []string{"unexpected end of JSON input"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var actual []string
			for _, err := range CheckUnknownFields([]byte(test.manifestJSON), test.object) {
				actual = append(actual, err.Error())
			}
			assert.DeepEqual(t, "errors", actual, test.expected)
		})
	}
}
