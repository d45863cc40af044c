// Package browser runs test scripts against a real Chromium, through Playwright.
package browser

import (
	"embed"
	"os/exec"
	"path/filepath"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/toolbox"
)

//go:embed driver.js package.json package-lock.json
var driverFiles embed.FS

// RunScript runs the ES module at scriptPath and returns its output. The module's default export must be an async
// function that takes a Playwright BrowserContext followed by args. Pages can reach only 127.0.0.1, localhost and the
// names under .test, which resolve to 127.0.0.1. The test fails if a page requests another host. driver.js
// describes the options that a module may export.
func RunScript(t testing.TB, scriptPath string, args ...string) string {
	t.Helper()
	chromium := toolbox.RequireProgram(t, "chromium", "chromium")
	node := toolbox.RequireProgram(t, "node", "nodejs")
	driverPath := filepath.Join(toolbox.InstallNodePackages(t, "playwright", driverFiles), "driver.js")
	absoluteScriptPath, err := filepath.Abs(scriptPath)
	assert.NoError(t, err)
	nodeArgs := append([]string{driverPath, chromium, absoluteScriptPath}, args...)
	return toolbox.RunCommand(t, exec.CommandContext(t.Context(), node, nodeArgs...))
}
