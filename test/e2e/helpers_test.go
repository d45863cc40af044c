//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// fixture is a Project together with the test or subtest that its failures go to. Test files embed it in their own
// fixture types.
type fixture struct {
	*stack.Project
	t *testing.T
}

func newFixture(t *testing.T, p *stack.Project) fixture {
	return fixture{Project: p.WithTest(t), t: t}
}

// assertFootfallFails runs the CLI with args, and checks that it fails with an error that contains expected.
func (f fixture) assertFootfallFails(expected string, args ...string) {
	f.t.Helper()
	_, err := f.TryFootfall(args...)
	assert.Contains(f.t, err, expected)
}

// runStep runs a subtest that later subtests depend on, and stops t if it fails.
func runStep(t *testing.T, name string, step func(*testing.T)) {
	t.Helper()
	if !t.Run(name, step) {
		t.FailNow()
	}
}

// assertNotContains reports each item of substrings that occurs in actual.
func assertNotContains(t *testing.T, actual string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(actual, substring) {
			t.Errorf("expected no %q in: %s", substring, actual)
		}
	}
}

func decodeJSON[T any](t *testing.T, document string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		t.Fatalf("decoding %s: %v", document, err)
	}
	return value
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(content)
}

// buildImportArgs returns the CLI arguments that import the CSV file at path, which has the columns user and time, as
// events named Paid.
func buildImportArgs(path string) []string {
	return []string{"import", path, "--user-id", "user", "--time", "time", "--event-name", "Paid"}
}

// getTagValues returns the values in the current build of a tag, as sorted, space-separated person=JSON pairs. In the
// SQL, number is the integer that stands for a person (the dense id), and attempt identifies a run of the build Job.
func getTagValues(p *stack.Project, tagName string) string {
	lines := p.RunSQL(`
		SELECT concat(person, '=', value) AS line FROM tag_values JOIN people USING number
		WHERE (tag, tag_values.attempt) IN (
			SELECT name, attempt FROM current_builds WHERE kind = 'tag' AND name = '` + tagName + `')
		ORDER BY line`)
	return strings.ReplaceAll(lines, "\n", " ")
}

// getMemberCount returns status.members of a Segment.
func getMemberCount(p *stack.Project, segmentName string) string {
	return p.GetJSONPath("segment/"+segmentName, "{.status.members}")
}

// getFromMetricsPort requests path from the port on which the first Pod of role serves metrics and health checks.
func getFromMetricsPort(p *stack.Project, role, path string) (status int, body string) {
	url := fmt.Sprintf("http://%s:%d%s", p.GetFirstPod(role).IP, project.MetricsPort, path)
	return p.SendRequest(http.MethodGet, url, "")
}
