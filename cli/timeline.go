package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// maxTimelinePageSize is the api worker's limit on the events in one response.
const maxTimelinePageSize = 1000

// timelineCommand is `footfall timeline`, which pages through one person's events.
type timelineCommand struct {
	globals *globalFlags
	person  personFlags
	limit   uint
}

func newTimelineCommand(globals *globalFlags) *cobra.Command {
	timeline := &timelineCommand{globals: globals}
	cmd := &cobra.Command{
		Use:   "timeline --user-id ID",
		Short: "List a person's events, newest first, one per line",
		RunE:  func(cmd *cobra.Command, _ []string) error { return timeline.run(cmd) },
	}
	timeline.person.addFlags(cmd)
	cmd.Flags().UintVar(&timeline.limit, "limit", 50, "maximum number of events to list")
	return cmd
}

// run prints up to c.limit of the person's events, newest first. If there are more, it says so on standard error.
func (c *timelineCommand) run(cmd *cobra.Command) error {
	escapedID, err := c.person.getEscapedID()
	if err != nil {
		return err
	}
	if c.limit == 0 {
		return errors.New("--limit must be 1 or more")
	}
	api, err := c.globals.connectAPI(cmd.Context(), rbac.ReadPeople)
	if err != nil {
		return err
	}

	cursor := ""
	for remaining := c.limit; remaining > 0; {
		pageSize := min(remaining, maxTimelinePageSize)
		path := fmt.Sprintf("/v1/profiles/%s/events?limit=%d&cursor=%s", escapedID, pageSize, url.QueryEscape(cursor))
		var page wire.Timeline
		if err := api.getJSON(cmd.Context(), path, &page); err != nil {
			return err
		}
		for _, e := range page.Events {
			if err := c.printEvent(cmd.OutOrStdout(), e); err != nil {
				return err
			}
		}
		if page.Next == "" {
			return nil
		}
		cursor = page.Next
		remaining -= pageSize
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "There are older events; a greater --limit shows them.")
	return nil
}

// printEvent prints e on one line. The text form ends with the traits of an identify call, and otherwise the
// properties.
func (c *timelineCommand) printEvent(out io.Writer, e wire.TimelineEvent) error {
	if c.globals.isJSONOutput() {
		return printJSON(out, e)
	}
	details := e.Properties
	if e.Type == "identify" {
		details = e.Traits
	}
	_, err := fmt.Fprintf(out, "%s  %-10s  %-24s  %s\n", e.Timestamp.Format(millisecondTimeLayout), e.Source,
		escapeForTerminal(cmp.Or(e.Event, e.Type)), escapeForTerminal(string(details)))
	return err
}
