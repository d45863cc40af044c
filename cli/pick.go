package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/httpapi/localauth"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const maxPickLinkTTL = time.Hour

// pickCommand is `footfall pick`. It opens a site with a link that makes the SDK load its element picker, and serves
// the loopback endpoint from which the picker gets the click counts of a selector. The picker is the browser overlay in
// which a user selects an element.
type pickCommand struct {
	globals *globalFlags
	server  browserServer
	linkTTL time.Duration
	stdout  io.Writer
}

func newPickCommand(globals *globalFlags) *cobra.Command {
	pick := &pickCommand{globals: globals}
	cmd := &cobra.Command{
		Use:     "pick URL",
		Short:   "Open a site, click an element, and copy its EventDefinition",
		Example: "  footfall pick https://shop.example/item/1",
		Args:    requireOneArg("page of a site that has the SDK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			pick.stdout = cmd.OutOrStdout()
			pick.server.stderr = cmd.ErrOrStderr()
			return pick.run(cmd.Context(), args[0])
		},
	}
	cmd.Flags().DurationVar(&pick.linkTTL, "for", 30*time.Minute, "how long the link is valid, up to 1h")
	pick.server.addFlags(cmd)
	return cmd
}

// run serves the picker on pageURL until the link expires or ctx ends.
func (c *pickCommand) run(ctx context.Context, pageURL string) error {
	if c.linkTTL <= 0 || c.linkTTL > maxPickLinkTTL {
		return fmt.Errorf("--for is %v, and must be above 0s and at most 1h", c.linkTTL)
	}
	expiresAt := time.Now().Add(c.linkTTL)
	handler, err := localauth.NewPickerAuthHandler(pageURL, expiresAt)
	if err != nil {
		return err
	}
	handler.CountClicks = c.countClicks
	handler.OnForeignOrigin = func(origin string) {
		c.server.printNotice("rejected a request from origin %.200q; if the site redirects there, pick that address",
			origin)
	}
	// Make a request now, so that a missing permission is reported in the terminal and not in the browser.
	if _, err := c.callAPI(ctx, http.MethodGet, "/v1/project", nil); err != nil {
		return err
	}

	ctx, cancel := context.WithDeadline(ctx, expiresAt)
	defer cancel()
	var printErr error
	serveErr := c.server.serve(ctx, func(address *net.TCPAddr) http.Handler {
		printErr = c.printAndOpenLink(handler.FormatPageURL(address.Port), expiresAt)
		if printErr != nil {
			cancel()
		}
		return handler
	})
	if err := errors.Join(serveErr, printErr); err != nil {
		return err
	}
	c.server.printNotice("the link no longer works")
	return nil
}

// printAndOpenLink prints link to standard output and its expiry to standard error, and opens it in a browser unless
// --no-open is set.
func (c *pickCommand) printAndOpenLink(link string, expiresAt time.Time) error {
	var err error
	if c.globals.isJSONOutput() {
		err = printJSON(c.stdout, map[string]any{"url": link, "expiresAt": expiresAt.UTC()})
	} else {
		_, err = fmt.Fprintln(c.stdout, link)
	}
	c.server.printNotice("the link works on this machine until %s, or until you press Ctrl-C",
		expiresAt.Format("15:04"))
	c.server.openBrowser(link)
	return err
}

// countClicks forwards the picker's request to the api worker, and returns the status and the body for the picker. The
// page is not trusted, so it sees only validation errors. Other errors go to the terminal.
func (c *pickCommand) countClicks(ctx context.Context, request []byte) (status int, body any) {
	response, err := c.callAPI(ctx, http.MethodPost, "/v1/clicks", request)
	if err == nil {
		return http.StatusOK, response
	}
	if apiErr, ok := errors.AsType[*wire.Error](err); ok && apiErr.Status == http.StatusBadRequest {
		return apiErr.Status, apiErr
	}
	if ctx.Err() == nil {
		c.server.printNotice("cannot count the clicks: %v", err)
	}
	return http.StatusServiceUnavailable, &wire.Error{
		Code:    "unavailable",
		Message: "The clicks could not be counted; the terminal says why.",
	}
}

// callAPI makes one request on a new connection, so that the picker keeps working when an api Pod is replaced.
func (c *pickCommand) callAPI(ctx context.Context, method, path string, body []byte) (json.RawMessage, error) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	api, err := c.globals.connectAPI(ctx, rbac.ReadPeople)
	if err != nil {
		return nil, err
	}
	var response json.RawMessage
	err = api.call(ctx, method, path, body, &response)
	return response, err
}
