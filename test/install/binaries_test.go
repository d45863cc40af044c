//go:build slow

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

// TestBinaries_FromArchive checks that the binaries in the release archive report its version, and run the main use
// case.
func TestBinaries_FromArchive(t *testing.T) {
	r := unpackRelease(t)
	for _, program := range []string{"footfall", "footfall-sandbox"} {
		output := toolbox.RunCommand(t, exec.Command(r.resolvePath("bin/"+program), "--version"))
		assert.Equal(t, "version", output, program+" version "+r.version+"\n")
	}
	checkMainUseCaseInSandbox(t, r.resolvePath("bin"))
}

// TestBinaries_FromClone builds only what is committed, and deletes the sources before it runs the binaries.
func TestBinaries_FromClone(t *testing.T) {
	skipWithoutArchive(t)
	origin, err := filepath.Abs(repositoryRoot)
	assert.NoError(t, err)
	cloneDirectory := t.TempDir()
	git := toolbox.RequireProgram(t, "git", "git")
	toolbox.RunCommand(t, exec.Command(git, "clone", "--quiet", "file://"+origin, cloneDirectory))

	binaryDirectory := t.TempDir()
	install := exec.Command("go", "install", "./cmd/...")
	install.Dir = cloneDirectory
	install.Env = append(os.Environ(), "GOBIN="+binaryDirectory)
	toolbox.RunCommand(t, install)
	assert.NoError(t, os.RemoveAll(cloneDirectory))
	checkMainUseCaseInSandbox(t, binaryDirectory)
}

// checkMainUseCaseInSandbox runs checkMainUseCase with the binaries in binaryDirectory, from outside the checkout.
func checkMainUseCaseInSandbox(t *testing.T, binaryDirectory string) {
	t.Chdir(t.TempDir())
	sandbox, err := stack.StartWithBinaries(binaryDirectory)
	t.Cleanup(func() { assert.NoError(t, sandbox.Close()) })
	assert.NoError(t, err)
	checkMainUseCase(t, sandbox.CreateNamespace(t))
}
