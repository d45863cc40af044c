//go:build slow

package upgrade

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

var long = flag.Bool("long", false, "also stall a released Project, which takes several GiB of memory and of disk")

const (
	// stallableCommit is the release that one client can stall.
	stallableCommit = "5fd1d57"
	// stallDuration is how long a message must be overdue for the Project to count as stalled.
	stallDuration   = 90 * time.Second
	recoveryTimeout = 20 * time.Minute
	longIDBytes     = 2000
)

// A Project that one client has stalled recovers after the upgrade with no manual step: another person's login is
// joined, and their rule's message is delivered.
func TestUpgrade_StalledProjectRecovers(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	t.Run("many long ids", func(t *testing.T) { checkRecovery(t, buildManyIDsBatches()) })
	t.Run("many traits", func(t *testing.T) { checkRecovery(t, buildManyTraitsBatches()) })
}

// checkRecovery sends batches to a released Project, and then an ordinary person's visit and login. It checks that the
// release does not deliver that person's message, and that this checkout does.
func checkRecovery(t *testing.T, batches [][]string) {
	s := startRelease(t, stallableCommit)
	s.limitStatementMemory()
	s.Apply(
		s.receiver.FormatDestinationManifest("crm", ""),
		stack.FormatManifest("CEPRule", "checkout", `within: 1h
steps: [{name: cart, event: Added}, {name: order, event: Paid}]
outputs: [{destination: crm}]`))
	s.WaitUntilReady("destination/crm", "ceprule/checkout")

	// The window worker is frozen meanwhile, so that its successor reads all the batches at once.
	killWindowWorker := s.freezeWindowWorker()
	for _, batch := range batches {
		s.SendBatch("web", batch...)
	}
	s.SendBatch("web",
		`{"type":"track","anonymousId":"ann-phone","event":"Added"}`,
		formatTrack("ann-order", "ann", "Paid", `"anonymousId":"ann-phone"`))
	killWindowWorker()
	time.Sleep(stallDuration)
	assert.Equal(t, "messages delivered by the release", len(s.listMessages("crm")), 0)

	upgradedAt := time.Now()
	s.installCheckout()
	isDelivered := func(context.Context) (bool, error) { return len(s.listMessages("crm")) > 0, nil }
	assert.NoError(t, wait.PollUntilContextTimeout(t.Context(), time.Second, recoveryTimeout, true, isDelivered))
	t.Logf("the message arrived %v after the upgrade began", time.Since(upgradedAt).Round(time.Second))
	s.waitForMessages("crm", "checkout ann")
	s.WaitUntilReady("project/shop", "ceprule/checkout")
}

// limitStatementMemory limits each ClickHouse statement to 4 GiB, since the released sandbox sets no limit of its own.
func (s *scenario) limitStatementMemory() {
	const maxBytes = "4294967296"
	const profile = "<clickhouse><profiles><default><max_memory_usage>" + maxBytes +
		"</max_memory_usage></default></profiles></clickhouse>"
	directory := filepath.Join(s.Dir, "clickhouse", "users.d")
	assert.NoError(s.t, os.Mkdir(directory, 0o700))
	assert.NoError(s.t, os.WriteFile(filepath.Join(directory, "memory.xml"), []byte(profile), 0o600))
	// A connection keeps the settings that it was opened with, so the server is restarted.
	s.ControlSandbox("stop", "clickhouse")
	s.ControlSandbox("start", "clickhouse")
	s.WaitForSQL("SELECT getSetting('max_memory_usage')", maxBytes)
}

// buildManyIDsBatches returns identify calls that give each of three users 999 anonymous ids of longIDBytes.
func buildManyIDsBatches() [][]string {
	var batches [][]string
	for userIndex := range 3 {
		var batch []string
		for deviceIndex := range 999 {
			anonymousID := padID(fmt.Sprintf("device-%d-%d-", userIndex, deviceIndex))
			batch = append(batch, formatIdentify(fmt.Sprint("user-", userIndex), anonymousID, "free"))
		}
		batches = append(batches, batch)
	}
	return batches
}

// buildManyTraitsBatches returns 3,000 identify calls, each with 2,000 traits and its own user id of longIDBytes.
func buildManyTraitsBatches() [][]string {
	var traits []string
	for i := range 2000 {
		traits = append(traits, fmt.Sprintf(`"t%d":1`, i))
	}
	var batches [][]string
	for batchIndex := range 30 {
		var batch []string
		for i := range 100 {
			userID := padID(fmt.Sprintf("user-%d-%d-", batchIndex, i))
			batch = append(batch,
				fmt.Sprintf(`{"type":"identify","userId":%q,"traits":{%s}}`, userID, strings.Join(traits, ",")))
		}
		batches = append(batches, batch)
	}
	return batches
}

// padID extends prefix to longIDBytes.
func padID(prefix string) string {
	return prefix + strings.Repeat("x", longIDBytes-len(prefix))
}
