package validation

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// countAggregate is a valid spec line for a TagDefinition.
const countAggregate = "aggregate: {function: Count}"

// formatManifest returns the YAML of an object, followed by a document separator. specLines start on line 5, and the
// result has len(specLines)+5 lines.
func formatManifest(kind, name string, specLines ...string) string {
	return fmt.Sprintf("apiVersion: footfall.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n---\n",
		kind, name, strings.Join(specLines, "\n  "))
}

func formatTag(name string, specLines ...string) string {
	return formatManifest("TagDefinition", name, specLines...)
}

func formatSegment(name, match string) string {
	return formatManifest("Segment", name, "match: "+match)
}

// formatProject returns a Project that has specLines followed by the two required fields.
func formatProject(name string, specLines ...string) string {
	specLines = append(specLines, `kafka: {brokers: ["k:9092"]}`, `clickhouse: {addresses: ["c:9000"]}`)
	return formatManifest("Project", name, specLines...)
}

func replaceFirst(manifests, old, replacement string) string {
	return strings.Replace(manifests, old, replacement, 1)
}

// testCase is a stream of manifests and the problems that Validate must report for it.
type testCase struct {
	manifests string
	// expectedPrefixes holds the start of each Problem's string form, after the file name.
	expectedPrefixes []string
}

// expectValid returns a testCase in which manifests must have no problems.
func expectValid(manifests string) testCase {
	return testCase{manifests: manifests}
}

// expectProblems returns a testCase in which manifests must have exactly one problem for each prefix, in order.
func expectProblems(manifests string, expectedPrefixes ...string) testCase {
	return testCase{manifests: manifests, expectedPrefixes: expectedPrefixes}
}

// runCases runs a subtest for each case. It validates the case's manifests with options, and compares the problems with
// the case's expectedPrefixes.
func runCases(t *testing.T, options Options, cases map[string]testCase) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			options.Stdin = strings.NewReader(test.manifests)
			report, err := Validate(t.Context(), []string{stdinPath}, options)
			assert.NoError(t, err)

			var actual []string
			for i, problem := range report.Problems {
				formatted := strings.TrimPrefix(problem.String(), "<stdin>:")
				if i < len(test.expectedPrefixes) && strings.HasPrefix(formatted, test.expectedPrefixes[i]) {
					formatted = test.expectedPrefixes[i]
				}
				actual = append(actual, formatted)
			}
			assert.DeepEqual(t, "problems", actual, test.expectedPrefixes)
		})
	}
}
