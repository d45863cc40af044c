package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/validation"
)

func newValidateCommand(globals *globalFlags) *cobra.Command {
	var options validation.Options
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Validate manifests, without a cluster",
		Long: `Validate manifests as the API server and the operator would, without a cluster.

A PATH is a file, a directory (its .yaml, .yml and .json files, at any depth) or - for standard input.
Objects of other API groups are ignored. -n sets the namespace of objects that have none.`,
		Example: `  footfall validate apps/shop
  footfall validate --partial new-segment.yaml
  kubectl kustomize overlays/production | footfall validate -`,
		RunE: func(cmd *cobra.Command, paths []string) error { return validateManifests(cmd, globals, paths, options) },
	}
	cmd.Flags().BoolVar(&options.Partial, "partial", false, "allow references to objects that are not in the files")
	return cmd
}

// validateManifests prints the report for the manifests at paths, and fails if it has any problem.
func validateManifests(cmd *cobra.Command, globals *globalFlags, paths []string, options validation.Options) error {
	if len(paths) == 0 {
		return errors.New("name a file or a directory to check, or - for standard input")
	}
	options.Namespace = globals.kubeOverrides.Context.Namespace
	options.Stdin = cmd.InOrStdin()
	report, err := validation.Validate(cmd.Context(), paths, options)
	if err != nil {
		return err
	}
	if err := printValidationReport(cmd.OutOrStdout(), report, globals.isJSONOutput()); err != nil {
		return err
	}
	if len(report.Problems) > 0 {
		return fmt.Errorf("found %s", formatCount(len(report.Problems), "problem", "problems"))
	}
	return nil
}

// printValidationReport prints report. The text form is a line for each problem, or the number of objects if all are
// valid.
func printValidationReport(out io.Writer, report validation.Report, asJSON bool) error {
	if asJSON {
		return printJSON(out, report)
	}
	if len(report.Problems) == 0 {
		_, err := fmt.Fprintln(out, formatCount(report.Objects, "object is", "objects are"), "valid")
		return err
	}
	for _, problem := range report.Problems {
		if _, err := fmt.Fprintln(out, problem); err != nil {
			return err
		}
	}
	return nil
}
