package stack

import (
	"bufio"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Project is one test's namespace, which normally contains one Footfall Project named shop. Its methods stop the test
// on an error, except those whose names begin with Try.
type Project struct {
	*Stack
	Namespace string
	t         testing.TB
	// workerURLs caches the results of WorkerURL by role. Parallel subtests share it.
	workerURLs *sync.Map
}

// CreateNamespace creates a namespace with a random name that contains only the ClickHouse Secret. When the test ends,
// it deletes the objects that keep workers running, and logs diagnostics if the test failed.
func (s *Stack) CreateNamespace(t testing.TB) *Project {
	t.Helper()
	p := &Project{Stack: s, Namespace: "t" + strings.ToLower(rand.Text()[:8]), t: t, workerURLs: &sync.Map{}}
	p.createCoreObject("Namespace", p.Namespace, map[string]any{})
	p.SetSecret("clickhouse",
		"username="+s.Env("FOOTFALL_CLICKHOUSE_USER"), "password="+s.Env("FOOTFALL_CLICKHOUSE_PASSWORD"))
	t.Cleanup(func() {
		if t.Failed() {
			p.logDiagnostics()
		}
		// Deleting the namespace too would cost the API server more than the test did.
		p.Kubectl("delete", "projects,ceprules,destinations,segments", "--all", "--wait=false")
	})
	return p
}

// CreateProject creates a namespace with a Project named shop and a TrackingConfig named web, whose write key is "web",
// and waits until both are Ready. Each item of patches is YAML to merge into the Project's spec.
func (s *Stack) CreateProject(t testing.TB, patches ...string) *Project {
	t.Helper()
	p := s.CreateNamespace(t)
	p.Apply(p.FormatProjectManifest(patches...), FormatManifest("TrackingConfig", "web", "writeKey: web"))
	p.WaitUntilReady("project/shop", "trackingconfig/web")
	return p
}

// WithTest returns a Project for the same namespace whose failures go to t, which is normally a subtest.
func (p *Project) WithTest(t testing.TB) *Project {
	copied := *p
	copied.t = t
	return &copied
}

// WithNamespace returns a Project for the same test and an existing namespace.
func (p *Project) WithNamespace(namespace string) *Project {
	return &Project{Stack: p.Stack, Namespace: namespace, t: p.t, workerURLs: &sync.Map{}}
}

// Kubectl runs kubectl with args in the namespace, and returns its standard output.
func (p *Project) Kubectl(args ...string) string {
	p.t.Helper()
	output, err := p.TryCommand("", append([]string{"kubectl", "-n", p.Namespace}, args...)...)
	assert.NoError(p.t, err)
	return output
}

// TryApply runs `kubectl apply` with flags on manifest in the namespace.
func (p *Project) TryApply(manifest string, flags ...string) error {
	_, err := p.TryCommand(manifest, append([]string{"kubectl", "-n", p.Namespace, "apply", "-f", "-"}, flags...)...)
	return err
}

// Apply applies manifests in order, with one `kubectl apply`.
func (p *Project) Apply(manifests ...string) {
	p.t.Helper()
	assert.NoError(p.t, p.TryApply(strings.Join(manifests, "\n---\n")))
}

// TryFootfall runs the CLI with args in the namespace, and returns its standard output.
func (p *Project) TryFootfall(args ...string) (string, error) {
	return p.TryCommand("", append([]string{"footfall", "-n", p.Namespace}, args...)...)
}

// Footfall runs the CLI with args in the namespace, and returns its standard output. An error stops the test.
func (p *Project) Footfall(args ...string) string {
	p.t.Helper()
	output, err := p.TryFootfall(args...)
	assert.NoError(p.t, err)
	return output
}

// StartFootfall starts a long-running CLI command, and returns the first line of its standard output. When the test
// ends, it interrupts the command and checks that it exits successfully.
func (p *Project) StartFootfall(args ...string) string {
	p.t.Helper()
	cmd := p.NewCommand(append([]string{"footfall", "-n", p.Namespace}, args...)...)
	cmd.Stderr = p.t.Output()
	stdout, err := cmd.StdoutPipe()
	assert.NoError(p.t, err)
	assert.NoError(p.t, cmd.Start())
	p.t.Cleanup(func() {
		assert.Equal(p.t, "error from interrupting the CLI", cmd.Process.Signal(os.Interrupt), nil)
		assert.Equal(p.t, "exit error of the CLI", cmd.Wait(), nil)
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	assert.NoError(p.t, err)
	return strings.TrimSpace(line)
}

// ControlSandbox runs footfall-sandbox with args, as in ControlSandbox("stop", "kafka"), and returns its standard
// output.
func (p *Project) ControlSandbox(args ...string) string {
	p.t.Helper()
	output, err := p.RunSandboxCommand(args...)
	assert.NoError(p.t, err)
	return output
}

// WriteTempFile writes content to a file called name in a new temporary directory, and returns its path.
func (p *Project) WriteTempFile(name, content string) string {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), name)
	assert.NoError(p.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// logDiagnostics logs the namespace's objects, and the last log lines of its Pods and of the operator.
func (p *Project) logDiagnostics() {
	for _, args := range [][]string{
		{"-n", p.Namespace, "get", "footfall,pods,jobs"},
		{"-n", p.Namespace, "logs", "-l", "app.kubernetes.io/name=footfall", "--prefix", "--tail=15"},
		{"-n", "footfall-system", "logs", "deployment/footfall-operator", "--tail=15"},
	} {
		output, _ := p.TryCommand("", append([]string{"kubectl"}, args...)...)
		p.t.Logf("kubectl %s\n%s", strings.Join(args, " "), output)
	}
}
