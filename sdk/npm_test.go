//go:build slow

package sdk_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/toolbox"
)

// The test installs the npm package from its tarball, type-checks a site against it in strict mode, and runs that site
// under Node, which has no DOM.
func TestPackage_ImportsOnAServer(t *testing.T) {
	siteDirectory := t.TempDir()
	runNPMScript(t, "tarball", "--", "--pack-destination", siteDirectory)
	assert.NoError(t, os.CopyFS(siteDirectory, os.DirFS("testdata/site")))
	tarballs, err := filepath.Glob(filepath.Join(siteDirectory, "*.tgz"))
	assert.NoError(t, err)
	tsc, err := filepath.Abs("node_modules/.bin/tsc")
	assert.NoError(t, err)
	runInSite := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = siteDirectory
		return toolbox.RunCommand(t, cmd)
	}

	runInSite("npm", append([]string{"install", "--offline", "--no-audit", "--no-fund"}, tarballs...)...)
	runInSite(tsc, "--strict", "--module", "nodenext", "--skipDefaultLibCheck", "render.ts")
	output := runInSite("node", "render.js")
	assert.Equal(t, "output", strings.TrimSpace(output), "rendered with 0 new globals")
}

// runNPMScript runs a script of the SDK's package.json, and returns its output.
func runNPMScript(t *testing.T, args ...string) string {
	t.Helper()
	toolbox.RequireProgram(t, "node", "nodejs")
	toolbox.RequireProgram(t, "npm", "npm")
	cmd := exec.CommandContext(t.Context(), "../hack/npm.sh", append([]string{"sdk"}, args...)...)
	return toolbox.RunCommand(t, cmd)
}
