package cli

import (
	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/rbac"
)

func newExportCommand(globals *globalFlags) *cobra.Command {
	var person personFlags
	cmd := &cobra.Command{
		Use:     "export --user-id ID",
		Short:   "Print all stored data of one person, as JSON",
		Example: "  footfall export --user-id 42 > 42.json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			escapedID, err := person.getEscapedID()
			if err != nil {
				return err
			}
			api, err := globals.connectAPI(cmd.Context(), rbac.ExportPerson)
			if err != nil {
				return err
			}
			return api.download(cmd.Context(), "/v1/exports/"+escapedID, cmd.OutOrStdout())
		},
	}
	person.addFlags(cmd)
	return cmd
}
