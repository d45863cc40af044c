//go:build slow

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

// listSandboxProcesses returns the command lines of the running processes whose arguments or executable are under the
// sandbox's temporary directory.
func listSandboxProcesses(t *testing.T) (commandLines []string) {
	t.Helper()
	directories, err := filepath.Glob("/proc/[0-9]*")
	assert.NoError(t, err)
	for _, directory := range directories {
		// A process may exit between the glob and these reads.
		commandLine, _ := os.ReadFile(filepath.Join(directory, "cmdline"))
		executable, _ := os.Readlink(filepath.Join(directory, "exe"))
		if strings.Contains(string(commandLine)+executable, filepath.Dir(sandbox.Dir)) {
			commandLines = append(commandLines, string(commandLine))
		}
	}
	return commandLines
}

// checkShopVisit uses the demo's site in Chromium, and checks that the sample objects record the visit.
func checkShopVisit(t *testing.T, shop *stack.Project) {
	browser.RunScript(t, "testdata/shop/scenario.js", shop.WorkerURL("site"))
	shop.WaitForSQL(`
		SELECT JSONExtractInt(properties, 'ipv'), JSONExtractInt(properties, 'gold_copper') FROM events
		WHERE page = 'lottery' AND event = 'Page Report' AND NOT startsWith(message_id, 'generated')`, "1\t1")
	shop.WaitForJSONPath("eventdefinition/add-to-cart-button", "{.status.matches}", "1")
	shop.WaitForSQL(`
		SELECT JSONHas(properties, 'sku') FROM events
		WHERE event = 'Product Added' AND import_id = '' AND NOT startsWith(message_id, 'generated')`, "1")
	shop.Footfall("build")
	shop.WaitUntilReady("rule/abandoned-cart", "destination/crm")
	assert.Contains(t, shop.Footfall("rule", "backtest", "abandoned-cart"), "user:generated-0")
}

// TestSandbox_DemoSurvivesRestart loads the demo, stops and starts the sandbox, and checks that its URLs and results
// are unchanged. The sandbox is shared, so this test cannot run in parallel.
func TestSandbox_DemoSurvivesRestart(t *testing.T) {
	shop := sandbox.CreateNamespace(t).WithNamespace("shop")
	t.Cleanup(func() { shop.Kubectl("delete", "namespace", "shop") })
	assert.Contains(t, shop.ControlSandbox("demo"), "segment.footfall.dev/lapsed-spenders   True",
		"tagdefinition.footfall.dev/spend", "B works differently where gender is female")
	samples := shop.GetJSONPath("tags,segments", `{range .items[*]}{.metadata.name} `+
		`{.status.conditions[?(@.type=="Ready")].status} {.status.people}{.status.members}{"\n"}{end}`)
	for line := range strings.Lines(samples) {
		fields := strings.Fields(line)
		if len(fields) != 3 || fields[1] != "True" || fields[2] == "0" {
			t.Errorf("expected a sample that is Ready and has people, got: %s", line)
		}
	}
	t.Run("a visit to the shop", func(t *testing.T) { checkShopVisit(t, shop.WithTest(t)) })

	getIngestURL := func() string { return shop.ControlSandbox("url", "shop", "ingest") }
	describeState := func() string {
		return getIngestURL() + shop.Footfall("members", "win-back") + shop.Footfall("build")
	}
	stateBefore := describeState()
	assert.Contains(t, stateBefore, "generated-0")

	// runInShell adds neither a namespace nor a directory flag to commandLine.
	runInShell := func(commandLine string) string {
		output, err := shop.TryCommand("", strings.Fields(commandLine)...)
		assert.Equal(t, "error from "+commandLine, err, nil)
		return output
	}
	runInShell("kubectl config set-context --current --namespace=shop")
	defer runInShell("kubectl config set-context --current --namespace=default")
	assert.Greater(t, "process count before down", len(listSandboxProcesses(t)), 5)
	shop.ControlSandbox("down")
	assert.Equal(t, "processes after down", strings.Join(listSandboxProcesses(t), "\n"), "")
	shop.ControlSandbox("up", "--detach")
	assert.WaitUntilEqual(t, nil, func() error {
		_, err := shop.TryFootfall("members", "win-back")
		return err
	})
	assert.Equal(t, "state after down and up", describeState(), stateBefore)
	assert.Equal(t, "namespace of the context",
		runInShell("kubectl config view --minify -o jsonpath={..namespace}"), "shop")
	assert.Equal(t, "URL without --dir", runInShell("footfall-sandbox url shop ingest"), getIngestURL())
}
