package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

func newMembersCommand(globals *globalFlags) *cobra.Command {
	var columns peopleListFlags
	cmd := &cobra.Command{
		Use:   "members SEGMENT",
		Short: "List a segment's members, one per line",
		Long: `List a segment's members, one per line. Each line starts with the person's user id or, for a person who has
none, with another id as TYPE:ID.`,
		Example:     "  footfall members lapsed-spenders -o csv --tags spend,tier --traits email > lapsed.csv",
		Args:        requireOneArg("segment"),
		Annotations: map[string]string{extraFormatsAnnotation: "csv"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return columns.fetchAndPrintPeople(cmd, globals, http.MethodGet, formatSegmentPath(args[0])+"/members", nil)
		},
	}
	columns.addFlags(cmd.Flags())
	return cmd
}

// peopleListFlags holds --tags and --traits, which add columns to a list of people.
type peopleListFlags struct{ tags, traits []string }

func (f *peopleListFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.tags, "tags", nil, "tags to add as columns")
	flags.StringSliceVar(&f.traits, "traits", nil, "traits to add as columns")
}

// fetchAndPrintPeople sends a request whose response is a list of people, and prints the list as it arrives. The api
// worker produces the json and csv formats itself.
func (f *peopleListFlags) fetchAndPrintPeople(
	cmd *cobra.Command, globals *globalFlags, method, path string, body []byte,
) error {
	api, err := globals.connectAPI(cmd.Context(), rbac.ReadPeople)
	if err != nil {
		return err
	}
	query := url.Values{"tag": f.tags, "trait": f.traits}
	if globals.outputFormat == "csv" {
		query.Set("format", "csv")
	}
	printResponse := func(response io.Reader) error {
		var err error
		if globals.outputFormat == "text" {
			err = f.printText(cmd.OutOrStdout(), response)
		} else {
			_, err = io.Copy(cmd.OutOrStdout(), response)
		}
		if err != nil {
			return fmt.Errorf("the list is incomplete: %w", err)
		}
		return nil
	}
	return api.stream(cmd.Context(), method, path+"?"+query.Encode(), bytes.NewReader(body), printResponse)
}

// printText converts jsonLines, a stream of wire.Member, to tab-separated rows. The first column is the user id or, for
// a person without one, another id as TYPE:ID. The values of f.tags and f.traits follow it.
func (f *peopleListFlags) printText(out io.Writer, jsonLines io.Reader) error {
	buffered := bufio.NewWriter(out)
	decoder := json.NewDecoder(jsonLines)
	for {
		var member wire.Member
		err := decoder.Decode(&member)
		if errors.Is(err, io.EOF) {
			return buffered.Flush()
		}
		if err != nil {
			return err
		}
		row := []string{escapeForTerminal(cmp.Or(member.UserID, member.Person))}
		for _, tag := range f.tags {
			row = append(row, escapeForTerminal(wire.FormatValue(member.Tags[tag])))
		}
		for _, trait := range f.traits {
			row = append(row, escapeForTerminal(wire.FormatValue(member.Traits[trait])))
		}
		if _, err := fmt.Fprintln(buffered, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
}
