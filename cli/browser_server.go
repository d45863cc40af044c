package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
)

// browserServer is a loopback HTTP server for a browser on this machine. `footfall console` and `footfall pick` use it.
type browserServer struct {
	// port is 0 to use any free port.
	port uint16
	// noOpen disables openBrowser.
	noOpen bool
	stderr io.Writer
}

func (s *browserServer) addFlags(cmd *cobra.Command) {
	cmd.Flags().Uint16Var(&s.port, "port", 0, "loopback port to listen on (default: any free port)")
	cmd.Flags().BoolVar(&s.noOpen, "no-open", false, "print the link without opening a browser")
}

// serve listens on loopback, calls newHandler with the address, and serves that handler until ctx ends.
func (s *browserServer) serve(ctx context.Context, newHandler func(*net.TCPAddr) http.Handler) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", s.port))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: newHandler(listener.Addr().(*net.TCPAddr)), ReadHeaderTimeout: 10 * time.Second}
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.Serve(listener) }()
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
		return server.Close()
	}
}

// openBrowser opens link in the user's browser, unless --no-open is set. It does not wait.
func (s *browserServer) openBrowser(link string) {
	if s.noOpen {
		return
	}
	browser.Stdout = s.stderr
	// On some systems OpenURL returns only when the browser exits.
	go func() {
		if err := browser.OpenURL(link); err != nil {
			s.printNotice("open the link yourself; no browser could be started: %v", err)
		}
	}()
}

// printNotice writes one line to standard error.
func (s *browserServer) printNotice(format string, args ...any) {
	fmt.Fprintf(s.stderr, "footfall: "+format+"\n", args...)
}
