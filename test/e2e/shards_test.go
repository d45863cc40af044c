//go:build slow

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// createShardedProject creates a Project on two ClickHouse shards, with three window workers (which store events) that
// have all joined the consumer group. When the test ends, it checks that both shards have events. It skips the test
// unless FOOTFALL_SHARDED is set.
func createShardedProject(t *testing.T, patches ...string) *stack.Project {
	if !sandboxtest.IsSharded() {
		t.Skip("make test-shards runs this test")
	}
	p := sandbox.CreateProject(t, append(patches, stack.ShardedPatch, "window: {replicas: 3}")...)
	assert.WaitUntilEqual(t, 3, func() int {
		lastLines := p.Kubectl("logs", "-l", stack.FormatRoleSelector("window"), "--tail=1")
		return strings.Count(lastLines, "joined the consumer group")
	})
	t.Cleanup(func() {
		assert.Equal(t, "shards with events", p.RunSQL("SELECT uniqExact(_shard_num) FROM events"), "2")
	})
	return p
}

// The Online Retail data set gives its known results on a ClickHouse cluster of two shards.
func TestTwoShards_OnlineRetail(t *testing.T) {
	t.Parallel()
	checkOnlineRetail(t, createShardedProject(t, "timeZone: Europe/London"))
}

// The Taobao data set gives its known results on a ClickHouse cluster of two shards.
func TestTwoShards_Taobao(t *testing.T) {
	t.Parallel()
	checkTaobao(t, createShardedProject(t, "timeZone: Asia/Shanghai"))
}

func TestShardOutage_NoPartialCountsOrLostEvents(t *testing.T) {
	// Other tests use the shard that this one stops only if FOOTFALL_SHARDED is set.
	if !sandboxtest.IsSharded() {
		t.Parallel()
	}
	p := sandbox.CreateProject(t, stack.ShardedPatch)
	sendForEachUser := func(event string) {
		var messages []string
		for i := range 40 {
			messages = append(messages, formatTrack(fmt.Sprint(i+1), event, "{}"))
		}
		p.SendBatch("web", messages...)
	}
	sendForEachUser("Viewed")
	p.WaitForSQL("SELECT count() FROM events", "40")

	p.ControlSandbox("stop", "clickhouse-2")
	t.Cleanup(func() { p.ControlSandbox("start", "clickhouse-2") })
	sendForEachUser("Paid")
	_, err := p.TryFootfall("preview", "did('Viewed')")
	assert.Contains(t, err, "connection")
	stack.WaitUntilContains(t, "ClickHouse: on 127.0.0.1:", func() string { return p.Kubectl("get", "project/shop") })

	p.ControlSandbox("start", "clickhouse-2")
	p.Apply(
		formatTagTemplate("events", "SELECT user_id, count() AS value FROM person_events GROUP BY user_id"),
		formatTag("now", "template: {name: events}"),
		formatTag("then", "asOf: '2020-01-01'\ntemplate: {name: events}"))
	p.WaitUntilReady("project/shop", "tag/now", "tag/then")
	assert.Equal(t, "people and events", p.GetJSONPath("tag/now", "{.status.people} {.status.sum}"), "40 80")
	assert.Equal(t, "people before any event", p.GetJSONPath("tag/then", "{.status.people}"), "0")

	assert.Contains(t, p.TryApply(p.FormatProjectManifest("clickhouse: {cluster: null}")), "cluster cannot be changed")
}
