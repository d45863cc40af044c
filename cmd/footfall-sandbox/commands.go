package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/base/version"
	"footfall.dev/footfall/sandbox"
)

// commandState holds the flags that subcommands share, and the sandbox that they select.
type commandState struct {
	directory string
	// footfallPath is the value of --footfall, which PreRunE replaces by an absolute path.
	footfallPath string
	// sandbox is set by the root command's PersistentPreRunE.
	sandbox *sandbox.Sandbox
}

// serverAction is a method of sandbox.Sandbox that acts on the server with a given name.
type serverAction func(*sandbox.Sandbox, context.Context, string) error

// newRootCommand returns the footfall-sandbox command, with all of its subcommands.
func newRootCommand() *cobra.Command {
	state := &commandState{}
	root := &cobra.Command{
		Use:           "footfall-sandbox",
		Short:         "Run Footfall with Kubernetes, Kafka and ClickHouse on this machine, without Docker or root",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			var err error
			state.sandbox, err = sandbox.New(state.directory, cmd.ErrOrStderr())
			return err
		},
	}
	root.PersistentFlags().StringVar(&state.directory, "dir", cmp.Or(os.Getenv("FOOTFALL_SANDBOX"), ".sandbox"),
		"directory for the data, settings and logs")
	servers := []string{"kafka", "clickhouse", "clickhouse-2", "kubernetes"}
	root.AddCommand(
		state.newUpCommand(),
		state.newDemoCommand(),
		state.newDownCommand(),
		state.newURLCommand(),
		state.newServerCommand("stop", "Kill a store or the API server with SIGKILL, and leave it stopped",
			(*sandbox.Sandbox).StopServer, servers),
		state.newServerCommand("start", "Start a stopped server, and wait until it is ready",
			(*sandbox.Sandbox).StartServer, servers),
		state.newServerCommand("cut", "Drop every open connection to a store",
			(*sandbox.Sandbox).DropConnections, []string{"clickhouse"}),
	)
	return root
}

// addFootfallFlag adds --footfall to cmd, and resolves it before cmd runs.
func (s *commandState) addFootfallFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.footfallPath, "footfall", "",
		"binary that Pods run (default: footfall in this program's directory, else on PATH)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		var err error
		s.footfallPath, err = sandbox.FindFootfall(s.footfallPath)
		return err
	}
}

func (s *commandState) newUpCommand() *cobra.Command {
	var detach bool
	var shardCount uint8
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start the servers and the operator",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.sandbox.ShardCount = int(shardCount)
			if detach {
				return s.sandbox.UpDetached(cmd.Context(), s.footfallPath)
			}
			return s.sandbox.Up(cmd.Context(), s.footfallPath)
		},
	}
	cmd.Flags().BoolVar(&detach, "detach", false, "return once the operator is available, and keep running")
	cmd.Flags().Uint8Var(&shardCount, "shards", 0,
		"number of ClickHouse servers in a new sandbox, which form the cluster named sandbox (default 1)")
	s.addFootfallFlag(cmd)
	return cmd
}

func (s *commandState) newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Start the sandbox, apply the samples, and build them on the generated events of a shop",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.sandbox.RunDemo(cmd.Context(), s.footfallPath, cmd.OutOrStdout())
		},
	}
	s.addFootfallFlag(cmd)
	return cmd
}

func (s *commandState) newDownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop every process, and keep the data",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return s.sandbox.Down(cmd.Context()) },
	}
}

func (s *commandState) newURLCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "url NAMESPACE ingest|api|site",
		Short: "Print the local URL of a Project's Service",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			url, err := s.sandbox.ServiceURL(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), url)
			return err
		},
	}
}

// newServerCommand returns the fault-injection subcommand called name. The subcommand takes one argument, which must be
// an element of servers, and calls action with it.
func (s *commandState) newServerCommand(
	name, description string, action serverAction, servers []string,
) *cobra.Command {
	return &cobra.Command{
		Use:       name + " " + strings.Join(servers, "|"),
		Short:     description,
		ValidArgs: servers,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(servers, args[0]) {
				return fmt.Errorf("%s takes %s", name, strings.Join(servers, " or "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return action(s.sandbox, cmd.Context(), args[0]) },
	}
}
