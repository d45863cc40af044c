package sandbox

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/test/assert"
)

// newTestSandbox returns a sandbox and its progress output. Its path needs shell quoting, and is too long for a socket.
func newTestSandbox(t *testing.T) (*Sandbox, *strings.Builder) {
	t.Helper()
	progress := &strings.Builder{}
	s, err := New(filepath.Join(t.TempDir(), "Zoë's $HOME "+strings.Repeat("x", 110)), progress)
	assert.NoError(t, err)
	assert.NoError(t, s.createDirectories())
	return s, progress
}

// assertOneLineError fails the test unless err has a message of one line that contains substring.
func assertOneLineError(t *testing.T, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) || strings.Contains(err.Error(), "\n") {
		t.Errorf("expected a one-line error with %q, got %v", substring, err)
	}
}

func TestSandbox_MissingPrerequisiteIsOneLineError(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	s, progress := newTestSandbox(t)
	assertOneLineError(t, s.UpDetached(t.Context(), "footfall"), "install micromamba")
	assertOneLineError(t, s.Up(t.Context(), "footfall"), "install micromamba")
	assert.Equal(t, "progress output", progress.String(), "")

	_, err := FindFootfall("")
	assertOneLineError(t, err, "install footfall")
}

// While the sandbox is not running, ServiceURL fails and Down succeeds.
func TestSandbox_CommandsWithoutSupervisor(t *testing.T) {
	s, _ := newTestSandbox(t)
	_, err := s.ServiceURL(t.Context(), "shop", "ingest")
	assertOneLineError(t, err, "not up")
	assert.NoError(t, s.Down(t.Context()))
}

func TestLoadOrCreateSettings_ReusesPortsAndReportsConflict(t *testing.T) {
	s, _ := newTestSandbox(t)
	created, err := s.loadOrCreateSettings()
	assert.NoError(t, err)
	loaded, err := s.loadOrCreateSettings()
	assert.NoError(t, err)
	assert.DeepEqual(t, "settings", loaded, created)

	listener, err := net.Listen("tcp", created.Kafka.Broker)
	assert.NoError(t, err)
	defer func() { _ = listener.Close() }()
	_, err = s.loadOrCreateSettings()
	assertOneLineError(t, err, "port "+ports.GetPort(created.Kafka.Broker))
}
