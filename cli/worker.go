package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"footfall.dev/footfall/workers"
	"footfall.dev/footfall/workers/api"
	"footfall.dev/footfall/workers/build"
	"footfall.dev/footfall/workers/dispatch"
	"footfall.dev/footfall/workers/ingest"
	"footfall.dev/footfall/workers/rules"
	"footfall.dev/footfall/workers/window"
)

// newWorkerCommand returns the hidden command that the operator's Deployments and Jobs run. Its subcommands and flags
// must match the container arguments that package controllers generates.
func newWorkerCommand() *cobra.Command {
	var scheduledDate string
	runBuild := func(ctx context.Context, pod *workers.Pod) error { return build.Run(ctx, pod, scheduledDate) }
	buildCmd := newWorkerRoleCommand("build", "Build the objects that are due, and exit", runBuild)
	buildCmd.Flags().StringVar(&scheduledDate, "slot", "", "date of the latest scheduled daily build that is due")

	cmd := &cobra.Command{Use: "worker", Short: "Run a worker, as the operator's Pods do", Hidden: true}
	cmd.AddCommand(
		buildCmd,
		newWorkerRoleCommand("ingest", "Receive events from clients, and write them to Kafka", ingest.Run),
		newWorkerRoleCommand("window", "Copy events from Kafka to ClickHouse", window.Run),
		newWorkerRoleCommand("rules", "Evaluate server-side rules and live segments", rules.Run),
		newWorkerRoleCommand("dispatch", "Deliver messages to Destinations", dispatch.Run),
		newWorkerRoleCommand("api", "Serve the HTTP API and the console", api.Run),
	)
	return cmd
}

// newWorkerRoleCommand returns the subcommand role, which loads the Pod's configuration and calls run with it.
func newWorkerRoleCommand(role, description string, run func(context.Context, *workers.Pod) error) *cobra.Command {
	return &cobra.Command{
		Use:   role,
		Short: description,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			klog.SetSlogLogger(slog.Default())
			pod, err := workers.LoadPod(cmd.Context())
			if err != nil {
				return err
			}
			slog.Info("starting", "role", role, "namespace", pod.Project.Namespace)
			return run(cmd.Context(), pod)
		},
	}
}
