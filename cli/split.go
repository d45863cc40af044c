package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// newSplitCommand returns `footfall split`, which records that two ids belong to different people.
func newSplitCommand(globals *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "split TYPE:ID TYPE:ID",
		Short:   "Undo an identity merge, by declaring that two ids belong to different people",
		Example: "  footfall split user:42 anonymous:9f3c",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			api, err := globals.connectAPI(cmd.Context(), rbac.CreateEvents)
			if err != nil {
				return err
			}
			// The response is the request with People filled in.
			split := wire.Split{IDs: [2]string(args)}
			if err := api.postJSON(cmd.Context(), "/v1/splits", split, &split); err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if globals.isJSONOutput() {
				return printJSON(out, split)
			}
			for i, id := range split.IDs {
				fmt.Fprintf(out, "%s is now person %s\n", escapeForTerminal(id), escapeForTerminal(split.People[i]))
			}
			return nil
		},
	}
}
