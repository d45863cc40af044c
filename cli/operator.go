package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/controllers"
	"footfall.dev/footfall/internal/base/version"
	"footfall.dev/footfall/internal/spec/project"
)

func newOperatorCommand(globals *globalFlags) *cobra.Command {
	options := controllers.Options{MetricsAddress: project.ListenAddress(project.MetricsPort), Clock: clock.RealClock{}}
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Run the operator",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runOperator(cmd.Context(), globals, options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Image, "image", "footfall:dev", "container image of the workers and the build Jobs")
	flags.StringSliceVar(&options.Namespaces, "watch-namespaces", nil, "watch only these namespaces (default: all)")
	flags.StringVar(&options.LeaderElection.Identity, "leader-elect-as", "",
		"enable leader election with this identity, which must be unique to the process")
	return cmd
}

// runOperator runs the controllers until ctx ends. The leader-election Lease is in the kubeconfig's namespace.
func runOperator(ctx context.Context, globals *globalFlags, options controllers.Options) error {
	for _, namespace := range options.Namespaces {
		// This also rejects the empty string, which would select every namespace.
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("--watch-namespaces: %q is not the name of a namespace", namespace)
		}
	}
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	klog.SetSlogLogger(slog.Default())
	config, namespace, err := globals.loadKubeconfig()
	if err != nil {
		return err
	}
	options.LeaderElection.Namespace = namespace
	slog.Info("Starting the operator", "version", version.String(), "namespaces", options.Namespaces)
	operator, err := controllers.New(config, options)
	if err != nil {
		return err
	}
	return operator.Start(ctx)
}
