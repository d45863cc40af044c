package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
)

// queryCommand is `footfall query`. It runs an Insight, or lists the people counted in one cell (one number) of its
// result.
type queryCommand struct {
	globals  *globalFlags
	manifest manifestFlags[v1alpha1.InsightSpec]

	listPeople bool
	// peopleFlags are the flags that imply listPeople. They set the fields below.
	peopleFlags    *pflag.FlagSet
	cell           wire.InsightCell
	breakdownValue string
	columns        peopleListFlags
}

func newQueryCommand(globals *globalFlags) *cobra.Command {
	query := &queryCommand{
		globals: globals,
		manifest: manifestFlags[v1alpha1.InsightSpec]{
			kind: v1alpha1.KindInsight,
			noun: "insight",
			getEntries: func(config *configstore.Config) []configstore.Entry[v1alpha1.InsightSpec] {
				return config.Insights
			},
		},
		peopleFlags: pflag.NewFlagSet("people", pflag.ContinueOnError),
	}
	cmd := &cobra.Command{
		Use:   "query (NAME | -f INSIGHT.yaml)",
		Short: "Run an Insight without applying it, or list the people counted in one of its numbers",
		Example: `  footfall query -f checkout.yaml
  footfall query checkout --people --step 3 --dropped -o csv --traits email
  footfall query repeat-buyers --people --time 2026-11-01 --period 1`,
		Annotations: map[string]string{extraFormatsAnnotation: "csv"},
		RunE:        query.run,
	}
	query.manifest.addFlags(cmd)
	cmd.Flags().BoolVar(&query.listPeople, "people", false,
		"list the people counted in the number that other flags select")

	flags := query.peopleFlags
	flags.StringVar(&query.cell.Time, "time", "", "time of a trend's point, or start of a cohort")
	flags.IntVar(&query.cell.Period, "period", 0, "number of intervals after the cohort's start")
	flags.IntVar(&query.cell.Step, "step", 0, "number of a funnel step, starting at 1")
	flags.BoolVar(&query.cell.Dropped, "dropped", false,
		"select the people who reached the previous step but not --step")
	flags.StringArrayVar(&query.cell.Path, "path", nil, "step of a path; repeat the flag for each step, in order")
	flags.StringVar(&query.breakdownValue, "value", "", "select the breakdown group with this value")
	flags.BoolVar(&query.cell.Group.Missing, "missing", false, "select the breakdown group without a value")
	flags.BoolVar(&query.cell.Group.Other, "other", false, "select the breakdown group of all remaining values")
	query.columns.addFlags(flags)
	cmd.Flags().AddFlagSet(flags)
	cmd.MarkFlagsMutuallyExclusive("value", "missing", "other")
	return cmd
}

// run prints the Insight's result or, if shouldListPeople, the people in the selected cell.
func (c *queryCommand) run(cmd *cobra.Command, args []string) error {
	spec, err := c.loadSpec(cmd, args)
	if err != nil {
		return err
	}
	if c.shouldListPeople() {
		return c.printPeople(cmd, spec)
	}
	if c.globals.outputFormat == "csv" {
		return errors.New("--output csv is for a list of people; add --people")
	}
	body, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return fetchAndPrintCounts(cmd, c.globals, http.MethodPost, "/v1/query", body, formatInsightResult)
}

// shouldListPeople reports whether --people or any of c.peopleFlags is set.
func (c *queryCommand) shouldListPeople() bool {
	isSet := c.listPeople
	c.peopleFlags.VisitAll(func(flag *pflag.Flag) { isSet = isSet || flag.Changed })
	return isSet
}

// printPeople lists the people in the cell of spec's result that the flags select.
func (c *queryCommand) printPeople(cmd *cobra.Command, spec v1alpha1.InsightSpec) error {
	// The empty string is a valid breakdown value.
	if c.peopleFlags.Changed("value") {
		c.cell.Group.Value = &c.breakdownValue
	}
	body, err := json.Marshal(wire.InsightPeopleRequest{Spec: spec, Cell: c.cell})
	if err != nil {
		return err
	}
	return c.columns.fetchAndPrintPeople(cmd, c.globals, http.MethodPost, "/v1/query/people", body)
}

// loadSpec returns the spec of the Insight in --filename, or of the applied Insight that args names.
func (c *queryCommand) loadSpec(cmd *cobra.Command, args []string) (v1alpha1.InsightSpec, error) {
	hasFile := c.manifest.path != ""
	switch {
	case hasFile && len(args) == 0:
		entry, _, err := c.manifest.loadEntry(cmd)
		return entry.Spec, err
	case !hasFile && len(args) == 1:
		return c.fetchAppliedSpec(cmd.Context(), strings.TrimPrefix(args[0], "insight/"))
	}
	return v1alpha1.InsightSpec{}, errors.New("name one insight, or its file with -f: " + cmd.UseLine())
}

// fetchAppliedSpec gets the spec of the Insight called name from the api worker.
func (c *queryCommand) fetchAppliedSpec(ctx context.Context, name string) (v1alpha1.InsightSpec, error) {
	api, err := c.globals.connectAPIForCounts(ctx)
	if err != nil {
		return v1alpha1.InsightSpec{}, err
	}
	var list wire.InsightList
	if err := api.getJSON(ctx, "/v1/insights", &list); err != nil {
		return v1alpha1.InsightSpec{}, err
	}
	var otherNames []string
	for _, insight := range list.Insights {
		if insight.Name == name {
			return insight.Spec, nil
		}
		otherNames = append(otherNames, insight.Name)
	}
	hint := suggest.FormatHint(name, otherNames)
	return v1alpha1.InsightSpec{}, fmt.Errorf("there is no insight named %q (for a file, use -f)%s", name, hint)
}
