package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"footfall.dev/footfall/config"
)

// readEmbeddedManifests concatenates the YAML files in the given subdirectories of config/ into one stream.
func readEmbeddedManifests(directories ...string) (string, error) {
	var documents []string
	for _, directory := range directories {
		paths, err := fs.Glob(config.Files, directory+"/*.yaml")
		if err != nil {
			return "", err
		}
		for _, path := range paths {
			content, err := config.Files.ReadFile(path)
			if err != nil {
				return "", err
			}
			documents = append(documents, string(content))
		}
	}
	return strings.Join(documents, "\n---\n"), nil
}

// getKubectlPath returns the path of the symbolic link to kubectl that writeEnvFile creates.
func (s *Sandbox) getKubectlPath() string { return s.joinPath("bin", "kubectl") }

// newAdminCommand returns a command whose kubeconfig is that of the sandbox's administrator.
func (s *Sandbox) newAdminCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+s.joinPath("kubeconfig"),
		"KUBECACHEDIR="+s.joinPath("run", "kubectl"),
		"KUBERC=off",
	)
	return cmd
}

// runKubectl runs kubectl with args and stdin. Its output appears only in the error.
func (s *Sandbox) runKubectl(ctx context.Context, stdin string, args ...string) error {
	cmd := s.newAdminCommand(ctx, s.getKubectlPath(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return nil
}
