package cli

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
)

func newPreviewCommand(globals *globalFlags) *cobra.Command {
	var asOf string
	cmd := &cobra.Command{
		Use:     "preview EXPR",
		Short:   "Count the people who match an expression, without creating a Segment",
		Example: `  footfall preview "tag('tier') == 'high' && !did('Order Line', '30d')"`,
		Args:    requireOneArg("expression, in quotes"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := wire.PreviewRequest{Match: v1alpha1.Expression(args[0]), AsOf: v1alpha1.Date(asOf)}
			body, err := json.Marshal(request)
			if err != nil {
				return err
			}
			formatPreview := func(preview wire.PreviewResponse) []string {
				line := fmt.Sprintf("%s of %s people",
					preview.FormatCount(preview.Members), preview.FormatCount(preview.Everyone))
				// A ratio of rounded counts can be far from the true one.
				if !preview.Rounded {
					line += " (" + formatPercent(preview.Members, preview.Everyone) + ")"
				}
				return appendRoundingNote([]string{line}, preview.Precision)
			}
			return fetchAndPrintCounts(cmd, globals, http.MethodPost, "/v1/preview", body, formatPreview)
		},
	}
	cmd.Flags().StringVar(&asOf, "as-of", "", "count as of the end of this day, such as 2026-12-31")
	return cmd
}
