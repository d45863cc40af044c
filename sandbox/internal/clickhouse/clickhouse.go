// Package clickhouse runs the sandbox's ClickHouse: the embedded build (libchdb), loaded by a child process and made to
// listen as a server.
//
// That build aborts when a connection is reset, so clients connect through relays (see package relay).
package clickhouse

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for config.xml and users.xml
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/sandbox/internal/process"
	"footfall.dev/footfall/sandbox/internal/relay"
)

// User is the account with all privileges.
const User = "footfall"

// maxBytesVariable is the environment variable with the memory limit of each server, in bytes. Without it, ClickHouse
// derives the limit from the machine's memory.
const maxBytesVariable = "FOOTFALL_SANDBOX_CLICKHOUSE_MAX_BYTES"

// The server's configuration files, as formats for writeConfig.
var (
	//go:embed config.xml
	configFormat string
	//go:embed users.xml
	usersFormat string
)

// Settings holds the values that must stay the same across restarts of one server. It is stored in settings.json.
type Settings struct {
	// Native and HTTP are the addresses of the relays, to which clients connect.
	Native string `json:"Native"`
	HTTP   string `json:"HTTP"`
	// InnerNative and InnerHTTP are the addresses of the server itself.
	InnerNative string `json:"InnerNative"`
	InnerHTTP   string `json:"InnerHTTP"`
	// Password is that of User.
	Password string `json:"Password"`
	// Shards lists all servers of the cluster, including this one. StartCluster sets it.
	Shards []Settings `json:"-"`
}

// Addresses returns the fields that need a free port, for ports.Allocate.
func (s *Settings) Addresses() []*string {
	return []*string{&s.Native, &s.HTTP, &s.InnerNative, &s.InnerHTTP}
}

// Server is a ClickHouse process and its relays.
type Server struct {
	*process.Server
	relays []*relay.Relay
}

// Start starts a server with its data in directory, and its relays, and waits until it is ready. libraryPath is the
// path of libchdb.so. The server runs in a child process of the current program, which must call RunIfRequested.
func Start(ctx context.Context, libraryPath, directory, logPath string, settings Settings) (*Server, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding the current executable: %w", err)
	}
	if err := writeConfig(directory, settings, settings.Password); err != nil {
		return nil, err
	}
	server := &Server{Server: &process.Server{
		Name: "ClickHouse",
		// The child runs RunIfRequested. The argument only labels it in the output of ps.
		Command: []string{executable, "clickhouse"},
		Env: []string{
			libraryVariable + "=" + libraryPath,
			"TZ=UTC",
			"CLICKHOUSE_DATA=" + filepath.Join(directory, "data") + "/",
			"CLICKHOUSE_MAX_BYTES=" + cmp.Or(os.Getenv(maxBytesVariable), "0"),
		},
		Dir:        directory,
		LogPath:    logPath,
		CheckReady: process.NewHTTPCheck(http.DefaultClient, "http://"+settings.HTTP+"/ping"),
	}}
	innerByRelayAddr := map[string]string{settings.Native: settings.InnerNative, settings.HTTP: settings.InnerHTTP}
	for relayAddr, innerAddr := range innerByRelayAddr {
		r, err := relay.Listen(relayAddr, func() []string { return []string{innerAddr} })
		if err != nil {
			server.Stop()
			return nil, fmt.Errorf("starting a relay for ClickHouse: %w", err)
		}
		server.relays = append(server.relays, r)
	}
	if err := server.Start(ctx); err != nil {
		server.Stop()
		return nil, err
	}
	return server, nil
}

// writeConfig writes config.xml and users.xml to directory. Each element of passwords becomes a valid password of User,
// and settings.Password is not used for that.
func writeConfig(directory string, settings Settings, passwords ...string) error {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	var authMethods []byte
	for i, password := range passwords {
		authMethods = fmt.Appendf(authMethods, "<m%d><password_sha256_hex>%x</password_sha256_hex></m%[1]d>",
			i, sha256.Sum256([]byte(password)))
	}
	configXML := fmt.Appendf(nil, configFormat,
		ports.GetPort(settings.InnerNative), ports.GetPort(settings.InnerHTTP), formatRemoteServers(settings.Shards))
	usersXML := fmt.Appendf(nil, usersFormat, User, authMethods)
	return errors.Join(
		os.WriteFile(filepath.Join(directory, "config.xml"), configXML, 0o600),
		os.WriteFile(filepath.Join(directory, "users.xml"), usersXML, 0o600),
	)
}

// SetPasswords replaces the passwords of User. It restarts the server, because the embedded build cannot alter a user.
func (s *Server) SetPasswords(ctx context.Context, settings Settings, passwords ...string) error {
	s.Kill()
	if err := writeConfig(s.Dir, settings, passwords...); err != nil {
		return err
	}
	return s.Start(ctx)
}

// DropConnections closes every client connection, and leaves the server running.
func (s *Server) DropConnections() {
	for _, r := range s.relays {
		r.DropConnections()
	}
}

// Stop kills the server and closes its relays. The embedded build has no graceful shutdown, but every write that it has
// acknowledged is on disk.
func (s *Server) Stop() {
	s.Kill()
	for _, r := range s.relays {
		r.Close()
	}
}
