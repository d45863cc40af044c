package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/event"
)

// personFlags holds the mutually exclusive flags that identify one person.
type personFlags struct {
	userID      string
	anonymousID string
	// typedID has the form TYPE:ID.
	typedID string
}

// addFlags adds the flags to cmd, and makes cmd reject positional arguments.
func (f *personFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.userID, "user-id", "", "the person's user id")
	cmd.Flags().StringVar(&f.anonymousID, "anonymous-id", "", "one of the person's anonymous ids")
	cmd.Flags().StringVar(&f.typedID, "id", "", "any of the person's ids, as TYPE:ID")
	cmd.MarkFlagsMutuallyExclusive("user-id", "anonymous-id", "id")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%q needs a flag before it, such as --user-id", args[0])
		}
		return nil
	}
}

// getEscapedID returns the person's id as TYPE:ID, escaped for use in a URL's path.
func (f *personFlags) getEscapedID() (string, error) {
	switch {
	case f.userID != "":
		return url.PathEscape(event.TypedID(event.IDTypeUser, f.userID)), nil
	case f.anonymousID != "":
		return url.PathEscape(event.TypedID(event.IDTypeAnonymous, f.anonymousID)), nil
	case strings.Contains(f.typedID, ":"):
		return url.PathEscape(f.typedID), nil
	case f.typedID != "":
		return "", fmt.Errorf("--id %q has no type; write TYPE:ID, or use --user-id", f.typedID)
	}
	return "", errors.New("name a person with --user-id ID, --anonymous-id ID or --id TYPE:ID")
}
