package toolbox

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"footfall.dev/footfall/test/assert"
)

// Script is the path of a Node program that reads a JSON request from standard input and writes a JSON response to
// standard output.
type Script string

// BundleScript compiles the TypeScript file entryPath, which imports sources from sdkDirectory, into a Script.
func BundleScript(t testing.TB, sdkDirectory, entryPath string) Script {
	t.Helper()
	readFile := func(path string) *fstest.MapFile {
		content, err := os.ReadFile(path)
		assert.NoError(t, err)
		return &fstest.MapFile{Data: content}
	}
	// Go's test cache tracks the files that the test process reads, and not those that esbuild reads.
	readFile(entryPath)
	err := filepath.WalkDir(filepath.Join(sdkDirectory, "src"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			readFile(path)
		}
		return err
	})
	assert.NoError(t, err)

	packageFiles := fstest.MapFS{
		"package.json":      readFile(filepath.Join(sdkDirectory, "package.json")),
		"package-lock.json": readFile(filepath.Join(sdkDirectory, "package-lock.json")),
	}
	esbuild := filepath.Join(InstallNodePackages(t, "sdk", packageFiles), "node_modules/.bin/esbuild")
	outputPath := filepath.Join(t.TempDir(), "script.mjs")
	RunCommand(t, exec.CommandContext(t.Context(), esbuild, entryPath,
		"--bundle", "--platform=node", "--format=esm", "--outfile="+outputPath))
	return Script(outputPath)
}

// Call runs the script with request as its input, and decodes its output into response. Node runs with eval disabled,
// as a page with a strict Content-Security-Policy does.
func (s Script) Call(t testing.TB, request, response any) {
	t.Helper()
	input, err := json.Marshal(request)
	assert.NoError(t, err)
	node := RequireProgram(t, "node", "nodejs")
	cmd := exec.CommandContext(t.Context(), node, "--disallow-code-generation-from-strings", string(s))
	cmd.Stdin = bytes.NewReader(input)
	assert.NoError(t, json.Unmarshal([]byte(RunCommand(t, cmd)), response))
}
