package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// maxUnknownIDExamples limits the unknown ids that text output lists.
const maxUnknownIDExamples = 5

// eraseCommand is `footfall erase`, which deletes all data of the people who have the given ids.
type eraseCommand struct {
	globals *globalFlags
	// removal holds --dry-run, --wait and --timeout. A removal is a recorded request to delete data.
	removal removalFlags

	userIDs      []string
	anonymousIDs []string
	// typedIDs have the form TYPE:ID.
	typedIDs []string

	// filePath names an optional id list. fileIDType is the type of all its ids.
	filePath    string
	fileIDType  string
	fileOptions fileimport.IDListOptions
}

func newEraseCommand(globals *globalFlags) *cobra.Command {
	erase := &eraseCommand{globals: globals, fileOptions: fileimport.IDListOptions{IDsOnly: true, IDFlag: "--column"}}
	cmd := &cobra.Command{
		Use:   "erase (--user-id ID | -f FILE)",
		Short: "Permanently delete people, under all their ids, from every table, snapshot and bitmap",
		Example: `  footfall erase --user-id 42
  footfall erase -f requests.csv --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return erase.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&erase.userIDs, "user-id", nil, "user id of a person; may be repeated")
	flags.StringArrayVar(&erase.anonymousIDs, "anonymous-id", nil, "anonymous id of a person; may be repeated")
	flags.StringArrayVar(&erase.typedIDs, "id", nil, "any id of a person, as TYPE:ID; may be repeated")
	flags.StringVarP(&erase.filePath, "filename", "f", "", "list or CSV file of ids, or - for standard input")
	flags.StringVar(&erase.fileIDType, "id-type", event.IDTypeUser,
		"type of the file's ids: user, anonymous, or one of the Project's identifiers")
	flags.StringVar(&erase.fileOptions.IDColumn, "column", "",
		"name of the file's column of ids (default: inferred from the header)")
	erase.fileOptions.AddLayoutFlags(flags)
	erase.removal.addFlags(cmd)
	return cmd
}

// run requests the erasure of the people whom the flags and the file identify, waits for it unless --dry-run or
// --wait=false is set, and prints its size.
func (c *eraseCommand) run(cmd *cobra.Command) error {
	ids, err := c.collectTypedIDs(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return errors.New("name someone with --user-id ID, --anonymous-id ID, --id TYPE:ID, " +
			"or a file that has ids with -f")
	}
	if len(ids) > wire.MaxErasureIDs {
		return fmt.Errorf("got %d ids, and one erasure accepts at most %d; split the file",
			len(ids), wire.MaxErasureIDs)
	}
	body, err := json.Marshal(wire.ErasureRequest{IDs: ids})
	if err != nil {
		return fmt.Errorf("encoding the ids: %w", err)
	}

	api, err := c.globals.connectAPI(cmd.Context(), rbac.RemoveData)
	if err != nil {
		return err
	}
	response, err := c.removal.requestRemoval(cmd.Context(), api, "/v1/erasures", body)
	if err != nil {
		return err
	}
	if len(response.Unknown) > 0 && !c.globals.isJSONOutput() {
		examples := response.Unknown[:min(len(response.Unknown), maxUnknownIDExamples)]
		fmt.Fprintf(cmd.ErrOrStderr(), "no data is stored for %s, such as %s\n",
			formatCount(len(response.Unknown), "id", "ids"), escapeForTerminal(strings.Join(examples, ", ")))
	}
	if err := c.removal.waitForRemoval(cmd, api, &response); err != nil {
		return err
	}
	return c.removal.printResult(cmd.OutOrStdout(), "erased", response, c.globals.isJSONOutput())
}

// collectTypedIDs returns the ids from the flags and from the file, each as TYPE:ID. It prints the number of the file's
// skipped rows to stderr.
func (c *eraseCommand) collectTypedIDs(stderr io.Writer) ([]string, error) {
	ids := slices.Clone(c.typedIDs)
	for _, id := range c.userIDs {
		ids = append(ids, event.TypedID(event.IDTypeUser, id))
	}
	for _, id := range c.anonymousIDs {
		ids = append(ids, event.TypedID(event.IDTypeAnonymous, id))
	}
	if c.filePath == "" {
		return ids, nil
	}

	source, err := tabular.Open(c.filePath, c.fileOptions.Encoding)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	summary, err := fileimport.ReadIDList(source, c.fileOptions, func(id string, _ jsontext.Value) error {
		ids = append(ids, event.TypedID(c.fileIDType, id))
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.filePath, err)
	}
	if summary.SkippedCount > 0 {
		fmt.Fprintln(stderr, "rows skipped because they have no id:", summary.SkippedCount)
	}
	return ids, nil
}
