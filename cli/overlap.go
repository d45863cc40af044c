package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/wire"
)

func newOverlapCommand(globals *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "overlap SEGMENT SEGMENT",
		Short: "Count the people who are in both of two segments",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := formatSegmentPath(args[0]) + "/overlap/" + escapeObjectName("segment", args[1])
			return fetchAndPrintCounts(cmd, globals, http.MethodGet, path, nil, formatOverlap)
		},
	}
}

// formatOverlap returns a table with a row for each of the two segments, followed by the size of their union.
func formatOverlap(overlap wire.Overlap) []string {
	lines := []string{"SEGMENT\tMEMBERS\tIN BOTH\tSHARE\tONLY HERE"}
	// The differences and the union are derived from the intersection, so they are upper bounds if that is rounded down.
	prefix := ""
	if overlap.Rounded {
		prefix = "at most "
	}
	for i, name := range overlap.Segments {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%s\t%s%d", name, overlap.Members[i],
			overlap.FormatCount(overlap.Both), formatOptionalPercent(overlap.Percents[i]), prefix, overlap.Only[i]))
	}
	lines = append(lines, fmt.Sprintf("%s%d people are in either.", prefix, overlap.Either))
	return appendRoundingNote(lines, overlap.Precision)
}
