package dispatch

import (
	"errors"
	"testing"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/test/assert"
)

func TestStoreErrors_OtherLoopDoesNotClearError(t *testing.T) {
	reporter := &storeErrors{errByLoop: map[string]error{}}
	reporter.recordResult("results/crm", errors.New("the disk is full"))
	reporter.recordResult("batches/crm", nil)
	assert.Equal(t, "error", stage.ListFailures()[stage.Dispatch].Message, "the disk is full")
	reporter.recordResult("results/crm", nil)
	assert.Equal(t, "failures after the loop recovers", len(stage.ListFailures()), 0)
}
