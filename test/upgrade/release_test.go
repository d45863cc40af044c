//go:build slow

package upgrade

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

const (
	checkoutDirectory = "../.."
	operatorNamespace = "footfall-system"
	upgradedImage     = "footfall:upgraded"
	schemaVersionSQL  = "SELECT max(version) FROM migrations"
)

// scenario is one Project that starts on a released version and is upgraded to this checkout.
type scenario struct {
	*stack.Project
	t        *testing.T
	receiver *stack.WebhookReceiver
	// programLink is the symbolic link that the sandbox executes for each new Pod, and that tests run as the CLI.
	programLink string
	// checkoutProgram is the footfall binary built from this checkout.
	checkoutProgram       string
	releasedSchemaVersion string
	// ordersFile is the CSV file that the released version imported.
	ordersFile string
}

// startRelease builds the binaries of commit and of this checkout. It starts a sandbox with the former, including that
// commit's CRDs and operator, and creates a Project.
func startRelease(t *testing.T, commit string) *scenario {
	s := &scenario{t: t, receiver: stack.NewWebhookReceiver(t), checkoutProgram: filepath.Join(t.TempDir(), "footfall")}
	toolbox.RunCommand(t, exec.Command("go", "build", "-o", s.checkoutProgram, checkoutDirectory+"/cmd/footfall"))

	releaseDirectory := buildRelease(t, commit)
	binDirectory := t.TempDir()
	s.programLink = filepath.Join(binDirectory, "footfall")
	assert.NoError(t, os.Symlink(filepath.Join(releaseDirectory, "footfall"), s.programLink))
	// The sandbox looks for footfall beside its own executable, so that has to be a copy.
	toolbox.RunCommand(t, exec.Command("cp", filepath.Join(releaseDirectory, "footfall-sandbox"), binDirectory))

	sandbox, err := stack.StartWithBinaries(binDirectory)
	t.Cleanup(func() { assert.NoError(t, sandbox.Close()) })
	assert.NoError(t, err)
	s.Project = sandbox.CreateProject(t, stack.AllowLoopbackPatch, "kafka: {partitions: 2}",
		"timeZone: "+getZoneAtNoon())
	s.releasedSchemaVersion = s.RunSQL(schemaVersionSQL)
	return s
}

// buildRelease builds the binaries of commit in the user's cache, once, and returns their directory.
func buildRelease(t *testing.T, commit string) string {
	// config/chart holds symbolic links, which os.CopyFS cannot copy from an archive. No binary embeds it.
	git := exec.Command("git", "-C", checkoutDirectory, "archive", "--format=zip", commit, ".", ":!config/chart")
	git.Stderr = t.Output()
	archive, err := git.Output()
	if err != nil {
		t.Fatalf("reading commit %s, which a shallow clone lacks: %v", commit, err)
	}
	sources, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	assert.NoError(t, err)
	directory := toolbox.InstallCached(t, "release-"+commit, sources, "go", "build", "-o", "bin/", "./cmd/...")
	return filepath.Join(directory, "bin")
}

// getZoneAtNoon returns a time zone in which it is about noon, so that no daily build or midnight falls in the test.
func getZoneAtNoon() string {
	// The sign in an Etc/GMT name is the reverse of the offset from UTC.
	return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)
}

// installCheckout applies this checkout's CRDs, roles and operator, as a user who upgrades does. Pods that are already
// running keep the released binary.
func (s *scenario) installCheckout() {
	nextLink := s.programLink + ".next"
	assert.NoError(s.t, os.Symlink(s.checkoutProgram, nextLink))
	assert.NoError(s.t, os.Rename(nextLink, s.programLink))

	var documents []string
	for _, directory := range []string{"crd", "rbac", "manager"} {
		paths, err := filepath.Glob(filepath.Join(checkoutDirectory, "config", directory, "*.yaml"))
		assert.NoError(s.t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			assert.NoError(s.t, err)
			documents = append(documents, strings.ReplaceAll(string(content), "footfall:dev", upgradedImage))
		}
	}
	manifest := strings.Join(documents, "\n---\n")
	_, err := s.TryCommand(manifest, "kubectl", "apply", "--server-side", "--force-conflicts", "--filename=-")
	assert.NoError(s.t, err)
}

// waitUntilUpgraded waits until every running Pod has the new image, and the Project and its objects are Ready. It then
// checks that each worker's process runs this checkout's binary.
func (s *scenario) waitUntilUpgraded() {
	assert.WaitUntilEqual(s.t, upgradedImage, func() string {
		images := s.GetJSONPath("pods", `{.items[?(@.status.phase=="Running")].spec.containers[0].image}`)
		// Compact leaves a single image only if every running Pod has the same one.
		return strings.Join(slices.Compact(strings.Fields(images)), " ")
	})
	s.WaitUntilReady("project/shop")
	s.waitUntilObjectsReady()
	for _, role := range []string{"ingest", "window", "rules", "dispatch", "api"} {
		executable, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", s.waitForProcessID(s.Namespace, role)))
		assert.NoError(s.t, err)
		assert.Equal(s.t, "executable of the "+role+" worker", executable, s.checkoutProgram)
	}
}

// freezeWindowWorker sends SIGSTOP to the window worker, which copies events from Kafka to ClickHouse. It returns a
// function that sends the worker SIGKILL.
func (s *scenario) freezeWindowWorker() (kill func()) {
	processID := s.waitForProcessID(s.Namespace, "window")
	assert.NoError(s.t, syscall.Kill(processID, syscall.SIGSTOP))
	return func() { assert.NoError(s.t, syscall.Kill(processID, syscall.SIGKILL)) }
}

// killOperator sends SIGKILL to the operator, which the sandbox then restarts.
func (s *scenario) killOperator() {
	assert.NoError(s.t, syscall.Kill(s.waitForProcessID(operatorNamespace, "operator"), syscall.SIGKILL))
}

// waitForProcessID waits until component has exactly one Pod in namespace, and returns the ID of its process.
func (s *scenario) waitForProcessID(namespace, component string) int {
	var processID int
	assert.WaitUntilEqual(s.t, nil, func() (err error) {
		annotations := s.Kubectl("-n", namespace, "get", "pods", "-l", "app.kubernetes.io/component="+component,
			"-o", `jsonpath={.items[*].metadata.annotations.sandbox\.footfall\.dev/pid}`)
		processID, err = strconv.Atoi(annotations)
		return err
	})
	return processID
}
