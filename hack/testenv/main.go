// Testenv starts one ClickHouse, runs a command whose tests share it through package clickhousetest, and stops it:
//
//	go run ./hack/testenv go test -tags integration ./internal/...
//
// If FOOTFALL_SHARDED is set, it starts a cluster of two shards.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/clickhousetest"
)

func main() {
	if err := runWithClickHouse(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		os.Exit(1)
	}
}

// runWithClickHouse runs command with the connection settings of a temporary ClickHouse in its environment.
func runWithClickHouse(command []string) (err error) {
	if len(command) == 0 {
		return errors.New("usage: testenv COMMAND [ARGUMENT...]")
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()

	directory, err := os.MkdirTemp("", "footfall-testenv-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(directory)) }()

	shardCount := 1
	if sandboxtest.IsSharded() {
		shardCount = 2
	}
	server, stopServer, err := sandboxtest.RunClickHouse(ctx, directory, shardCount)
	if err != nil {
		return fmt.Errorf("starting ClickHouse: %w", err)
	}
	defer stopServer()
	settings, err := json.Marshal(clickhousetest.NewServer(server))
	if err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), clickhousetest.ServerVariable+"="+string(settings))
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running %s: %w", command[0], err)
	}
	return nil
}
