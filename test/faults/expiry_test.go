//go:build slow

package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// These are the messages of version 1 of Kafka's DeleteRecords API, which kafka-go does not implement.
type (
	deleteRecordsRequest struct {
		Topics    []deleteRecordsTopic `kafka:"min=v1,max=v1"`
		TimeoutMs int32                `kafka:"min=v1,max=v1"`
	}
	deleteRecordsTopic struct {
		Name       string                   `kafka:"min=v1,max=v1"`
		Partitions []deleteRecordsPartition `kafka:"min=v1,max=v1"`
	}
	deleteRecordsPartition struct {
		Index int32 `kafka:"min=v1,max=v1"`
		// Offset is that of the first record to keep, or -1 to delete all.
		Offset int64 `kafka:"min=v1,max=v1"`
	}
	deleteRecordsResponse struct {
		ThrottleTimeMs int32 `kafka:"min=v1,max=v1"`
		Topics         []struct {
			Name       string `kafka:"min=v1,max=v1"`
			Partitions []struct {
				Index        int32 `kafka:"min=v1,max=v1"`
				LowWatermark int64 `kafka:"min=v1,max=v1"`
				ErrorCode    int16 `kafka:"min=v1,max=v1"`
			} `kafka:"min=v1,max=v1"`
		} `kafka:"min=v1,max=v1"`
	}
)

//nolint:revive // kafka-go's spelling.
func (*deleteRecordsRequest) ApiKey() protocol.ApiKey { return protocol.DeleteRecords }

//nolint:revive // kafka-go's spelling.
func (*deleteRecordsResponse) ApiKey() protocol.ApiKey { return protocol.DeleteRecords }

func init() { protocol.Register(&deleteRecordsRequest{}, &deleteRecordsResponse{}) }

// expireRecords makes Kafka delete every record of the Project's topic, as its retention would.
func (f *fixture) expireRecords() {
	topic := deleteRecordsTopic{Name: "footfall." + f.Namespace + ".events"}
	for index := range int32(partitionCount) {
		topic.Partitions = append(topic.Partitions, deleteRecordsPartition{Index: index, Offset: -1})
	}
	client := f.NewKafkaClient()
	request := &deleteRecordsRequest{Topics: []deleteRecordsTopic{topic}, TimeoutMs: 60_000}
	response, err := client.Transport.RoundTrip(f.t.Context(), client.Addr, request)
	assert.NoError(f.t, err)
	for _, partition := range response.(*deleteRecordsResponse).Topics[0].Partitions {
		assert.Equal(f.t, "error code of DeleteRecords", partition.ErrorCode, 0)
	}
}

// sendRecords sends an event for each item of messageIDs. Each becomes one Kafka record, and all go to one partition.
func (f *fixture) sendRecords(messageIDs ...string) {
	for _, id := range messageIDs {
		f.SendBatch("web", fmt.Sprintf(`{"type":"track","event":"Paid","userId":"ann","messageId":%q}`, id))
	}
}

// assertStoredIDs waits until the window workers have copied every Kafka record to ClickHouse, and compares the sorted
// message ids of all events with expected.
func (f *fixture) assertStoredIDs(expected ...string) {
	f.t.Helper()
	f.waitUntilStored()
	actual := strings.Fields(f.RunSQL("SELECT message_id FROM events ORDER BY message_id"))
	assert.DeepEqual(f.t, "stored message ids", actual, expected)
}

// assertLostRecords checks that the consumer's checkpoints count expected lost records, and that the Project's
// EventsLost condition agrees. It changes the Project's Kafka retention to trigger a reconcile.
func (f *fixture) assertLostRecords(expected int64) {
	f.t.Helper()
	progress, err := f.topic.GetProgress(f.t.Context(), time.Now())
	assert.NoError(f.t, err)
	assert.Equal(f.t, "lost records", progress.Loss.RecordCount, expected)

	// Any change to the spec makes the operator reconcile at once.
	f.Patch("project/shop", fmt.Sprintf("kafka: {retention: %ds}", time.Now().UnixMilli()%1e5+1e5))
	f.WaitForJSONPath("project/shop", "{.status.observedGeneration}",
		f.GetJSONPath("project/shop", "{.metadata.generation}"))
	if expected == 0 {
		assert.Equal(f.t, "EventsLost condition",
			f.GetJSONPath("project/shop", `{.status.conditions[?(@.type=="EventsLost")].status}`), "")
		return
	}
	assert.Contains(f.t, f.WaitForCondition("project/shop", "EventsLost", "True/OffsetsExpired"),
		fmt.Sprintf("dropped %d records", expected))
}

func TestKafkaRetention_LossIsReported(t *testing.T) {
	f := newFixture(t)
	// Each step starts from the state that the previous one left.
	for _, step := range []struct {
		name  string
		check func(*fixture)
	}{
		{"stored records expire", (*fixture).checkExpiryOfStoredRecords},
		{"records expire while the worker is stopped", (*fixture).checkExpiryWhileStopped},
		{"a pending batch expires", (*fixture).checkExpiryOfPendingBatch},
		{"records and offsets expire", (*fixture).checkExpiryWithoutOffsets},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.check(f.withTest(t)) }) {
			return
		}
	}
}

// checkExpiryOfStoredRecords expects no loss, even if the last record was a duplicate and the offsets are deleted too.
func (f *fixture) checkExpiryOfStoredRecords() {
	f.sendRecords("a", "a")
	f.assertStoredIDs("a")
	f.expireRecords()
	f.assertLostRecords(0)
	f.scaleWindowWorkers(0)
	f.DeleteWindowConsumerGroup()
	f.sendRecords("b")
	f.scaleWindowWorkers(1)
	f.assertStoredIDs("a", "b")
	f.assertLostRecords(0)
}

// checkExpiryWhileStopped expects the loss to be reported both before and after the worker restarts.
func (f *fixture) checkExpiryWhileStopped() {
	f.scaleWindowWorkers(0)
	f.sendRecords("lost1", "lost2")
	f.expireRecords()
	f.sendRecords("c")
	f.assertLostRecords(2)
	f.scaleWindowWorkers(1)
	f.assertStoredIDs("a", "b", "c")
	f.assertLostRecords(2)
}

// checkExpiryOfPendingBatch expires a batch that the worker has read, but cannot insert because ClickHouse is down.
func (f *fixture) checkExpiryOfPendingBatch() {
	worker := f.waitForRunningPod("window")
	getFailureCount := func() float64 { return scrapeMetrics(worker)["footfall_window_failures_total"] }
	failuresBefore := getFailureCount()
	restartClickHouse := f.stopServer("clickhouse")
	f.sendRecords("lost3")
	stack.WaitUntilGreater(f.t, failuresBefore, getFailureCount)
	f.expireRecords()
	f.sendRecords("d")
	restartClickHouse()
	f.assertStoredIDs("a", "b", "c", "d")
	f.assertLostRecords(3)
}

// checkExpiryWithoutOffsets expects the worker to compute the loss from the offsets in the events table. The earlier
// count was in the deleted offsets' metadata.
func (f *fixture) checkExpiryWithoutOffsets() {
	f.scaleWindowWorkers(0)
	f.sendRecords("lost4", "lost5", "lost6", "lost7")
	f.expireRecords()
	f.DeleteWindowConsumerGroup()
	f.sendRecords("e")
	f.scaleWindowWorkers(1)
	f.assertStoredIDs("a", "b", "c", "d", "e")
	f.assertLostRecords(4)
}
