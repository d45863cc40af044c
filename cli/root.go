// Package cli implements the footfall command. Each subcommand has its own file.
//
// Most subcommands are clients of a Project's api worker: they get a ServiceAccount token from Kubernetes, forward a
// port to an api Pod, make HTTP requests (see apiClient) and print the response. build, suspend and resume only
// annotate Kubernetes objects and watch their status. validate and "rule test" run offline. operator and worker are the
// entry points of Footfall's own Pods.
package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/base/version"
)

// extraFormatsAnnotation is the cobra annotation in which a subcommand lists, separated by spaces, the values of
// --output that it accepts besides text and json.
const extraFormatsAnnotation = "outputs"

// globalFlags holds the flags that every subcommand accepts.
type globalFlags struct {
	kubeconfigPath string
	// kubeOverrides holds --context, --namespace and --as.
	kubeOverrides clientcmd.ConfigOverrides
	outputFormat  string
	// apiURL replaces the port-forward to an api Pod, unless it is empty.
	apiURL string
}

// NewRootCommand returns the footfall command with all its subcommands.
func NewRootCommand() *cobra.Command {
	globals := &globalFlags{}
	root := &cobra.Command{
		Use:               "footfall",
		Short:             "User-behaviour analytics run from Git",
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return globals.checkOutputFormat(cmd) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&globals.kubeconfigPath, "kubeconfig", "", "kubeconfig file, instead of $KUBECONFIG")
	flags.StringVar(&globals.kubeOverrides.CurrentContext, "context", "", "kubeconfig context")
	flags.StringVarP(&globals.kubeOverrides.Context.Namespace, "namespace", "n", "", "namespace of the Project")
	flags.StringVar(&globals.kubeOverrides.AuthInfo.Impersonate, "as", "", "user to impersonate")
	flags.StringVarP(&globals.outputFormat, "output", "o", "text",
		"output format: text or json; for exports, also csv or parquet")
	flags.StringVar(&globals.apiURL, "api-url", "", "URL of the api worker, instead of a port-forward")
	root.AddCommand(
		newBuildCommand(globals),
		newConsoleCommand(globals),
		newDatasetCommand(globals),
		newDeliveriesCommand(globals),
		newEraseCommand(globals),
		newExportCommand(globals),
		newHistoryCommand(globals),
		newImportCommand(globals),
		newMembersCommand(globals),
		newOperatorCommand(globals),
		newOverlapCommand(globals),
		newPickCommand(globals),
		newPortraitCommand(globals),
		newPreviewCommand(globals),
		newProfileCommand(globals),
		newQueryCommand(globals),
		newResumeCommand(globals),
		newRuleCommand(globals),
		newSendCommand(globals),
		newSplitCommand(globals),
		newSuspendCommand(globals),
		newTailCommand(globals),
		newTimelineCommand(globals),
		newUploadCommand(globals),
		newValidateCommand(globals),
		newWorkerCommand(),
	)
	return root
}

// checkOutputFormat returns an error unless cmd supports the value of --output.
func (g *globalFlags) checkOutputFormat(cmd *cobra.Command) error {
	formats := append([]string{"text", "json"}, strings.Fields(cmd.Annotations[extraFormatsAnnotation])...)
	if !slices.Contains(formats, g.outputFormat) {
		return fmt.Errorf("--output is %q, and must be %s", g.outputFormat, strings.Join(formats, " or "))
	}
	return nil
}

func (g *globalFlags) isJSONOutput() bool { return g.outputFormat == "json" }

// newCommandGroup returns a command that only contains subcommands. It has a RunE because, without one, cobra prints
// the help and succeeds when a subcommand is mistyped.
func newCommandGroup(name, description string, subcommands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   name,
		Short: description,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, subcommand := range cmd.Commands() {
				names = append(names, subcommand.Name())
			}
			return fmt.Errorf("%s has no command %q%s", name, args[0], suggest.FormatHint(args[0], names))
		},
	}
	group.AddCommand(subcommands...)
	return group
}

// requireOneArg returns a validator that accepts exactly one positional argument. description names that argument in
// the error message, as in "name one segment".
func requireOneArg(description string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one %s: %s", description, cmd.UseLine())
		}
		return nil
	}
}
