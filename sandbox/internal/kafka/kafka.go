// Package kafka runs the sandbox's Apache Kafka: one broker, which is also its own KRaft controller.
package kafka

import (
	"context"
	_ "embed" // for server.properties
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/sandbox/internal/fetch"
	"footfall.dev/footfall/sandbox/internal/process"
)

// clusterID is an arbitrary 16 bytes in base64. It can be constant, because this broker never connects to another.
const clusterID = "Zm9vdGZhbGwtc2FuZGJveA"

// propertiesFormat is server.properties, as a format whose arguments are Settings.Broker and Settings.Controller.
//
//go:embed server.properties
var propertiesFormat string

// Settings holds the listen addresses, which must stay the same across restarts. It is stored in settings.json.
type Settings struct {
	Broker     string `json:"Broker"`
	Controller string `json:"Controller"`
	// ExtraProperties is appended to server.properties, and overrides its values.
	ExtraProperties string `json:"-"`
}

// Addresses returns the fields that need a free port, for ports.Allocate.
func (s *Settings) Addresses() []*string { return []*string{&s.Broker, &s.Controller} }

// Start starts a broker with its data in directory, and waits until it is ready.
func Start(ctx context.Context, jvm fetch.JVM, directory, logPath string, settings Settings) (*process.Server, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	properties := fmt.Sprintf(propertiesFormat, settings.Broker, settings.Controller) + settings.ExtraProperties
	if err := os.WriteFile(filepath.Join(directory, "server.properties"), []byte(properties), 0o600); err != nil {
		return nil, err
	}
	if err := formatStorage(ctx, jvm, directory, logPath); err != nil {
		return nil, fmt.Errorf("formatting Kafka's storage: %w", err)
	}
	server := &process.Server{
		Name:        "Kafka",
		Command:     newJavaCommandLine(jvm, "kafka.Kafka", "server.properties"),
		Dir:         directory,
		LogPath:     logPath,
		CheckReady:  func(ctx context.Context) error { return checkBrokerRegistered(ctx, settings.Broker) },
		GracePeriod: 10 * time.Second,
	}
	return server, server.Start(ctx)
}

// formatStorage initializes the broker's metadata in directory, unless an earlier start did.
func formatStorage(ctx context.Context, jvm fetch.JVM, directory, logPath string) error {
	if _, err := os.Stat(filepath.Join(directory, "data", "meta.properties")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	argv := newJavaCommandLine(jvm,
		"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", "server.properties")
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = directory
	return process.Run(cmd, logPath)
}

// newJavaCommandLine returns the command line that runs args on jvm. Its options favour start-up time over throughput:
// only the C1 compiler, the serial garbage collector, and no bytecode verification.
func newJavaCommandLine(jvm fetch.JVM, args ...string) []string {
	return append([]string{
		jvm.Java, "-Xms128m", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:+ExitOnOutOfMemoryError",
		"-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=.",
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-cp", jvm.ClassPath,
	}, args...)
}

// checkBrokerRegistered returns nil if the broker at addr appears in the cluster's metadata. That happens once the
// KRaft controller has unfenced the broker, which allows it to serve clients.
func checkBrokerRegistered(ctx context.Context, addr string) error {
	conn, err := kafkago.DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	brokers, err := conn.Brokers()
	if err != nil {
		return fmt.Errorf("listing the brokers at %s: %w", addr, err)
	}
	if len(brokers) == 0 {
		return errors.New("the broker is still fenced")
	}
	return nil
}
