package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

func newProfileCommand(globals *globalFlags) *cobra.Command {
	var person personFlags
	var segment string
	cmd := &cobra.Command{
		Use:   "profile --user-id ID",
		Short: "Show a person's ids, traits, tags and segments",
		Example: `  footfall profile --user-id 42
  footfall profile --id phone:+442079460000 --in lapsed-spenders`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			escapedID, err := person.getEscapedID()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("in") {
				path := formatSegmentPath(segment) + "/members/" + escapedID
				return fetchAndPrintPerson(cmd, globals, path, printMembership)
			}
			return fetchAndPrintPerson(cmd, globals, "/v1/profiles/"+escapedID, printProfile)
		},
	}
	person.addFlags(cmd)
	cmd.Flags().StringVar(&segment, "in", "", "print only whether the person is a member of this segment")
	return cmd
}

// fetchAndPrintPerson gets path with the permission to read people, and prints the response as JSON or with printText.
func fetchAndPrintPerson[Response any](
	cmd *cobra.Command, globals *globalFlags, path string, printText func(io.Writer, Response) error,
) error {
	api, err := globals.connectAPI(cmd.Context(), rbac.ReadPeople)
	if err != nil {
		return err
	}
	var response Response
	if err := api.getJSON(cmd.Context(), path, &response); err != nil {
		return err
	}
	if globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), response)
	}
	return printText(cmd.OutOrStdout(), response)
}

// printMembership prints "yes" or "no".
func printMembership(out io.Writer, membership wire.Membership) error {
	line := "no"
	if membership.Member {
		line = "yes"
	}
	_, err := fmt.Fprintln(out, line)
	return err
}

// printProfile prints the person's id, and then a section for each part of profile.
func printProfile(out io.Writer, profile wire.Profile) error {
	var aligned strings.Builder
	table := newTableWriter(&aligned)
	fmt.Fprintln(table, escapeForTerminal(profile.Person))
	writeProfileSection(table, "Ids", toSingleCellRows(profile.IDs))
	writeProfileSection(table, "Traits", toValueRows(profile.Traits, nil))
	writeProfileSection(table, "Tags", toValueRows(profile.Tags, profile.TagNames))
	writeProfileSection(table, "Segments", toSingleCellRows(profile.Segments))
	if err := table.Flush(); err != nil {
		return err
	}
	// A row whose last cell is empty ends with the padding of the cell before it.
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// writeProfileSection writes title, and then rows as indented, tab-separated lines.
func writeProfileSection(table io.Writer, title string, rows [][]string) {
	fmt.Fprintf(table, "\n%s\n", title)
	if len(rows) == 0 {
		rows = [][]string{{"none"}}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escapeForTerminal(cell)
		}
		fmt.Fprintf(table, "  %s\n", strings.Join(cells, "\t"))
	}
}

// toSingleCellRows returns one row for each cell.
func toSingleCellRows(cells []string) [][]string { return slices.Collect(slices.Chunk(cells, 1)) }

// toValueRows returns a row for each entry of values, sorted by name: the name, the value, and its entry in fullNames.
// fullNames has the values of tags prefixed by their paths in the tag hierarchy, and may be nil.
func toValueRows(values wire.Values, fullNames map[string][]string) [][]string {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, []string{name, wire.FormatValue(values[name]), strings.Join(fullNames[name], ", ")})
	}
	return rows
}
