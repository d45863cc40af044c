package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const uploadBufferBytes = 256 << 10

// uploadCommand is `footfall upload`. It replaces the (id, value) list of a tag whose values are uploaded, and then
// builds that tag.
type uploadCommand struct {
	globals     *globalFlags
	fileOptions fileimport.IDListOptions
	// idType is the type of all ids in the file.
	idType     string
	allowEmpty bool
	timeout    time.Duration

	tagName  string
	filePath string
	stderr   io.Writer
}

func newUploadCommand(globals *globalFlags) *cobra.Command {
	upload := &uploadCommand{globals: globals}
	cmd := &cobra.Command{
		Use:   "upload TAG FILE",
		Short: "Set the values of an upload tag from a file of ids, or of ids with values",
		Long: `Replace the values of an upload tag with a file of ids, or of ids with values. Then build the tag and its
dependents, and wait for the result.`,
		Example: `  footfall upload beta-testers ids.csv
  footfall upload risk scores.csv --id-type phone --id mobile --value score`,
		Args: cobra.ExactArgs(2),
		RunE: upload.run,
	}
	flags := cmd.Flags()
	upload.fileOptions.AddFlags(flags)
	flags.StringVar(&upload.idType, "id-type", event.IDTypeUser,
		"type of the ids: user, anonymous, or one of the Project's identifiers")
	flags.BoolVar(&upload.allowEmpty, "allow-empty", false, "accept a file without ids, which clears the tag")
	flags.DurationVar(&upload.timeout, "timeout", time.Hour, "maximum time to wait for the upload and the build")
	return cmd
}

// run uploads the file, builds the tag, and prints the numbers of matched and unmatched ids. If the user may not
// request a build, it prints a notice and still succeeds.
func (c *uploadCommand) run(cmd *cobra.Command, args []string) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
	defer cancel()
	c.tagName = args[0]
	c.filePath = args[1]
	c.stderr = cmd.ErrOrStderr()

	response, err := c.uploadFile(ctx)
	if err != nil {
		return err
	}
	if response.Matched == 0 && response.Unmatched > 0 {
		c.printNotice("no person has any of these ids with the type %q yet; set another type with --id-type", c.idType)
	}
	err = c.buildTagAndDependents(ctx)
	if apierrors.IsForbidden(err) {
		c.printNotice("the list is stored, and the operator will build the tag; " +
			"waiting for that needs the permissions of `footfall build`")
	} else if err != nil {
		return fmt.Errorf("the list is stored, but the tag is not built yet: %w", err)
	}

	if c.globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), response)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d matched, %d unmatched\n", response.Matched, response.Unmatched)
	return err
}

// uploadFile validates the file, and sends it to the api worker.
func (c *uploadCommand) uploadFile(ctx context.Context) (wire.UploadResponse, error) {
	var response wire.UploadResponse
	source, err := tabular.Open(c.filePath, c.fileOptions.Encoding)
	if err != nil {
		return response, err
	}
	defer func() { _ = source.Close() }()
	if err := c.validateFile(source); err != nil {
		return response, fmt.Errorf("%s: %w", c.filePath, err)
	}
	api, err := c.globals.connectAPI(ctx, rbac.CreateEvents)
	if err != nil {
		return response, err
	}
	err = retryWhileUnavailable(func() error { return c.sendRows(ctx, api, source, &response) })
	return response, err
}

// validateFile reads all of source, so that an invalid row is found before any row is sent. It fails for a file without
// usable rows unless --allow-empty is set, and prints notices about skipped rows and an inferred value column.
func (c *uploadCommand) validateFile(source *tabular.Source) error {
	summary, err := fileimport.ReadIDList(source, c.fileOptions, func(string, jsontext.Value) error { return nil })
	if err != nil {
		return err
	}
	if summary.RowCount == 0 && !c.allowEmpty {
		return errors.New("no row has an id, and a value if it needs one; pass --allow-empty to empty the tag")
	}
	if summary.SkippedCount > 0 {
		c.printNotice("rows skipped because they have no id or no value: %d", summary.SkippedCount)
	}
	if summary.ValueColumn != "" && c.fileOptions.ValueColumn == "" {
		c.printNotice("the values are those of the column %q; --ids-only would give every id true", summary.ValueColumn)
	}
	return nil
}

// sendRows streams source as the JSON Lines body of one request. A read error aborts the request, so that the api
// worker keeps the previous list. It decodes the result into response.
func (c *uploadCommand) sendRows(
	ctx context.Context, api *apiClient, source *tabular.Source, response *wire.UploadResponse,
) error {
	body, bodyWriter := io.Pipe()
	defer func() { _ = body.Close() }()
	go func() {
		buffered := bufio.NewWriterSize(bodyWriter, uploadBufferBytes)
		encoder := jsontext.NewEncoder(buffered)
		_, err := fileimport.ReadIDList(source, c.fileOptions, func(id string, value jsontext.Value) error {
			return json.MarshalEncode(encoder, wire.UploadRow{ID: event.TypedID(c.idType, id), Value: value})
		})
		bodyWriter.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	path := "/v1/tags/" + url.PathEscape(c.tagName) + "/upload"
	return api.stream(ctx, http.MethodPut, path, body, func(responseBody io.Reader) error {
		return json.UnmarshalRead(responseBody, response)
	})
}

// buildTagAndDependents requests a build and waits for it. It fails only if the tag itself fails; a failed dependent is
// reported on standard error.
func (c *uploadCommand) buildTagAndDependents(ctx context.Context) error {
	kube, err := c.globals.newKubeClient()
	if err != nil {
		return err
	}
	snapshot, err := loadProjectSnapshot(ctx, kube)
	if err != nil {
		return err
	}
	const isFull = false
	keys, err := requestBuild(ctx, kube, snapshot.listWithDependents("tag/"+c.tagName), isFull)
	if err != nil {
		return err
	}
	results, err := waitForBuild(ctx, kube, keys, isFull)
	for i, result := range results {
		isUploadedTag := i == 0
		switch {
		case result.State == buildFailed && isUploadedTag:
			return errors.New(result.Message)
		case result.State == buildFailed:
			c.printNotice("%s was not rebuilt: %s", result.Name, result.Message)
		case result.State == buildSuspended:
			c.printNotice("%s is suspended, and will be rebuilt when it is resumed", result.Name)
		}
	}
	return err
}

// printNotice writes one line to standard error.
func (c *uploadCommand) printNotice(format string, args ...any) {
	fmt.Fprintf(c.stderr, format+"\n", args...)
}
