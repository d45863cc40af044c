package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/workers"
)

const (
	// uploadTimeout limits one upload. It must be well below the age at which a build drops a value list (the stored id
	// and value pairs) that no upload refers to.
	uploadTimeout = time.Hour
	// tagPublishTimeout is how long an upload waits for a tag that was just applied to reach this worker.
	tagPublishTimeout      = 3 * time.Second
	tagPublishPollInterval = 50 * time.Millisecond
)

// handleUpload replaces the list of an upload tag with the wire.UploadRow lines of the request. The replacement is
// atomic: the previous list stays in effect until the last row is stored. If any row is invalid, the previous list is
// kept.
func (s *server) handleUpload(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), uploadTimeout)
	defer cancel()
	tagName := r.PathValue("name")
	if err := s.waitForUploadTag(ctx, tagName); err != nil {
		return err
	}
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)); err != nil {
		return fmt.Errorf("setting the read deadline: %w", err)
	}
	list := external.NewListWriter(s.db)
	response, err := s.storeUploadRows(ctx, r.Body, list)
	if err != nil {
		if dropErr := list.Drop(context.WithoutCancel(ctx), s.db); dropErr != nil {
			slog.Warn("cannot drop the rows of a failed upload; a later build will", "tag", tagName, "error", dropErr)
		}
		return err
	}
	if err := list.RecordUpload(ctx, s.db, tagName); err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// waitForUploadTag waits until the configuration has an upload tag with the given name. It returns a not-found error
// after tagPublishTimeout.
func (s *server) waitForUploadTag(ctx context.Context, name string) error {
	isPublished := func(context.Context) (bool, error) { return slices.Contains(s.listUploadTagNames(), name), nil }
	err := wait.PollUntilContextTimeout(ctx, tagPublishPollInterval, tagPublishTimeout, true, isPublished)
	if err != nil {
		hint := suggest.FormatHint(name, s.listUploadTagNames())
		return newNotFoundError("no tag named %q has `upload: {}` in its spec%s", name, hint)
	}
	return nil
}

// listUploadTagNames returns the names of the tags in the current configuration whose values come from an upload.
func (s *server) listUploadTagNames() []string {
	var names []string
	for _, tag := range s.currentConfig.Load().Tags {
		if tag.Spec.Upload != nil {
			names = append(names, tag.Name)
		}
	}
	return names
}

// storeUploadRows writes the rows in body to list, and finishes it. It returns a bad-request error for an invalid row,
// or for an id with conflicting values. It then waits until the accepted events are stored, and counts the ids that do
// and do not belong to known people.
func (s *server) storeUploadRows(
	ctx context.Context, body io.Reader, list *external.ListWriter,
) (wire.UploadResponse, error) {
	var response wire.UploadResponse
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, 2*external.MaxValueBytes)
	lineNumber := 0
	for scanner.Scan() {
		lineNumber++
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		row, err := parseUploadRow(scanner.Bytes())
		if err != nil {
			return response, newBadRequestError("row %d: %v", lineNumber, err)
		}
		if err := list.Add(ctx, row.ID, string(row.Value)); err != nil {
			return response, err
		}
	}
	if err := scanner.Err(); err != nil {
		return response, newBadRequestError("row %d is too long, or was cut short: %v", lineNumber+1, err)
	}
	conflicts, err := list.Finish(ctx)
	if err != nil {
		return response, err
	}
	if conflicts.Count > 0 {
		return response, newBadRequestError(
			"%q is listed with different values (conflicting ids: %d); keep one row for each",
			conflicts.FirstID, conflicts.Count)
	}
	// A person whose events were accepted before the upload must count as known.
	if _, err := s.waitForWatermark(ctx); err != nil {
		return response, err
	}
	response.Matched, response.Unmatched, err = list.CountMatches(ctx, s.db)
	return response, err
}

// parseUploadRow decodes and validates one line of an upload. It returns the value in canonical form. A row with no
// value gets the value true.
func parseUploadRow(line []byte) (wire.UploadRow, error) {
	var row wire.UploadRow
	if err := json.Unmarshal(line, &row, json.RejectUnknownMembers(true)); err != nil {
		return row, err
	}
	if row.Value == nil {
		row.Value = jsontext.Value("true")
	}
	idType, id := event.SplitTypedID(row.ID)
	isObjectOrNull := row.Value.Kind() == '{' || row.Value.Kind() == 'n'
	switch {
	case idType == "" || id == "" || len(id) > event.MaxIDBytes:
		return row, fmt.Errorf("id must be a type, a colon and up to %d bytes, as in user:42", event.MaxIDBytes)
	case isObjectOrNull:
		return row, errors.New("value must be a number, a string, a boolean or a list")
	case len(row.Value) > external.MaxValueBytes:
		return row, fmt.Errorf("value must be at most %d KiB", external.MaxValueBytes>>10)
	}
	// Equal strings must have equal bytes, however the caller escaped them.
	err := row.Value.Format(jsontext.PreserveRawStrings(false))
	return row, err
}
