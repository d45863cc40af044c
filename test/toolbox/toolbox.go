// Package toolbox locates the external programs that tests run, and installs pinned packages for them in the user's
// cache directory.
package toolbox

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"footfall.dev/footfall/test/assert"
)

// RequireProgram returns the path of the program name. If it is not on PATH, RequireProgram skips the test, or fails it
// in CI, where a skip would look like a success. The message names debianPackage as the way to install it.
func RequireProgram(t testing.TB, name, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	const format = "this test needs %s on PATH; on Debian, run: apt-get install %s"
	if os.Getenv("CI") != "" {
		t.Fatalf(format, name, debianPackage)
	}
	t.Skipf(format, name, debianPackage)
	return ""
}

// InstallCached copies files to a directory in the user's cache, runs command there, and returns the directory. The
// cache key is name plus a hash of files and command. A file lock serializes concurrent test processes.
func InstallCached(t testing.TB, name string, files fs.FS, command ...string) string {
	t.Helper()
	cacheDirectory, err := os.UserCacheDir()
	assert.NoError(t, err)
	directory := filepath.Join(cacheDirectory, "footfall", name+"-"+hashInstallInputs(t, files, command))
	assert.NoError(t, os.MkdirAll(filepath.Dir(directory), 0o755))

	lock := flock.New(directory + ".lock")
	assert.NoError(t, lock.Lock())
	defer func() { assert.NoError(t, lock.Close()) }()

	markerPath := filepath.Join(directory, ".finished")
	if _, err := os.Stat(markerPath); err == nil {
		return directory
	}
	assert.NoError(t, os.RemoveAll(directory))
	assert.NoError(t, os.CopyFS(directory, files))
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = directory
	RunCommand(t, cmd)
	assert.NoError(t, os.WriteFile(markerPath, nil, 0o644))
	return directory
}

// InstallNodePackages runs `npm ci` on the package-lock.json in files, through InstallCached.
func InstallNodePackages(t testing.TB, name string, files fs.FS) string {
	t.Helper()
	npm := RequireProgram(t, "npm", "npm")
	return InstallCached(t, name, files, npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund")
}

// RunCommand returns the combined standard output and standard error of cmd, and stops the test if cmd fails.
func RunCommand(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("running %s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// hashInstallInputs returns a short hexadecimal hash of command and of the paths and contents of files.
func hashInstallInputs(t testing.TB, files fs.FS, command []string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", command)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%q%q", path, content)
		return err
	})
	assert.NoError(t, err)
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}
