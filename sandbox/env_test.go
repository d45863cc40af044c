//go:build integration

package sandbox

import (
	"os/exec"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestWriteEnvFile_QuotesPathsForShell(t *testing.T) {
	s, _ := newTestSandbox(t)
	assert.NoError(t, s.writeEnvFile(&settings{}, "/opt/kubectl", "/my tools/footfall"))
	shell := exec.Command("/bin/sh", "-c", `. "$0"; printf '%s\n' "$KUBECONFIG" "$PATH"`, s.joinPath("env"))
	shell.Env = []string{"PATH=/bin"}
	output, err := shell.Output()
	assert.NoError(t, err)
	expected := s.joinPath("kubeconfig") + "\n" + s.joinPath("bin") + ":/my tools:/bin\n"
	assert.Equal(t, "KUBECONFIG and PATH", string(output), expected)
}
