package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// newDatasetCommand returns `footfall dataset`. In this file a bucket is a variant of an experiment.
func newDatasetCommand(globals *globalFlags) *cobra.Command {
	show := &cobra.Command{
		Use:   "show NAME",
		Short: "Compare each experiment bucket with the control, and list subgroups where the effect differs",
		Args:  requireOneArg("dataset"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return fetchAndPrintCounts(cmd, globals, http.MethodGet, formatDatasetPath(args[0]), nil, formatDataset)
		},
	}
	export := &cobra.Command{
		Use:   "export NAME",
		Short: "Write a dataset's rows as CSV or Parquet",
		Example: `  footfall dataset export lottery > lottery.csv
  footfall dataset export lottery -o parquet > lottery.parquet`,
		Args:        requireOneArg("dataset"),
		Annotations: map[string]string{extraFormatsAnnotation: "csv parquet"},
		RunE:        func(cmd *cobra.Command, args []string) error { return exportDataset(cmd, globals, args[0]) },
	}
	return newCommandGroup("dataset", "Show a dataset's analysis, or export its rows", show, export)
}

// formatDatasetPath returns the API path of the dataset that arg names as NAME or dataset/NAME.
func formatDatasetPath(arg string) string { return "/v1/datasets/" + escapeObjectName("dataset", arg) }

// exportDataset writes the rows of the dataset called name to standard output, as CSV unless --output is parquet.
func exportDataset(cmd *cobra.Command, globals *globalFlags, name string) error {
	if globals.isJSONOutput() {
		return errors.New("a dataset is exported with --output csv or parquet")
	}
	format := "csv"
	if globals.outputFormat == "parquet" {
		if isTerminal(cmd.OutOrStdout()) {
			return errors.New("a Parquet file is binary; redirect the output with > FILE")
		}
		format = "parquet"
	}
	api, err := globals.connectAPI(cmd.Context(), rbac.ReadPeople)
	if err != nil {
		return err
	}
	return api.download(cmd.Context(), formatDatasetPath(name)+"/rows?format="+format, cmd.OutOrStdout())
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// formatDataset returns the lines of `footfall dataset show`. A dataset without a goal has no analysis. The goal is the
// metric that an A/B analysis compares.
func formatDataset(dataset wire.Dataset) []string {
	if dataset.Rows == nil {
		return []string{fmt.Sprintf("%s has not been built; `kubectl get dataset/%[1]s` says why.", dataset.Name)}
	}
	lines := []string{fmt.Sprintf("%s has %d rows of %d people, as of %s.",
		dataset.Table, *dataset.Rows, *dataset.People, dataset.BuiltFor)}
	for _, tag := range dataset.Tags {
		if tag.NoEarlierValue > 0 {
			lines = append(lines,
				fmt.Sprintf("%d of them had no %s before their first exposure.", tag.NoEarlierValue, tag.Name))
		}
	}
	if dataset.Goal == "" {
		return lines
	}
	for _, warning := range dataset.Warnings {
		if isAnalysisWarning(warning) {
			lines = append(lines, "Warning: "+escapeForTerminal(warning.Message))
		}
	}
	lines = append(lines, "")
	lines = append(lines, formatBucketTable(dataset)...)
	lines = append(lines, "", fmt.Sprintf("Groups on whom a bucket works differently: %d, in %d comparisons.",
		len(dataset.Findings), dataset.Comparisons))
	for _, finding := range dataset.Findings {
		lines = append(lines, fmt.Sprintf("- %s (%d people, corrected p = %s)",
			escapeForTerminal(finding.Message), finding.People, finding.P))
	}
	return lines
}

// formatBucketTable returns a table with a row for each index (a metric counted on the device) and bucket (an
// experiment variant) of dataset.
func formatBucketTable(dataset wire.Dataset) []string {
	lines := []string{"INDEX\tBUCKET\tPEOPLE\tMEAN (95% INTERVAL)\tAGAINST THE CONTROL"}
	for i, indexName := range dataset.Indexes {
		for _, bucket := range dataset.Buckets {
			var mean, difference *v1alpha1.Estimate
			if bucket.Indexes != nil {
				mean = &bucket.Indexes[i].Mean
				difference = bucket.Indexes[i].Difference
			}
			lines = append(lines, fmt.Sprintf("%s\t%s\t%d\t%s\t%s", indexName, escapeForTerminal(bucket.Name),
				bucket.People, formatEstimate(mean), formatEstimate(difference)))
		}
	}
	return lines
}

// formatEstimate returns the value of estimate with its confidence interval, or "-" for nil.
func formatEstimate(estimate *v1alpha1.Estimate) string {
	if estimate == nil {
		return "-"
	}
	return fmt.Sprintf("%s (%s to %s)", estimate.Value, estimate.Low, estimate.High)
}
