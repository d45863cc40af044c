package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// newDeliveriesCommand returns `footfall deliveries`. A delivery is an outbound message to a Destination, with its
// delivery state. A dead letter is a message that has failed and is no longer retried.
func newDeliveriesCommand(globals *globalFlags) *cobra.Command {
	retry := newChangeDeliveriesCommand(globals, "retry", "retried", "Send dead letters or capped messages")
	addDeliveryFilterFlags(retry, "dead", "dead, capped, or pending to retry those without waiting for their back-off")

	drop := newChangeDeliveriesCommand(globals, "drop", "dropped",
		"Permanently discard pending messages, dead letters or capped messages")
	addDeliveryFilterFlags(drop, "", "pending, dead or capped")
	cobra.CheckErr(drop.MarkFlagRequired("state"))

	release := newChangeDeliveriesCommand(globals, "release", "released",
		"Resume a halted Destination, and send all its pending messages")

	return newCommandGroup("deliveries", "List, retry, release or drop a Destination's messages",
		newListDeliveriesCommand(globals), retry, drop, release)
}

// addDeliveryFilterFlags adds the flags that select messages. formatDeliveriesPath reads them by name.
func addDeliveryFilterFlags(cmd *cobra.Command, defaultState, stateUsage string) {
	cmd.Flags().String("state", defaultState, stateUsage)
	cmd.Flags().String("cause", "", "select only the messages of the rule or segment with this name")
	cmd.Flags().StringArray("id", nil, "select only the message with this id; may be repeated")
}

// formatDeliveriesPath returns the API path of route for destination, with cmd's filter flags as its query.
func formatDeliveriesPath(cmd *cobra.Command, destination, route string) string {
	query := url.Values{}
	for _, name := range []string{"state", "cause", "limit"} {
		// A flag that is set to "" is sent too. Otherwise --cause "$UNSET" would select every message.
		flag := cmd.Flags().Lookup(name)
		if flag != nil && (flag.Changed || flag.DefValue != "") {
			query.Set(name, flag.Value.String())
		}
	}
	if flag := cmd.Flags().Lookup("id"); flag != nil {
		query["id"] = flag.Value.(pflag.SliceValue).GetSlice()
	}
	return fmt.Sprintf("/v1/destinations/%s/%s?%s", escapeObjectName("destination", destination), route, query.Encode())
}

func newListDeliveriesCommand(globals *globalFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list DESTINATION",
		Short:   "List a Destination's messages, newest first",
		Example: "  footfall deliveries list crm --state dead",
		Args:    requireOneArg("Destination"),
		RunE: func(cmd *cobra.Command, args []string) error {
			api, err := globals.connectAPI(cmd.Context(), rbac.ReadPeople)
			if err != nil {
				return err
			}
			var list wire.DeliveryList
			if err := api.getJSON(cmd.Context(), formatDeliveriesPath(cmd, args[0], "deliveries"), &list); err != nil {
				return err
			}
			return printDeliveries(cmd.OutOrStdout(), list.Deliveries, globals.isJSONOutput())
		},
	}
	addDeliveryFilterFlags(cmd, "", "pending, delivered, dead, excluded, capped, dry_run or dropped")
	cmd.Flags().Uint("limit", 50, "maximum number of messages to list, up to 10000")
	return cmd
}

// printDeliveries prints deliveries as a table, or as JSON Lines.
func printDeliveries(out io.Writer, deliveries []wire.Delivery, asJSON bool) error {
	if asJSON {
		for _, delivery := range deliveries {
			if err := printJSON(out, delivery); err != nil {
				return err
			}
		}
		return nil
	}
	table := newTableWriter(out)
	fmt.Fprintln(table, "ID\tQUEUED\tCAUSE\tPERSON\tSTATE\tTRIES\tERROR")
	for _, delivery := range deliveries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n",
			delivery.ID, delivery.QueuedAt.Format(time.RFC3339), delivery.Cause, escapeForTerminal(delivery.Person),
			delivery.State, delivery.Tries, escapeForTerminal(delivery.Error))
	}
	return table.Flush()
}

// newChangeDeliveriesCommand returns a subcommand called verb, such as "retry", which posts to the Destination's API
// route of the same name. It prints the number of changed messages, labelled with pastParticiple, such as "retried".
func newChangeDeliveriesCommand(globals *globalFlags, verb, pastParticiple, description string) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " DESTINATION",
		Short: description,
		Args:  requireOneArg("Destination"),
		RunE: func(cmd *cobra.Command, args []string) error {
			api, err := globals.connectAPI(cmd.Context(), rbac.SendMessages)
			if err != nil {
				return err
			}
			var response wire.DeliveryChangeResponse
			path := formatDeliveriesPath(cmd, args[0], verb)
			if err := api.call(cmd.Context(), http.MethodPost, path, nil, &response); err != nil {
				return err
			}
			if globals.isJSONOutput() {
				return printJSON(cmd.OutOrStdout(), response)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "messages %s: %d\n", pastParticiple, response.Messages)
			return nil
		},
	}
}
