// Command footfall-sandbox runs all of Footfall on one Linux machine. See package sandbox.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"footfall.dev/footfall/sandbox"
)

func main() {
	sandbox.RunClickHouseIfRequested()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "footfall-sandbox:", err)
		os.Exit(1)
	}
}
