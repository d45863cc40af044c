package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/wire"
)

func newHistoryCommand(globals *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "history SEGMENT",
		Short: "Show a segment's size on each day that it was built",
		Args:  requireOneArg("segment"),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := formatSegmentPath(args[0]) + "/history"
			return fetchAndPrintCounts(cmd, globals, http.MethodGet, path, nil, formatSegmentHistory)
		},
	}
}

// formatSegmentHistory returns a table with a row for each day of history.
func formatSegmentHistory(history wire.SegmentHistory) []string {
	lines := []string{"DATE\tMEMBERS\tENTERED\tEXITED"}
	for _, day := range history.Days {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%d", day.Date, day.Members, day.Entered, day.Exited))
	}
	return lines
}
