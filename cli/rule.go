package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/configstore"
)

func newRuleCommand(globals *globalFlags) *cobra.Command {
	return newCommandGroup("rule", "Test a CEPRule on a file of events, or on stored events",
		newRuleTestCommand(globals), newBacktestCommand(globals))
}

// newRuleManifestFlags returns the flags that select a CEPRule from local manifests.
func newRuleManifestFlags() manifestFlags[v1alpha1.CEPRuleSpec] {
	return manifestFlags[v1alpha1.CEPRuleSpec]{
		kind:       v1alpha1.KindCEPRule,
		noun:       "rule",
		getEntries: func(config *configstore.Config) []configstore.Entry[v1alpha1.CEPRuleSpec] { return config.Rules },
	}
}

// warnOfDroppedPartialMatches warns that matches may be missing if the matcher dropped any partial matches. A partial
// match is a sequence of events that has matched only the first steps of a rule.
func warnOfDroppedPartialMatches(stderr io.Writer, droppedCount int64) {
	if droppedCount > 0 {
		fmt.Fprintf(stderr, "%d partial matches were dropped, because one person had too many.\n", droppedCount)
	}
}
