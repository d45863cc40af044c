package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// importBatchBytes is the size at which a batch of encoded rows is sent.
const importBatchBytes = 2 << 20

// maxImportRecounts limits the passes over a file that count its rows again after a concurrent erasure.
const maxImportRecounts = 3

// importCommand is `footfall import`, which loads a file of past events, undoes an import, or lists the imports.
type importCommand struct {
	globals     *globalFlags
	fileOptions fileimport.EventFileOptions
	undo        bool
	list        bool
	// removal holds the flags for deleting an import's events. They apply only with undo.
	removal removalFlags
}

func newImportCommand(globals *globalFlags) *cobra.Command {
	importer := &importCommand{globals: globals}
	cmd := &cobra.Command{
		Use:   "import FILE --user-id COL --time COL (--event COL | --event-name NAME)",
		Short: "Load past events from a CSV or JSON Lines file, or undo an import",
		Example: `  footfall import orders.csv --user-id customer --time date --event-name Paid
  footfall import --undo orders.csv
  footfall import --list`,
		RunE: importer.run,
	}
	importer.fileOptions.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&importer.undo, "undo", false, "remove the events of an import, given its file or its id")
	cmd.Flags().BoolVar(&importer.list, "list", false, "list the imports that have stored events")
	cmd.MarkFlagsMutuallyExclusive("undo", "list")
	importer.removal.addFlags(cmd)
	return cmd
}

// run lists the imports with --list, undoes one with --undo, and otherwise imports the file that args names.
func (c *importCommand) run(cmd *cobra.Command, args []string) error {
	if c.list {
		return c.listImports(cmd)
	}
	if err := requireOneArg("file")(cmd, args); err != nil {
		return err
	}
	if c.undo {
		return c.undoImport(cmd, args[0])
	}
	if c.removal.dryRun {
		return errors.New("--dry-run requires --undo")
	}

	api, err := c.globals.connectAPI(cmd.Context(), rbac.CreateEvents)
	if err != nil {
		return err
	}
	result, err := importFile(cmd.Context(), api, args[0], c.fileOptions)
	if err != nil {
		return err
	}
	if c.globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), result)
	}
	return result.printText(cmd.OutOrStdout())
}

// importFile sends the events in the file at path to the api worker, and waits until they are stored.
func importFile(
	ctx context.Context, api *apiClient, path string, options fileimport.EventFileOptions,
) (*importResult, error) {
	var project wire.Project
	if err := api.getJSON(ctx, "/v1/project", &project); err != nil {
		return nil, err
	}
	timeZone, err := time.LoadLocation(project.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("loading the Project's time zone: %w", err)
	}
	options.TimeZone = timeZone
	options.KnownProperties = project.Properties

	progress := newImportProgressBar(path)
	defer func() { _ = progress.Clear() }()
	file, err := fileimport.OpenEventFile(path, options, func(byteCount int) { _ = progress.Add(byteCount) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = file.Close() }()

	// The random suffix identifies this invocation, so that its stored rows can be counted apart from those of earlier
	// ones.
	route := "/v1/imports/" + file.ImportID() + "." + rand.Text()
	const retryAdvice = "run the same command again, and no row will be counted twice"
	progress.Describe("sending")
	totals, err := sendImportRows(ctx, api, route, file)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, retryAdvice)
	}
	progress.Describe("storing")
	status, err := waitForImport(ctx, api, route, file, &totals)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, retryAdvice)
	}
	return newImportResult(file, totals, status), nil
}

// waitForImport waits until the rows that were posted to route are stored. If a concurrent removal, such as an erasure,
// may have deleted rows that totals counts as accepted, it has the api worker count the rows of file again, and
// replaces totals. Those rows would otherwise be reported as duplicates.
func waitForImport(
	ctx context.Context, api *apiClient, route string, file *fileimport.EventFile, totals *wire.ImportResponse,
) (wire.ImportStatus, error) {
	for recountCount := 0; ; recountCount++ {
		var status wire.ImportStatus
		if err := retryWhileUnavailable(func() error { return api.getJSON(ctx, route, &status) }); err != nil {
			return status, err
		}
		isConsistent := status.DeletionVersion == totals.DeletionVersion || int(status.Imported) == totals.Accepted
		if isConsistent || recountCount == maxImportRecounts {
			return status, nil
		}
		recounted, err := sendImportRows(ctx, api, route+"?dryRun=true", file)
		if err != nil {
			return status, err
		}
		*totals = recounted
	}
}

// newImportProgressBar returns a bar for the two passes over the file at path. It is visible only on a terminal.
func newImportProgressBar(path string) *progressbar.ProgressBar {
	totalBytes := int64(-1) // Unknown, as for a pipe.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		// The extra byte keeps the bar from finishing before the events are stored.
		totalBytes = 2*info.Size() + 1
	}
	return progressbar.NewOptions64(totalBytes,
		progressbar.OptionSetDescription("checking"),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
	)
}

// sendImportRows posts the events of file to route as batches of JSON Lines, and returns the sum of the responses. It
// encodes the next batch while one is in flight. Only one is in flight at a time, so that events with equal timestamps
// keep the file's order.
func sendImportRows(
	ctx context.Context, api *apiClient, route string, file *fileimport.EventFile,
) (wire.ImportResponse, error) {
	totals := wire.ImportResponse{Refused: map[string]int{}, Dropped: map[string]int{}, DeletionVersion: math.MaxUint64}
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(1)
	batch := new(bytes.Buffer)
	sendBatch := func() {
		body := batch.Bytes()
		batch = bytes.NewBuffer(make([]byte, 0, importBatchBytes+importBatchBytes/8))
		requests.Go(func() error {
			var response wire.ImportResponse
			err := retryWhileUnavailable(func() error { return api.call(ctx, http.MethodPost, route, body, &response) })
			addImportResponse(&totals, response)
			return err
		})
	}

	readErr := file.ForEachRow(func(row fileimport.EventRow) error {
		if batch.Len() >= importBatchBytes {
			sendBatch()
		}
		err := json.MarshalWrite(batch, &wire.ImportRow{
			MessageID:  row.MessageID,
			UserID:     row.UserID,
			Event:      row.Event,
			Timestamp:  row.Time.UTC(),
			Properties: row.Properties,
		})
		if err != nil {
			return err
		}
		batch.WriteByte('\n')
		return ctx.Err()
	})
	if readErr == nil {
		sendBatch()
	}
	// A failed request cancels ctx, which causes readErr, so the request's error takes precedence.
	if err := requests.Wait(); err != nil {
		return totals, err
	}
	return totals, readErr
}

// addImportResponse adds the row counts of response to totals, which keeps the earliest DeletionVersion.
func addImportResponse(totals *wire.ImportResponse, response wire.ImportResponse) {
	totals.DeletionVersion = min(totals.DeletionVersion, response.DeletionVersion)
	totals.Accepted += response.Accepted
	for reason, rowCount := range response.Refused {
		totals.Refused[reason] += rowCount
	}
	for reason, rowCount := range response.Dropped {
		totals.Dropped[reason] += rowCount
	}
}

// importResult is the output of `footfall import`.
type importResult struct {
	// Imported counts the rows that this invocation stored, and Duplicates those that were stored before.
	Imported        int            `json:"imported"`
	Duplicates      int            `json:"duplicates"`
	Skipped         int            `json:"skipped"`
	SkippedByReason map[string]int `json:"skippedByReason"`
	ID              string         `json:"id"`
	// skipLines is SkippedByReason as text, with the first line number of each reason where that is known.
	skipLines []string
}

// newImportResult combines the rows that file skipped, the counts in totals of rows that the api worker refused (kept
// in the refusals table) or dropped (not kept at all), and the count in status of rows that were stored.
func newImportResult(file *fileimport.EventFile, totals wire.ImportResponse, status wire.ImportStatus) *importResult {
	result := &importResult{
		Imported:        int(status.Imported),
		Duplicates:      totals.Accepted - int(status.Imported),
		SkippedByReason: map[string]int{},
		ID:              file.ImportID(),
	}
	for _, summary := range file.SkipSummaries() {
		result.addSkipped(summary.Reason, summary.RowCount, summary.String())
	}
	for _, reason := range slices.Sorted(maps.Keys(totals.Refused)) {
		rowCount := totals.Refused[reason]
		line := fmt.Sprintf("%d skipped: %s (kept in the refusals table)", rowCount, reason)
		result.addSkipped(reason, rowCount, line)
	}
	for _, reason := range slices.Sorted(maps.Keys(totals.Dropped)) {
		rowCount := totals.Dropped[reason]
		result.addSkipped(reason, rowCount, fmt.Sprintf("%d skipped: %s", rowCount, reason))
	}
	return result
}

// addSkipped counts rowCount rows as skipped for reason. line describes them in text output.
func (r *importResult) addSkipped(reason string, rowCount int, line string) {
	r.Skipped += rowCount
	r.SkippedByReason[reason] += rowCount
	r.skipLines = append(r.skipLines, line)
}

func (r *importResult) printText(out io.Writer) error {
	summary := fmt.Sprintf("%d imported, %d already there, %d skipped", r.Imported, r.Duplicates, r.Skipped)
	_, err := fmt.Fprintln(out, strings.Join(append([]string{summary}, r.skipLines...), "\n  "))
	return err
}
