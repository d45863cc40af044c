package cli

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// sendCommand is `footfall send`, which queues one message to a Destination for each member of a segment.
type sendCommand struct {
	globals          *globalFlags
	request          wire.SendRequest
	skipConfirmation bool
}

func newSendCommand(globals *globalFlags) *cobra.Command {
	send := &sendCommand{globals: globals}
	cmd := &cobra.Command{
		Use:     "send SEGMENT --to DESTINATION",
		Short:   "Send a message for each member of a segment, after a confirmation",
		Example: "  footfall send lapsed-spenders --to crm",
		Args:    requireOneArg("segment"),
		RunE:    func(cmd *cobra.Command, args []string) error { return send.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&send.request.Destination, "to", "", "name of the Destination")
	cmd.Flags().StringVar(&send.request.Key, "key", "",
		"deduplication key; a member gets at most one message a day for each key")
	cmd.Flags().BoolVar(&send.request.IncludeHoldout, "include-holdout", false,
		"also send to the members whom the segment's triggers hold out")
	cmd.Flags().BoolVarP(&send.skipConfirmation, "yes", "y", false, "do not ask for confirmation")
	return cmd
}

// run queues the messages for segment. Unless --yes is set, it first counts the members and asks for confirmation, and
// then limits the request to 1% more than the confirmed count.
func (c *sendCommand) run(cmd *cobra.Command, segment string) error {
	c.request.Destination = strings.TrimPrefix(c.request.Destination, "destination/")
	if c.request.Destination == "" {
		return errors.New("name a Destination with --to")
	}
	api, err := c.globals.connectAPI(cmd.Context(), rbac.SendMessages)
	if err != nil {
		return err
	}
	path := formatSegmentPath(segment) + "/sends"

	maxMembers := int64(math.MaxInt64)
	if !c.skipConfirmation {
		// A request without AtMost only counts the members.
		var preview wire.SendResponse
		if err := api.postJSON(cmd.Context(), path, c.request, &preview); err != nil {
			return err
		}
		if !askForConfirmation(cmd, c.formatPrompt(segment, preview)) {
			return errors.New("nothing was sent; answer y, or pass --yes")
		}
		// Allow for 1% more, because a live segment may grow before the user answers. A live segment is one that is
		// updated between builds.
		maxMembers = preview.Members + preview.Members/100
	}

	c.request.AtMost = &maxMembers
	var response wire.SendResponse
	if err := api.postJSON(cmd.Context(), path, c.request, &response); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if c.globals.isJSONOutput() {
		return printJSON(out, response)
	}
	fmt.Fprintf(out, "queued %d messages for %s\n", response.Queued, c.request.Destination)
	if response.HeldOut > 0 {
		fmt.Fprintf(out, "%d members are in the holdout; to send to them, add --include-holdout\n", response.HeldOut)
	}
	if duplicateCount := response.Members - response.HeldOut - response.Queued; duplicateCount > 0 {
		fmt.Fprintf(out, "%d members already got this message today; to send to them again, give a new --key\n",
			duplicateCount)
	}
	return nil
}

// formatPrompt returns the question that confirms a send to segment, whose counts are in preview.
func (c *sendCommand) formatPrompt(segment string, preview wire.SendResponse) string {
	if preview.HeldOut == 0 {
		return fmt.Sprintf("Send to the %d members of %s, through %s?", preview.Members, segment, c.request.Destination)
	}
	return fmt.Sprintf("Send to %d of the %d members of %s, through %s, and leave out the %d in its holdout?",
		preview.Members-preview.HeldOut, preview.Members, segment, c.request.Destination, preview.HeldOut)
}

// askForConfirmation prints prompt, and reports whether the user answers y or yes. Empty input, as in a script, is no.
func askForConfirmation(cmd *cobra.Command, prompt string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), prompt, " [y/N] ")
	line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
