package cli

import (
	"fmt"
	"io"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// printWarnings writes to stderr the warnings of response, if its type has any. It omits those of a dataset's analysis,
// which are part of the command's output.
func printWarnings(stderr io.Writer, response any) {
	var messages []string
	switch response := response.(type) {
	case wire.PreviewResponse:
		messages = response.Warnings
	case wire.InsightResult:
		messages = response.Warnings
	case wire.BacktestResult:
		messages = response.Warnings
	case wire.Dataset:
		for _, warning := range response.Warnings {
			if !isAnalysisWarning(warning) {
				messages = append(messages, warning.Message)
			}
		}
	}
	for _, message := range messages {
		fmt.Fprintln(stderr, "warning:", escapeForTerminal(message))
	}
}

// isAnalysisWarning reports whether warning is part of a dataset's analysis, and not about the data that it reads.
func isAnalysisWarning(warning v1alpha1.DatasetWarning) bool {
	switch warning.Reason {
	case v1alpha1.ReasonUnknownEvent, v1alpha1.ReasonUnknownProperty, v1alpha1.ReasonUnknownTrait,
		v1alpha1.ReasonPeopleSetAside:
		return false
	}
	return true
}
