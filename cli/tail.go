package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const (
	// tailReconnectTimeout is how long connection attempts may fail after a stream has ended normally.
	tailReconnectTimeout  = time.Minute
	tailReconnectInterval = time.Second
)

// errTailTruncated means that a stream ended without a wire.TailEnd line, so there is no position to resume from.
var errTailTruncated = errors.New("the event stream ended unexpectedly")

// tailSession is one invocation of `footfall tail`. It prints a sequence of streams, each of which resumes where the
// previous one ended.
type tailSession struct {
	globals *globalFlags
	// query holds the filters and, after the first stream, the position to resume from.
	query  url.Values
	stdout io.Writer
	stderr io.Writer
}

func newTailCommand(globals *globalFlags) *cobra.Command {
	var source, eventName, since string
	var refusedOnly bool
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Stream events as they are stored, and refused events with their reasons",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			session := &tailSession{
				globals: globals,
				query: url.Values{
					"source":  {source},
					"event":   {eventName},
					"refused": {strconv.FormatBool(refusedOnly)},
					"since":   {since},
				},
				stdout: cmd.OutOrStdout(),
				stderr: cmd.ErrOrStderr(),
			}
			err := session.streamWithReconnect(cmd.Context())
			if cmd.Context().Err() != nil {
				// An interrupt is the normal way to end the command.
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&source, "source", "", "show only the events of this TrackingConfig")
	cmd.Flags().StringVar(&eventName, "event", "", "show only events with this name")
	cmd.Flags().BoolVar(&refusedOnly, "refused", false, "show only refused events")
	cmd.Flags().StringVar(&since, "since", "5m", "start this long ago, from 0s to 24h")
	return cmd
}

// streamWithReconnect prints streams until ctx ends. Each stream gets a new token and a ready Pod. It retries after an
// error, unless the error is permanent, occurs on the first stream, or occurs more than tailReconnectTimeout after the
// last stream ended normally.
func (s *tailSession) streamWithReconnect(ctx context.Context) error {
	var retryDeadline time.Time
	for {
		err := s.printStream(ctx)
		if err == nil {
			retryDeadline = time.Now().Add(tailReconnectTimeout)
		} else if isPermanentTailError(err) || time.Now().After(retryDeadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(tailReconnectInterval):
		}
	}
}

// isPermanentTailError reports whether connecting again cannot resolve err.
func isPermanentTailError(err error) bool {
	if apiErr, ok := errors.AsType[*wire.Error](err); ok {
		return apiErr.Status < http.StatusInternalServerError && apiErr.Status != http.StatusTooManyRequests
	}
	return errors.Is(err, errTailTruncated) || apierrors.IsForbidden(err)
}

// printStream connects and prints one stream. If that ends normally, it stores the position to resume from in s.query.
func (s *tailSession) printStream(ctx context.Context) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	api, err := s.globals.connectAPI(ctx, rbac.ReadPeople)
	if err != nil {
		return err
	}
	return api.stream(ctx, http.MethodGet, "/v1/tail?"+s.query.Encode(), nil, func(response io.Reader) error {
		decoder := json.NewDecoder(response)
		for {
			var line wire.TailLine
			if err := decoder.Decode(&line); err != nil {
				return fmt.Errorf("%w: %w", errTailTruncated, err)
			}
			if err := s.printLine(line); err != nil {
				return fmt.Errorf("%w: %w", errTailTruncated, err)
			}
			if line.Kind == wire.TailEnd {
				s.query.Set("after", line.After)
				return nil
			}
		}
	})
}

// printLine prints an event, a refusal (a rejected event) or a gap (see formatTailLine) to s.stdout, and any other line
// to s.stderr.
func (s *tailSession) printLine(line wire.TailLine) error {
	var err error
	switch {
	case line.Kind == wire.TailEnd:
		_, err = fmt.Fprintf(s.stderr, "footfall: %s; connecting again\n", escapeForTerminal(line.Detail))
	case line.Kind == wire.TailNotice:
		_, err = fmt.Fprintln(s.stderr, "footfall:", escapeForTerminal(line.Detail))
	case s.globals.isJSONOutput():
		var encoded strings.Builder
		if err := printJSON(&encoded, line); err != nil {
			return err
		}
		_, err = fmt.Fprintln(s.stdout, escapeJSONForTerminal(strings.TrimSpace(encoded.String())))
	default:
		_, err = fmt.Fprintln(s.stdout, formatTailLine(line))
	}
	return err
}

// formatTailLine returns the text form of an event, a refusal, or a gap (events that the api worker skipped).
func formatTailLine(line wire.TailLine) string {
	if line.Kind == wire.TailGap {
		return fmt.Sprintf("... %d left out; narrow the tail with --source, --event or --refused", line.Skipped)
	}
	fields := []string{
		line.ReceivedAt.Format("15:04:05.000"),
		line.Source,
		escapeForTerminal(cmp.Or(line.Event, line.Type, "-")),
		escapeForTerminal(cmp.Or(line.Sender, "-")),
	}
	if line.Kind == wire.TailRefusal {
		fields = append(fields, "REFUSED "+line.Reason+": "+escapeForTerminal(line.Detail))
		return strings.Join(fields, "  ")
	}
	if line.Bot {
		fields = append(fields, "BOT")
	}
	if line.Warning != "" {
		fields = append(fields, "WARNING "+line.Warning)
	}
	fields = append(fields, escapeJSONForTerminal(string(line.Properties)), escapeJSONForTerminal(string(line.Traits)))
	fields = slices.DeleteFunc(fields, func(field string) bool { return field == "" || field == "{}" })
	return strings.Join(fields, "  ")
}
