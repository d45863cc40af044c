package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
)

// writeEnvFile writes the file that a shell sources to use the sandbox. It puts kubectl and footfall on PATH. For that,
// it also replaces the symbolic link bin/kubectl with one to kubectlPath.
func (s *Sandbox) writeEnvFile(stored *settings, kubectlPath, footfallPath string) error {
	// A symbolic link keeps the servers in kubectl's own directory off the user's PATH.
	if err := os.RemoveAll(s.getKubectlPath()); err != nil {
		return err
	}
	if err := os.Symlink(kubectlPath, s.getKubectlPath()); err != nil {
		return err
	}
	variables := []string{
		"KUBECONFIG=" + quoteForShell(s.joinPath("kubeconfig")),
		"PATH=" + quoteForShell(s.joinPath("bin")+":"+filepath.Dir(footfallPath)) + ":$PATH",
		"FOOTFALL_SANDBOX=" + quoteForShell(s.directory),
		"FOOTFALL_KAFKA=" + stored.Kafka.Broker,
		"FOOTFALL_CLICKHOUSE=" + stored.ClickHouse.Native,
		"FOOTFALL_CLICKHOUSE_HTTP=http://" + stored.ClickHouse.HTTP,
		"FOOTFALL_CLICKHOUSE_USER=" + clickhouse.User,
		"FOOTFALL_CLICKHOUSE_PASSWORD=" + quoteForShell(stored.ClickHouse.Password),
	}
	return writeFileAtomically(s.joinPath("env"), func(out io.Writer) error {
		for _, variable := range variables {
			if _, err := io.WriteString(out, "export "+variable+"\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

// shellSafePattern matches a string that needs no quotes.
var shellSafePattern = regexp.MustCompile(`^[\w./:@+-]+$`)

// quoteForShell returns value as one word of a POSIX shell.
func quoteForShell(value string) string {
	if shellSafePattern.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
