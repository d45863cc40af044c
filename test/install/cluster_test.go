//go:build slow

package install

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/sandbox/realnode"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// chartNamespace is where the chart is installed. It differs from the namespace in the chart's source manifests.
const chartNamespace = "platform"

// clusterFixture is a single-node cluster with a real kubelet and containerd, and one Project.
type clusterFixture struct {
	*stack.Project
	release
	t    *testing.T
	node *realnode.Node
	// eventCount is the number of distinct events that ingest has acknowledged.
	eventCount int
}

// The release can be installed, used, upgraded and uninstalled on a real Kubernetes node.
func TestCluster_InstallUpgradeAndUninstall(t *testing.T) {
	c := &clusterFixture{t: t, release: unpackRelease(t)}
	c.node = realnode.Start(t, c.resolvePath("bin"))
	c.node.RunCtr("images", "import", c.resolvePath("image.tar"))
	c.Project = stack.NewForCluster(c.node.Env).CreateNamespace(t)
	// Each step starts from the state that the previous one left.
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"install the chart", c.installChart},
		{"run the main use case", c.runMainUseCase},
		{"run every worker", c.runEveryWorker},
		{"RBAC", c.checkRBAC},
		{"Argo CD health", c.checkArgoCDHealth},
		{"upgrade under traffic", c.upgradeUnderTraffic},
		{"leader failover", c.checkLeaderFailover},
		{"uninstall the chart", c.uninstallChart},
		{"install the manifest", c.installManifest},
		{"restrict to one namespace", c.restrictToNamespace},
	} {
		start := time.Now()
		step.run()
		if t.Failed() {
			t.Fatalf("step %q failed", step.name)
		}
		t.Logf("%s: %.0f s", step.name, time.Since(start).Seconds())
	}
}

// runCommand runs a command line that must succeed, with the cluster's environment and no namespace flag.
func (c *clusterFixture) runCommand(args ...string) string {
	c.t.Helper()
	output, err := c.TryCommand("", args...)
	assert.NoError(c.t, err)
	return output
}

// runHelm runs helm with args in chartNamespace, and waits until the release's objects are ready or deleted.
func (c *clusterFixture) runHelm(args ...string) {
	c.t.Helper()
	timeoutFlag := "--timeout=" + assert.DefaultTimeout.String()
	helm := []string{"helm", "--namespace", chartNamespace, "--wait=watcher", timeoutFlag}
	c.runCommand(append(helm, args...)...)
}

func (c *clusterFixture) getChartPath() string {
	return c.resolvePath("footfall-" + c.version + ".tgz")
}

// installChart installs the Helm chart under the restricted Pod Security Standard. It first lints the chart, and checks
// that its schema rejects an unknown value.
func (c *clusterFixture) installChart() {
	c.Kubectl("create", "namespace", chartNamespace)
	c.Kubectl("label", "namespace", chartNamespace, c.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	stack.WaitUntilContains(c.t, `violates PodSecurity "restricted`, func() string {
		_, err := c.TryCommand("", "kubectl", "-n", chartNamespace, "run", "lax", "--image=pause:local",
			"--dry-run=server")
		return fmt.Sprint(err)
	})

	c.runCommand("helm", "lint", "--strict", c.getChartPath())
	// The chart's schema rejects a misspelled value.
	_, err := c.TryCommand("", "helm", "template", c.getChartPath(), "--set", "watchNamespace=shop")
	assert.Contains(c.t, err, "watchNamespace")
	c.runHelm("install", "footfall", c.getChartPath(), "--set", "watchNamespaces={default,"+c.Namespace+"}")
}

// runMainUseCase runs checkMainUseCase, which goes from an import to a segment, and sets eventCount. It also checks
// that a build Job ran in a real container.
func (c *clusterFixture) runMainUseCase() {
	checkMainUseCase(c.t, c.Project)
	c.eventCount = mainUseCaseEventCount
	stack.WaitUntilContains(c.t, "containerd://", func() string {
		return c.GetJSONPath("pods", `{.items[?(@.status.phase=="Succeeded")].status.containerStatuses[*].containerID}`)
	})
}

// runEveryWorker starts rules and dispatch, the two roles that the main use case does not need. It checks that a rule
// match is delivered, and that no container has restarted.
func (c *clusterFixture) runEveryWorker() {
	c.Apply(
		stack.FormatManifest("Destination", "crm", "webhook: {url: 'https://crm.example/'}\ndryRun: true"),
		stack.FormatManifest("CEPRule", "asked",
			"steps: [{name: ask, event: Asked}]\nwithin: 1h\noutputs: [{destination: crm}]"))
	c.WaitUntilReady("destination/crm", "ceprule/asked")
	c.SendBatch("web", `{"type":"track","userId":"u1","event":"Asked"}`)
	c.eventCount++
	stack.WaitUntilContains(c.t, "asked",
		func() string { return c.Footfall("deliveries", "list", "crm", "-o", "json") })
	c.assertNoRestarts()
}

func (c *clusterFixture) assertNoRestarts() {
	c.t.Helper()
	restarted := c.Kubectl("get", "pods", "--all-namespaces",
		"-o", "jsonpath={.items[*].status.containerStatuses[?(@.restartCount>0)].name}")
	assert.Equal(c.t, "containers that have restarted", restarted, "")
}

// checkArgoCDHealth runs the health script on statuses that the operator really wrote.
func (c *clusterFixture) checkArgoCDHealth() {
	c.Apply(
		stack.FormatManifest("Segment", "broken", "match: 1 +"),
		stack.FormatManifest("Segment", "early", "match: segment('later')"))
	c.Kubectl("wait", "--for=condition=Stalled", "segment/broken")
	c.Kubectl("wait", "--for=condition=Reconciling", "segment/early")
	c.WaitUntilReady("project/shop", "trackingconfig/web", "destination/crm", "ceprule/asked")
	var list struct{ Items []json.RawMessage }
	assert.NoError(c.t, json.Unmarshal([]byte(c.Kubectl("get", "footfall", "-o", "json")), &list))
	countsByHealth := map[string]int{}
	for _, object := range list.Items {
		health, _ := runHealthScript(c.t, string(object))
		countsByHealth[health]++
	}
	assert.DeepEqual(c.t, "objects by health", countsByHealth,
		map[string]int{"Healthy": 7, "Progressing": 1, "Degraded": 1})
	c.Kubectl("delete", "segment", "broken", "early")
}

// uninstallChart checks that the CRDs, the users' roles, the data and the workers outlive the operator.
func (c *clusterFixture) uninstallChart() {
	c.runHelm("uninstall", "footfall")
	c.Kubectl("-n", chartNamespace, "wait", "--for=delete", "pods", "--all")
	assert.Equal(c.t, "Role of the operator", c.Kubectl("get", "role/footfall-operator", "--ignore-not-found"), "")
	assert.Equal(c.t, "CRD count",
		strings.Count(c.Kubectl("get", "crds", "-o", "name"), ".footfall.dev"), len(listCRDPlurals(c.t)))
	assert.Equal(c.t, "member count for a viewer",
		c.Kubectl("get", "segment/best", "-o", "jsonpath={.status.members}", "--as", "footfall-viewer"), "13")
	assert.Equal(c.t, "event count", c.RunSQL("SELECT count() FROM events"), fmt.Sprint(c.eventCount))

	c.SendBatch("web", formatPayment("c", "u2", "100"))
	c.eventCount++
	c.WaitForSQL("SELECT count() FROM events", fmt.Sprint(c.eventCount))
}

// installManifest installs the operator from install.yaml, and checks that it runs a build. It also checks that the
// manifest, the kustomization and the chart produce the same objects.
func (c *clusterFixture) installManifest() {
	c.runCommand("kubectl", "apply", "--server-side", "--force-conflicts", "-f", c.resolvePath("install.yaml"))
	c.assertMembersAfterBuild("14")
	// kubectl diff exits with 1 if there is a difference.
	c.runCommand("kubectl", "diff", "--server-side", "-k", c.resolvePath("config/default"))
	chart := c.runCommand("helm", "template", "footfall", c.getChartPath(),
		"--namespace=footfall-system", "--set", "installCRDs=false,installRoles=false")
	c.runCommand("kubectl", "diff", "--server-side", "-f", c.WriteTempFile("chart.yaml", chart))
	c.runCommand("kubectl", "apply", "--dry-run=server", "-f", c.resolvePath("examples/kind"), "-n", "default")
}

// restrictToNamespace applies config/namespaced, and checks that the operator works without its ClusterRoleBinding.
func (c *clusterFixture) restrictToNamespace() {
	c.replaceInFile(c.resolvePath("config/namespaced/kustomization.yaml"), "=shop", "="+c.Namespace)
	c.replaceInFile(c.resolvePath("config/namespaced/bindings.yaml"), "namespace: shop", "namespace: "+c.Namespace)
	c.runCommand("kubectl", "apply", "-k", c.resolvePath("config/namespaced"))
	c.Kubectl("-n", "footfall-system", "rollout", "status", "deployment/footfall-operator")
	c.Kubectl("delete", "clusterrolebinding", "footfall-operator")
	c.SendBatch("web", formatPayment("d", "u3", "100"))
	c.assertMembersAfterBuild("15")
	c.assertNoRestarts()
}

// assertMembersAfterBuild runs a build, which needs a working operator, and checks the member count of the segment
// best.
func (c *clusterFixture) assertMembersAfterBuild(expected string) {
	c.t.Helper()
	c.runCommand("timeout", "120", "footfall", "-n", c.Namespace, "build")
	assert.Equal(c.t, "member count", c.GetJSONPath("segment/best", "{.status.members}"), expected)
}

// replaceInFile replaces the first occurrence of original, which must exist, in the file at path.
func (c *clusterFixture) replaceInFile(path, original, replacement string) {
	c.t.Helper()
	content := readFile(c.t, path)
	assert.Contains(c.t, content, original)
	assert.NoError(c.t, os.WriteFile(path, []byte(strings.Replace(content, original, replacement, 1)), 0o600))
}
