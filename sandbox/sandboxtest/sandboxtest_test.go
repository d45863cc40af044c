//go:build slow

package sandboxtest

import (
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/segmentio/kafka-go"

	"footfall.dev/footfall/test/assert"
)

// accessDeniedCode is ClickHouse's error code ACCESS_DENIED.
const accessDeniedCode = "497"

// The server must not restart after a dropped connection, and must deny data to a client that has no credentials.
func TestStartClickHouse_ServesQueries(t *testing.T) {
	server := StartClickHouse(t)
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{server.Addr},
		Auth: clickhouse.Auth{Username: server.User, Password: server.Password},
	})
	assert.NoError(t, err)
	defer func() { assert.NoError(t, conn.Close()) }()
	assert.NoError(t, conn.Exec(t.Context(), "CREATE DATABASE shop"))
	// A Memory table is emptied by a restart, so its rows show that there was none.
	const createSentinel = "CREATE TABLE shop.sentinel ENGINE = Memory AS SELECT * FROM numbers(3)"
	assert.NoError(t, conn.Exec(t.Context(), createSentinel))

	t.Run("survives a dropped connection during a response", func(t *testing.T) {
		rows, err := conn.Query(t.Context(), "SELECT number FROM system.numbers")
		assert.NoError(t, err)
		server.DropConnections()
		for rows.Next() {
			continue
		}
		if rows.Err() == nil {
			t.Error("an endless query ended without an error")
		}
		var count uint64
		row := conn.QueryRow(t.Context(), "SELECT count() FROM shop.sentinel WHERE NOT sleep(0.5)")
		assert.NoError(t, row.Scan(&count))
		assert.Equal(t, "rows in the Memory table", count, 3)
	})

	t.Run("denies data to the default account", func(t *testing.T) {
		response, err := http.Get(server.HTTPURL + "?query=" + url.QueryEscape("SELECT * FROM shop.sentinel"))
		assert.NoError(t, err)
		assert.NoError(t, response.Body.Close())
		assert.Equal(t, "error code", response.Header.Get("X-ClickHouse-Exception-Code"), accessDeniedCode)
	})
}

func TestStartKafka_ProducesAndConsumes(t *testing.T) {
	ctx := t.Context()
	broker := StartKafka(t)
	client := &kafka.Client{Addr: kafka.TCP(broker.Addr)}
	created, err := client.CreateTopics(ctx, &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: "events", NumPartitions: 1, ReplicationFactor: 1}},
	})
	assert.NoError(t, err)
	assert.NoError(t, created.Errors["events"])

	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID:               "window",
		Brokers:          []string{broker.Addr},
		Topics:           []string{"events"},
		JoinGroupBackoff: 100 * time.Millisecond,
	})
	assert.NoError(t, err)
	defer func() { assert.NoError(t, group.Close()) }()
	// The first attempts fail while the broker creates its topic of offsets.
	generation, err := group.Next(ctx)
	for attempt := 0; err != nil && attempt < 300; attempt++ {
		generation, err = group.Next(ctx)
	}
	assert.NoError(t, err)
	assert.Equal(t, "assigned partitions", len(generation.Assignments["events"]), 1)

	writer := &kafka.Writer{
		Addr:         client.Addr,
		Topic:        "events",
		RequiredAcks: kafka.RequireAll,
		BatchSize:    1,
		Compression:  kafka.Zstd,
	}
	assert.NoError(t, writer.WriteMessages(ctx, kafka.Message{Value: []byte("hello")}))
	assert.NoError(t, writer.Close())
	assert.NoError(t, generation.CommitOffsets(map[string]map[int]int64{"events": {0: 1}}))

	request := &kafka.FetchRequest{Topic: "events", MinBytes: 1, MaxBytes: 1 << 20, MaxWait: time.Second}
	fetched, err := client.Fetch(ctx, request)
	assert.NoError(t, err)
	assert.NoError(t, fetched.Error)
	record, err := fetched.Records.ReadRecord()
	assert.NoError(t, err)
	value, err := io.ReadAll(record.Value)
	assert.NoError(t, err)
	assert.Equal(t, "fetched value", string(value), "hello")
}
