package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// backtestCommand is `footfall rule backtest`. The api worker runs the rule over stored events, and sends no messages.
type backtestCommand struct {
	globals  *globalFlags
	manifest manifestFlags[v1alpha1.CEPRuleSpec]
	request  wire.BacktestRequest
}

func newBacktestCommand(globals *globalFlags) *cobra.Command {
	backtest := &backtestCommand{globals: globals, manifest: newRuleManifestFlags()}
	cmd := &cobra.Command{
		Use:   "backtest (NAME | -f RULE.yaml)",
		Short: "Count how often a rule would have fired on stored events, and for whom",
		Example: `  footfall rule backtest -f abandoned-cart.yaml --last 7d
  footfall rule backtest abandoned-cart --from 2026-11-01 --to 2026-11-30`,
		RunE: backtest.run,
	}
	backtest.manifest.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&backtest.request.Last), "last", "", "look-back period (default 30d)")
	flags.StringVar((*string)(&backtest.request.From), "from", "", "first day, such as 2026-11-01")
	flags.StringVar((*string)(&backtest.request.To), "to", "", "last day (default today)")
	flags.IntVar(&backtest.request.Limit, "limit", 10, "maximum number of people to list")
	return cmd
}

// run backtests the applied rule that args names, or the rule in --filename, and prints the result.
func (c *backtestCommand) run(cmd *cobra.Command, args []string) error {
	hasFile := c.manifest.path != ""
	switch {
	case !hasFile && len(args) == 1:
		c.request.Name = strings.TrimPrefix(strings.TrimPrefix(args[0], "ceprule/"), "rule/")
	case hasFile && len(args) == 0:
		manifest, err := c.encodeSelectedRule(cmd)
		if err != nil {
			return err
		}
		c.request.Manifest = manifest
	default:
		return errors.New("name one rule, or its file with -f: " + cmd.UseLine())
	}

	api, err := c.globals.connectAPI(cmd.Context(), rbac.ReadPeople)
	if err != nil {
		return err
	}
	var result wire.BacktestResult
	if err := api.postJSON(cmd.Context(), "/v1/backtests", c.request, &result); err != nil {
		return err
	}
	printWarnings(cmd.ErrOrStderr(), result)
	warnOfDroppedPartialMatches(cmd.ErrOrStderr(), result.Cut)
	if c.globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), result)
	}
	return printBacktestResult(cmd.OutOrStdout(), result)
}

// encodeSelectedRule returns a JSON manifest of the selected rule only. The other objects in the file stay local.
func (c *backtestCommand) encodeSelectedRule(cmd *cobra.Command) (string, error) {
	rule, _, err := c.manifest.loadEntry(cmd)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(),
		"kind":       v1alpha1.KindCEPRule,
		"metadata":   map[string]string{"name": rule.Name},
		"spec":       rule.Spec,
	})
	return string(encoded), err
}

// printBacktestResult prints the totals of result, then its firings (the matches that the audience and the cap allowed)
// by day and by person. A rule's audience is the condition that a person must satisfy for a match to fire.
func printBacktestResult(out io.Writer, result wire.BacktestResult) error {
	table := newTableWriter(out)
	fmt.Fprintf(table, "From %s to %s\n\n", result.From.Format(time.DateTime), result.To.Format(time.DateTime))
	fmt.Fprintf(table, "Matches\t%d\n", result.Matches)
	fmt.Fprintf(table, "Outside the audience\t%d\n", result.Excluded)
	fmt.Fprintf(table, "Capped\t%d\n", result.Capped)
	fmt.Fprintf(table, "Fired\t%d\n", result.Fired)
	fmt.Fprintf(table, "People\t%d\n", result.People)
	if len(result.Days) > 0 {
		fmt.Fprintln(table, "\nDAY\tFIRED")
	}
	for _, day := range result.Days {
		fmt.Fprintf(table, "%s\t%d\n", day.Date, day.Fired)
	}
	if len(result.Top) > 0 {
		fmt.Fprintln(table, "\nPERSON\tFIRED\tLAST")
	}
	for _, person := range result.Top {
		fmt.Fprintf(table, "%s\t%d\t%s\n",
			escapeForTerminal(person.Person), person.Fired, person.LastAt.Format(time.DateTime))
	}
	return table.Flush()
}
