package cli

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// newPortraitCommand returns `footfall portrait`. A portrait compares the distribution of tag values among a segment's
// members with their distribution among all people.
func newPortraitCommand(globals *globalFlags) *cobra.Command {
	var tags []string
	cmd := &cobra.Command{
		Use:   "portrait SEGMENT",
		Short: "Compare the tag values of a segment's members with those of all people",
		Args:  requireOneArg("segment"),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := formatSegmentPath(args[0]) + "/portrait?" + url.Values{"tag": tags}.Encode()
			return fetchAndPrintCounts(cmd, globals, http.MethodGet, path, nil, formatPortrait)
		},
	}
	cmd.Flags().StringSliceVar(&tags, "tag", nil, "tags to show (default: all)")
	return cmd
}

// formatPortrait returns a table with a row for each tag of portrait, and for each of that tag's values or ranges.
func formatPortrait(portrait wire.Portrait) []string {
	lines := []string{
		fmt.Sprintf("%s: %d of %s people", portrait.Segment, portrait.Members, portrait.FormatCount(portrait.Everyone)),
		"",
		"TAG\tVALUE\tMEMBERS\tSHARE\tEVERYONE\tSHARE\tLIFT",
	}
	for _, tag := range portrait.Tags {
		lines = append(lines, tag.Tag+"\t(any)\t"+formatPortraitCounts(portrait, tag.PeopleCounts))
		for _, slice := range tag.Slices {
			lines = append(lines, "\t"+formatBinLabel(slice)+"\t"+formatPortraitCounts(portrait, slice.PeopleCounts))
		}
	}
	return appendRoundingNote(lines, portrait.Precision)
}

// formatPortraitCounts returns the numeric cells of one row. counts describes the people who have the row's value. The
// lift is the fraction of the segment's members who have that value, divided by the fraction of all people who have it.
func formatPortraitCounts(portrait wire.Portrait, counts wire.PeopleCounts) string {
	lift := "-"
	if counts.Lift != nil {
		lift = fmt.Sprintf("%.2f", *counts.Lift)
	}
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%s",
		portrait.FormatCount(*counts.Members), formatOptionalPercent(counts.MemberPercent),
		counts.People, formatOptionalPercent(counts.EveryonePercent), lift)
}

// formatBinLabel returns the tag value, or the half-open range of values, of slice, which is one histogram bin.
func formatBinLabel(slice wire.DistributionSlice) string {
	switch {
	case slice.Value != nil:
		return escapeForTerminal(*slice.Value)
	case slice.From == "":
		return "under " + slice.Below
	case slice.Below == "":
		return slice.From + " or more"
	}
	return slice.From + " to under " + slice.Below
}
