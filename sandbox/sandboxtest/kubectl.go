package sandboxtest

import (
	"os"
	"path/filepath"
	"testing"

	"footfall.dev/footfall/sandbox/internal/fetch"
	"footfall.dev/footfall/test/assert"
)

// FetchKubectl returns the path of the sandbox's kubectl, for commands that need no cluster, such as kustomize. It
// downloads the Kubernetes executables unless they are cached.
func FetchKubectl(t testing.TB) string {
	t.Helper()
	binDirectory, err := fetch.Kubernetes(t.Context(), os.Stderr)
	assert.NoError(t, err)
	return filepath.Join(binDirectory, "kubectl")
}
