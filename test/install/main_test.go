//go:build slow

package install

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/sandbox/realnode"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

var archivePath = flag.String("archive", "", "path of the archive that `make dist` wrote")

// TestMain runs the tests. With -archive, it first executes this program again in new Linux namespaces.
func TestMain(m *testing.M) {
	flag.Parse()
	if *archivePath != "" {
		// The cluster test changes mounts and routes, so it runs in Linux namespaces of its own.
		if err := realnode.EnterNamespaces(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m.Run()
}

func skipWithoutArchive(t *testing.T) {
	if *archivePath == "" {
		t.Skip("make test-cluster runs this test")
	}
}

// release is the release archive, unpacked outside the checkout.
type release struct{ directory, version string }

// unpackRelease extracts the archive that -archive names into a temporary directory. It skips the test without that
// flag.
func unpackRelease(t *testing.T) release {
	skipWithoutArchive(t)
	parent := t.TempDir()
	toolbox.RunCommand(t, exec.Command("tar", "-xf", *archivePath, "-C", parent))
	name := strings.TrimSuffix(filepath.Base(*archivePath), "-linux-amd64.tar.gz")
	return release{directory: filepath.Join(parent, name), version: strings.TrimPrefix(name, "footfall-")}
}

// resolvePath returns the absolute path of a file in the release.
func (r release) resolvePath(relativePath string) string {
	return filepath.Join(r.directory, relativePath)
}

// formatPayment returns a track message for a Paid event. total is a JSON number.
func formatPayment(messageID, userID, total string) string {
	const format = `{"type":"track","messageId":%q,"userId":%q,"event":"Paid","properties":{"total":%s}}`
	return fmt.Sprintf(format, messageID, userID, total)
}

// mainUseCaseEventCount is the number of events that checkMainUseCase stores.
const mainUseCaseEventCount = 42

// checkMainUseCase runs Footfall's main use case in an empty namespace: it creates a Project, imports and sends events,
// applies tags and a segment, and checks their status.
func checkMainUseCase(t *testing.T, p *stack.Project) {
	t.Helper()
	p.Apply(p.FormatProjectManifest("timeZone: Europe/London"),
		stack.FormatManifest("TrackingConfig", "web", "writeKey: web"))
	p.WaitUntilReady("project/shop", "trackingconfig/web")

	// User n has spent n + 0.25.
	orders := "user,time,total\n"
	for n := 1; n <= 40; n++ {
		orders += fmt.Sprintf("u%d,2026-03-14 09:30:00,%d.25\n", n, n)
	}
	output := p.Footfall("import", p.WriteTempFile("orders.csv", orders),
		"--user-id", "user", "--time", "time", "--event-name", "Paid")
	assert.Contains(t, output, "40 imported")
	// The third message duplicates the first.
	p.SendBatch("web", formatPayment("a", "u1", "100"), formatPayment("b", "new", "50.5"),
		formatPayment("a", "u1", "100"))

	p.Apply(
		stack.FormatManifest("TagDefinition", "spend", "aggregate: {event: Paid, function: Sum, of: properties.total}"),
		stack.FormatManifest("TagDefinition", "tier",
			`groups: [{value: high, when: "tag('spend') > 30"}, {value: low, when: "tag('spend') > 0"}]`),
		stack.FormatManifest("Segment", "best", "match: tag('tier') == 'high'"))
	p.WaitUntilReady("tag/spend", "tag/tier", "segment/best")
	assert.Equal(t, "people and sum of spend", p.GetJSONPath("tag/spend", "{.status.people} {.status.sum}"), "41 980.5")
	assert.Equal(t, "people by tier",
		p.GetJSONPath("tag/tier", "{range .status.topValues[*]}{.value}={.people} {end}"), "low=28 high=13")
	assert.Equal(t, "member count", p.GetJSONPath("segment/best", "{.status.members}"), "13")
	assert.Contains(t, p.Footfall("profile", "--user-id", "u1", "-o", "json"), "101.25", `"best"`)
}
