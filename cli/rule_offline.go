package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
)

// defaultSourceName is the events' source (the name of their TrackingConfig) if neither the flags nor the manifests
// name one.
const defaultSourceName = "web"

// ruleTestCommand is `footfall rule test`, which matches a rule against a local file of events, without a cluster.
type ruleTestCommand struct {
	globals  *globalFlags
	manifest manifestFlags[v1alpha1.CEPRuleSpec]
	// sourceName names the TrackingConfig that the events are attributed to.
	sourceName string
	encoding   string
}

func newRuleTestCommand(globals *globalFlags) *cobra.Command {
	ruleTest := &ruleTestCommand{globals: globals, manifest: newRuleManifestFlags()}
	cmd := &cobra.Command{
		Use:   "test -f RULE.yaml EVENTS.jsonl",
		Short: "List a rule's matches in a file of events, without a cluster",
		Long: `List a rule's matches in a file of Segment-style messages, one per line, assuming that no event
follows them.

A Project, TrackingConfigs and EventDefinitions in the same manifests are used too. The rule's audience and cap are
ignored.`,
		Args: requireOneArg("file of events"),
		RunE: func(cmd *cobra.Command, args []string) error { return ruleTest.run(cmd, args[0]) },
	}
	ruleTest.manifest.addFlags(cmd)
	cmd.Flags().StringVar(&ruleTest.sourceName, "source", "",
		"name of the TrackingConfig that sent the events (default: the rule's first source)")
	cmd.Flags().StringVar(&ruleTest.encoding, "encoding", "", "encoding of the events file, if it is not UTF-8")
	return cmd
}

// run matches the selected rule against the events in the file at eventsPath. It prints the matches in order, and
// warnings to standard error.
func (c *ruleTestCommand) run(cmd *cobra.Command, eventsPath string) error {
	entry, config, err := c.manifest.loadEntry(cmd)
	if err != nil {
		return err
	}
	var projectSpec v1alpha1.ProjectSpec
	if len(config.Projects) > 0 {
		projectSpec = config.Projects[len(config.Projects)-1].Spec
	}
	timeZone, err := time.LoadLocation(projectSpec.TimeZone)
	if err != nil {
		return fmt.Errorf("loading the Project's time zone: %w", err)
	}
	rule, ruleErr := cep.Compile(entry, plan.CompileEventDefinitions(config), timeZone)
	source, sourceErr := compileTrackingConfig(config, c.sourceName, entry.Spec.Sources)
	if err := errors.Join(ruleErr, sourceErr); err != nil {
		return err
	}

	var matches []cep.Match
	runner := &cep.BatchRunner{
		Rule:      rule,
		End:       cep.EndOfTime,
		OnMatches: func(found []cep.Match) { matches = append(matches, found...) },
	}
	eventNames, err := runRuleOnFile(eventsPath, c.encoding, source.WithProject(projectSpec), runner)
	if err != nil {
		return fmt.Errorf("%s: %w", eventsPath, err)
	}
	warnOfAbsentEvents(cmd.ErrOrStderr(), rule.ListEventNames(), eventNames, len(matches) > 0)
	warnOfDroppedPartialMatches(cmd.ErrOrStderr(), runner.DroppedPartials)
	slices.SortStableFunc(matches, cep.Match.Compare)
	if c.globals.isJSONOutput() {
		return printMatchesAsJSON(cmd.OutOrStdout(), matches)
	}
	return printMatchesAsText(cmd.OutOrStdout(), matches, timeZone)
}

// compileTrackingConfig compiles the TrackingConfig called name. If name is empty, it uses the first element of
// ruleSources, or else the first TrackingConfig in config, or else defaultSourceName. A TrackingConfig that is not in
// config gets the default spec.
func compileTrackingConfig(config *configstore.Config, name string, ruleSources []string) (*tracking.Source, error) {
	configNames := configstore.ListEntryNames(config.Sources)
	// cmp.Or returns the first name that is not empty.
	name = cmp.Or(slices.Concat([]string{name}, ruleSources, configNames, []string{defaultSourceName})...)
	if index := slices.Index(configNames, name); index >= 0 {
		return tracking.Compile(name, config.Sources[index].Spec)
	}
	return tracking.Compile(name, v1alpha1.TrackingConfigSpec{})
}

// runRuleOnFile passes every event in the file at path to runner, and returns the events' distinct names, sorted.
func runRuleOnFile(path, encoding string, source *tracking.Source, runner *cep.BatchRunner) ([]string, error) {
	file, err := tabular.Open(path, encoding)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines, err := file.NewLineReader(nil)
	if err != nil {
		return nil, err
	}
	eventNames := map[string]bool{}
	err = ReplayEventFile(lines, source, func(person string, e *cep.Event) {
		eventNames[e.Name] = true
		runner.Add(person, e)
	})
	if err != nil {
		return nil, err
	}
	runner.Flush()
	return slices.Sorted(maps.Keys(eventNames)), nil
}

// warnOfAbsentEvents warns of each name in ruleEventNames that is not in fileEventNames. If the rule has matches, an
// absent name is normal (a negated step), so it is reported only if it looks like a misspelling.
func warnOfAbsentEvents(stderr io.Writer, ruleEventNames, fileEventNames []string, hasMatches bool) {
	for _, name := range ruleEventNames {
		if slices.Contains(fileEventNames, name) {
			continue
		}
		hint := suggest.FormatHint(name, fileEventNames)
		if hint != "" || !hasMatches {
			fmt.Fprintf(stderr, "No event is named %q%s\n", name, cmp.Or(hint, "."))
		}
	}
}

// printMatchesAsJSON prints a line for each match, with the message ids of each step's events.
func printMatchesAsJSON(out io.Writer, matches []cep.Match) error {
	buffered := bufio.NewWriter(out)
	for _, match := range matches {
		if err := printJSON(buffered, map[string]any{"steps": match.ListMessageIDsByStep()}); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// printMatchesAsText prints a line for each match: its time, its person, each step's message ids, and its payload.
// Payloads are evaluated with an empty profile.
func printMatchesAsText(out io.Writer, matches []cep.Match, timeZone *time.Location) error {
	buffered := bufio.NewWriter(out)
	var payloads cep.PayloadEvaluator
	for _, match := range matches {
		fields := []string{match.At.In(timeZone).Format(millisecondTimeLayout), match.Person}
		idsByStep := match.ListMessageIDsByStep()
		for _, step := range match.Rule.Steps {
			if ids := idsByStep[step.Name]; ids != nil {
				fields = append(fields, step.Name+"="+strings.Join(ids, ","))
			}
		}
		if len(match.Rule.Payload) > 0 {
			fields = append(fields, payloads.Evaluate(match, new(profile.EvalContext).ResolveInput))
		}
		fmt.Fprintln(buffered, escapeForTerminal(strings.Join(fields, "  ")))
	}
	if len(matches) == 0 {
		fmt.Fprintln(buffered, "No match.")
	}
	return buffered.Flush()
}
