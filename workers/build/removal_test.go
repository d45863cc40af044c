//go:build slow

package build

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/purge"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// executeRemoval opens removal (an erasure, the undo of an import, or an expiry) and waits until a purge.Runner has
// deleted its rows and closed it. It then sets the removal's time in removal_log to the fixture's clock, and advances
// the clock past deletionlog.MaxPropagationDelay.
func (f *liveFixture) executeRemoval(removal deletionlog.Removal, erasedIDs ...string) {
	f.Helper()
	removal, err := deletionlog.OpenRemoval(f.Context(), f.db, removal, erasedIDs...)
	assert.NoError(f, err)
	ctx, cancel := context.WithTimeout(f.Context(), assert.DefaultTimeout)
	defer cancel()
	runner := &purge.Runner{
		DB:             f.db,
		Zone:           f.now.Location(),
		PollInterval:   50 * time.Millisecond,
		ResolverLock:   &sync.Mutex{},
		WaitForBarrier: func(context.Context) error { return nil },
	}
	go runner.Run(ctx)
	assert.NoError(f, deletionlog.WaitUntilClosed(ctx, f.db))

	f.advanceClock(time.Second)
	assert.NoError(f, f.db.NewQuery().AlterTable(ctx, "removal_log",
		fmt.Sprintf("UPDATE at = fromUnixTimestamp64Micro(%d) WHERE removal = %d", f.now.UnixMicro(), removal.ID)))
	f.advanceClock(2 * deletionlog.MaxPropagationDelay)
}

// A membership change that an import undo, an expiry or an erasure causes sends no message. Later changes do.
func TestTriggers_SendNothingForRemovals(t *testing.T) {
	f := newLiveFixture(t)
	f.defineSumTag("spend", "properties.n")
	f.defineTriggeredSegments("tag('spend') >= 10 && tag('spend') < 100")
	f.publishConfig()
	// The expiry deletes these three orders.
	f.storeOrder("user:enters", 100)
	f.storeOrder("user:exits", 10)
	f.storeOrder("user:expires", 10)
	f.advanceDays(2)
	retentionCutoff := deletionlog.Retention{Days: 1}.Cutoff(f.now, f.now.Location())
	f.storeOrder("user:enters", 10)
	f.storeOrder("user:exits", 1)
	f.importOrder("user:imported", 10, "file.1")
	f.storeOrder("user:erased", 10)
	f.importOrder("user:stays", 10, "other.1")
	f.buildAll()
	f.expectMessages("a first build")

	// checkAfterRemoval stores an order that makes newMember enter both segments. It checks that no other change is
	// sent, and that both segments have expectedMembers.
	checkAfterRemoval := func(description, newMember string, expectedMembers ...string) {
		t.Helper()
		f.storeOrder(newMember, 10)
		f.expectMessages(description, "entered live "+newMember)
		f.assertEqual("live members after "+description, f.exportMembers("live"), expectedMembers)
		f.buildAll()
		f.expectMessages("the build after "+description, "entered daily "+newMember)
		f.assertEqual("daily members after "+description, f.exportMembers("daily"), expectedMembers)
	}
	f.executeRemoval(deletionlog.Removal{Kind: deletionlog.Undo, Subject: "file"})
	checkAfterRemoval("an undo", "user:a", "user:a", "user:erased", "user:exits", "user:expires", "user:stays")

	f.executeRemoval(deletionlog.Removal{Kind: deletionlog.Expiry, RetentionCutoff: retentionCutoff})
	checkAfterRemoval("an expiry", "user:b", "user:a", "user:b", "user:enters", "user:erased", "user:stays")

	f.executeRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:erased")
	if err := f.tryAdvanceMaintainer(); !errors.Is(err, deletionlog.ErrErased) {
		t.Errorf("step after an erasure: expected ErrErased, got %v", err)
	}
	f.restartMaintainer()
	checkAfterRemoval("an erasure", "user:c", "user:a", "user:b", "user:c", "user:enters", "user:stays")
}

// An erasure shifts the quantiles of other people, whose behaviour has not changed. The changes that have another cause
// still fire in the same build.
func TestTriggers_IgnoreQuantilesThatAnErasureShifts(t *testing.T) {
	f := newLiveFixture(t)
	f.defineSumTag("spend", "properties.n")
	f.defineQuantilesTag("score", "tag('spend')", 2)
	f.defineTriggeredSegments("tag('score') == 2 && !did('Refund', '1d')")
	f.defineTag("listed", v1alpha1.TagDefinitionSpec{Upload: &v1alpha1.Upload{}})
	assert.NoError(t, f.writeList("true", "user:40").RecordUpload(t.Context(), f.db, "listed"))
	f.config.Segments = append(f.config.Segments, configstore.Entry[v1alpha1.SegmentSpec]{
		Name: "uploaded",
		Spec: v1alpha1.SegmentSpec{Match: "has(tag('listed')) && !did('Refund', '1d')", OnEnter: crmTriggers},
	})
	f.publishConfig()
	var orders []testEvent
	var topSpenders []string
	for amount := 1; amount <= 100; amount++ {
		sender := fmt.Sprint("user:", amount)
		orders = append(orders, newEvent(sender, "Order", fmt.Sprintf(`{"n":%d}`, amount), f.now))
		if amount > 70 {
			topSpenders = append(topSpenders, sender)
		}
	}
	f.storeEvents(orders...)
	f.storeEvents(newEvent("user:40", "Refund", "{}", f.now), newEvent("user:60", "Refund", "{}", f.now))
	f.buildAll()
	f.expectMessages("a first build")

	f.executeRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, topSpenders...)
	f.restartMaintainer()
	f.expectMessages("an erasure")

	// The erasure raises the score of user:37 to user:50, and both refunds leave the look-back window.
	f.storeOrder("user:1", 1000)
	f.advanceDays(2)
	f.buildAll()
	f.expectMessages("the build after an erasure",
		// user:1 has an event between the two builds, and user:60 has the same score in both.
		"entered daily user:1", "entered daily user:60", "entered live user:1", "entered live user:60",
		// This segment reads only an upload tag.
		"entered uploaded user:40")
	assert.Equal(t, "members", len(f.exportMembers("daily")), 35)

	f.storeOrder("user:2", 1000)
	f.buildAll()
	f.expectMessages("a build with no erasure before it",
		"entered daily user:2", "entered live user:2", "exited daily user:37", "exited live user:37")
}
