package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/httpapi/wire"
)

const removalPollInterval = 250 * time.Millisecond

// removalFlags holds the flags of `footfall erase` and `footfall import --undo`. Both start a removal (a deletion of
// stored data): the api worker records it at once, and the window worker (which also stores events) deletes the data
// asynchronously.
type removalFlags struct {
	dryRun     bool
	shouldWait bool
	// timeout applies to requestRemoval and to waitForRemoval separately.
	timeout time.Duration
}

func (f *removalFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "report what would be removed, without removing it")
	cmd.Flags().BoolVar(&f.shouldWait, "wait", true,
		"wait until the data is deleted, not only until the removal is recorded")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 50*time.Minute, "maximum time to wait for a removal")
}

// requestRemoval posts body to path, which records a removal unless --dry-run is set.
func (f *removalFlags) requestRemoval(
	ctx context.Context, api *apiClient, path string, body []byte,
) (wire.RemovalResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	var response wire.RemovalResponse
	err := retryWhileUnavailable(func() error {
		return api.call(ctx, http.MethodPost, fmt.Sprintf("%s?dryRun=%t", path, f.dryRun), body, &response)
	})
	return response, err
}

// waitForRemoval polls the removal in response until it is done, and prints each new error that the worker reports. It
// adds to the counts of response what was stored after the request. It returns at once with --dry-run or --wait=false.
func (f *removalFlags) waitForRemoval(cmd *cobra.Command, api *apiClient, response *wire.RemovalResponse) error {
	if !f.shouldWait || f.dryRun {
		return nil
	}
	removalID := response.Removal
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	lastError := ""
	isDone := func(ctx context.Context) (bool, error) {
		var status wire.RemovalStatus
		err := retryWhileUnavailable(func() error { return api.getJSON(ctx, "/v1/removals/"+removalID, &status) })
		if err != nil {
			return false, err
		}
		if !status.Done && status.Error != "" && status.Error != lastError {
			lastError = status.Error
			fmt.Fprintln(cmd.ErrOrStderr(), "trying again:", lastError)
		}
		response.People = max(response.People, status.People)
		response.Events = max(response.Events, status.Events)
		return status.Done, nil
	}
	if err := wait.PollUntilContextCancel(ctx, removalPollInterval, true, isDone); err != nil {
		return fmt.Errorf("removal %s is recorded and will complete, but waiting for it failed: %w", removalID, err)
	}
	return nil
}

// printResult prints the size of a removal, as in "erased: 3 events of 1 person", where pastParticiple is "erased".
func (f *removalFlags) printResult(
	out io.Writer, pastParticiple string, response wire.RemovalResponse, asJSON bool,
) error {
	if asJSON {
		return printJSON(out, response)
	}
	label := pastParticiple
	if f.dryRun {
		label = "would be " + pastParticiple
	} else if !f.shouldWait {
		label = "being " + pastParticiple
	}
	_, err := fmt.Fprintf(out, "%s: %s of %s\n",
		label, formatCount(response.Events, "event", "events"), formatCount(response.People, "person", "people"))
	return err
}
