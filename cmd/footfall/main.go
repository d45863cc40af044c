// Command footfall is the operator, every worker, and the CLI. Package cli defines its subcommands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"footfall.dev/footfall/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Restore the default handlers after the first signal, so that a second one kills the process.
	context.AfterFunc(ctx, stop)
	if err := cli.NewRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "footfall:", err)
		os.Exit(1)
	}
}
