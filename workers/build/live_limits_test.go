//go:build slow

package build

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// A live segment is one that is updated between builds. Its backlog holds the people who await re-evaluation.
func TestLive_RestartKeepsProgressInBacklog(t *testing.T) {
	const peopleCount, batchSize = 10, 3
	f := newLiveFixture(t)
	f.defineTriggeredSegments("count('Order') == 1")
	f.publishConfig()
	f.buildAll()
	f.advanceMaintainer()
	f.advanceClock(time.Second)
	var orders []testEvent
	var expectedMessages []string
	for i := range peopleCount {
		person := fmt.Sprint("user:", i)
		orders = append(orders, newEvent(person, "Order", "{}", f.now))
		expectedMessages = append(expectedMessages, "entered daily "+person, "entered live "+person)
	}
	f.storeEvents(orders...)
	f.buildAll()

	for batchCount := 1; batchCount <= 2; batchCount++ {
		f.advanceClock(time.Second)
		f.restartMaintainer()
		f.maintainer.Limits.BatchSize = batchSize
		assert.NoError(t, f.tryAdvanceMaintainer())
		assert.Equal(t, "backlog size", f.maintainer.BacklogSize(), peopleCount-batchCount*batchSize)
	}

	// The hash of a processed person is skipped only for changes from before the backlog was computed.
	messages := f.readNewMessages()
	var processedPerson string
	_, err := fmt.Sscanf(messages[0], "entered daily %s", &processedPerson)
	assert.NoError(t, err)
	f.storeOrder(processedPerson, 1)
	expectedMessages = append(expectedMessages, "exited live "+processedPerson)
	f.restartMaintainer()
	f.advanceMaintainer()
	messages = append(messages, f.readNewMessages()...)
	slices.Sort(messages)
	slices.Sort(expectedMessages)
	f.assertEqual("messages", messages, expectedMessages)
}

// newLargePersonFixture returns a fixture with segments of the people who have an order of 2. user:large has three
// orders of 1, and is set aside: the maintainer skips them for ten minutes.
func newLargePersonFixture(t *testing.T) *liveFixture {
	t.Helper()
	f := newLiveFixture(t)
	// Every read counts as slow, and three events as too many.
	f.maintainer.Limits.SlowReadDuration = 0
	f.maintainer.Limits.MaxPersonBytes = 700
	f.defineTriggeredSegments("did('Order', properties.n == 2)")
	f.publishConfig()
	f.buildAll()
	f.advanceMaintainer()
	f.advanceClock(time.Second)
	f.storeEvents(slices.Repeat([]testEvent{newEvent("user:large", "Order", `{"n":1}`, f.now)}, 3)...)
	f.storeOrder("user:a", 1)
	f.advanceMaintainer()
	f.assertEqual("refusals", f.queryRows("reason, sender", "refusals"), "set_aside/user:large")
	return f
}

// A change of a person who is set aside fires at their release, even if a build has included it in the meantime.
func TestLive_DefersLargePersonAfterSlowUpdate(t *testing.T) {
	f := newLargePersonFixture(t)
	f.storeOrder("user:large", 2)
	f.storeOrder("user:a", 2)
	f.expectMessages("orders while user:large is set aside", "entered live user:a")
	f.buildAll()
	f.expectMessages("a build while user:large is set aside", "entered daily user:a")
	f.advanceClock(10 * time.Minute)
	f.expectMessages("the release", "entered daily user:large", "entered live user:large")
}

func TestLive_SendsNothingForImportWhilePersonIsSetAside(t *testing.T) {
	f := newLargePersonFixture(t)
	f.importOrder("user:large", 2, "file")
	f.expectMessages("an import")
	f.advanceClock(10 * time.Minute)
	f.expectMessages("the release")
	f.assertEqual("members", f.exportMembers("live"), []string{"user:large"})
}
