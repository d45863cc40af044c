package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"footfall.dev/footfall/internal/httpapi/localauth"
	"footfall.dev/footfall/internal/httpapi/rbac"
)

// consoleCommand is `footfall console`. It proxies the api worker, which serves the web console, on a loopback port and
// adds the user's token to each request. A browser signs in to the proxy with a one-time code.
type consoleCommand struct {
	globals  *globalFlags
	server   browserServer
	roleName string
}

func newConsoleCommand(globals *globalFlags) *cobra.Command {
	console := &consoleCommand{globals: globals}
	cmd := &cobra.Command{
		Use:     "console",
		Short:   "Open the console in a browser",
		Example: "  footfall console -n shop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			console.server.stderr = cmd.ErrOrStderr()
			return console.run(cmd.Context(), cmd.OutOrStdout())
		},
	}
	console.server.addFlags(cmd)
	cmd.Flags().StringVar(&console.roleName, "role", "",
		"viewer, analyst or admin (default: the first of analyst, admin and viewer that you may use)")
	return cmd
}

// run serves the console until ctx ends. It prints a sign-in link to out and opens it in a browser, and prints a new
// link each time one is used.
func (c *consoleCommand) run(ctx context.Context, out io.Writer) error {
	roles, err := listConsoleRoles(c.roleName)
	if err != nil {
		return err
	}
	// client-go would log each broken port-forward, which the transport replaces automatically.
	utilruntime.ErrorHandlers = nil
	transport := &reconnectingTransport{
		ctx:     ctx,
		connect: func(ctx context.Context) (*apiClient, error) { return c.globals.connectAPIWithRoles(ctx, roles) },
	}
	// Connect now, so that a missing permission is reported in the terminal and not in the browser.
	if _, err := transport.getOrConnectClient(nil); err != nil {
		return err
	}

	var openOnce sync.Once
	return c.server.serve(ctx, func(address *net.TCPAddr) http.Handler {
		return localauth.NewConsoleAuthHandler(transport.newProxy(), func(code string) {
			link := fmt.Sprintf("http://%s/#code=%s", address, code)
			if err := c.printLink(out, link); err != nil {
				c.server.printNotice("cannot print the link: %v", err)
			}
			openOnce.Do(func() {
				c.server.printNotice("each link signs in one browser, and then a new link is printed; " +
					"press Ctrl-C to stop")
				c.server.openBrowser(link)
			})
		})
	})
}

func (c *consoleCommand) printLink(out io.Writer, link string) error {
	if c.globals.isJSONOutput() {
		return printJSON(out, map[string]string{"url": link})
	}
	_, err := fmt.Fprintln(out, link)
	return err
}

// listConsoleRoles returns the roles to try in order: the one called roleName or, if that is empty, analyst, admin and
// viewer. The console only reads, so an admin sees no more than an analyst.
func listConsoleRoles(roleName string) ([]rbac.Role, error) {
	if roleName == "" {
		viewer := rbac.Roles[0]
		return append(rbac.ListRolesWithPermission(rbac.ReadPeople), viewer), nil
	}
	index := slices.IndexFunc(rbac.Roles, func(role rbac.Role) bool { return role.Name == "footfall-"+roleName })
	if index < 0 {
		return nil, fmt.Errorf("--role is %q, and must be viewer, analyst or admin", roleName)
	}
	return []rbac.Role{rbac.Roles[index]}, nil
}
