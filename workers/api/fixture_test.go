//go:build integration

package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/test/kafkatest"
	"footfall.dev/footfall/test/openapi"
)

// testConfigYAML is the Project's configstore.Config.
const testConfigYAML = `
tags:
  - name: invited
    spec: {upload: {}}
  - name: spend
    spec:
      path: [Business, Orders, Spend]
      aggregate: {event: Paid, function: Sum, of: properties.total}
  - name: tier
    spec:
      groups: [{value: buyer, when: "did('Paid')"}, {value: browser, when: "did('Viewed')"}]
segments:
  - {name: buyers, spec: {match: "did('Paid')"}}
  - {name: viewers, spec: {match: "did('Viewed')"}}
insights:
  - name: checkout
    spec:
      range: {last: 7d}
      funnel: {steps: [{event: Viewed}, {event: Paid}]}
datasets:
  - name: layout
    spec:
      range: {last: 7d}
      exposure: {event: Viewed}
      bucket: properties.bucket
      events: [{name: revenue, event: Paid, of: properties.total}]
destinations:
  - name: crm
    spec: {webhook: {url: "https://crm.example/hook"}}
rules:
  - name: purchase
    spec:
      runOn: Server
      steps: [{name: view, event: Viewed}, {name: pay, event: Paid}]
      within: 1h
      grace: 1m`

// The fixture has the users 0 to testUserCount-1, each with one Viewed event. The first testBuyerCount also have a Paid
// event, whose total is their number. User 0 has a trait, and one more Viewed event from the device "anonymous:phone".
const (
	testUserCount  = 25
	testBuyerCount = 13
)

// testAPI is the api worker's handler on a real ClickHouse, an in-process Kafka broker and a fake Kubernetes API.
type testAPI struct {
	server     *server
	httpServer *httptest.Server
	spec       *openapi.Spec
	// startDraining simulates the start of the Pod's shutdown.
	startDraining func()
}

// newTestAPI stores the fixture's events, builds the objects in testConfigYAML, and starts serving. The configuration
// also gets a segment named "unbuilt", which has no build.
func newTestAPI(t *testing.T) *testAPI {
	db := clickhousetest.Open(t, time.UTC)
	insertTestData(t, db)
	config := &configstore.Config{}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(testConfigYAML), config))
	runTestBuild(t, db, config)
	unbuilt := configstore.Entry[v1alpha1.SegmentSpec]{Name: "unbuilt", Spec: v1alpha1.SegmentSpec{Match: "true"}}
	config.Segments = append(config.Segments, unbuilt)

	topic := startTestTopic(t, db)
	producer := topic.NewProducer()
	t.Cleanup(producer.Close)
	_, authorizer := newFakeKubernetes(t)
	draining := make(chan struct{})
	s := newServer(serverOptions{
		project: &project.Settings{
			ProjectSpec: v1alpha1.ProjectSpec{TimeZone: "UTC"},
			Namespace:   testNamespace,
			Zone:        time.UTC,
		},
		db:               db,
		topic:            topic,
		producer:         producer,
		authorizer:       authorizer,
		memoryLimitBytes: 64 << 20,
		draining:         draining,
	})
	s.currentConfig.Store(config)
	assert.NoError(t, topic.RemovalTopic().Create(t.Context(), 1))
	s.deletionLog.SetJournal(deletionlog.WatchJournal(t.Context(), topic))

	spec, err := openapi.Parse(openAPIDocument)
	assert.NoError(t, err)
	httpServer := httptest.NewServer(s.newHandler())
	t.Cleanup(httpServer.Close)
	return &testAPI{server: s, httpServer: httpServer, spec: spec, startDraining: func() { close(draining) }}
}

// insertTestData stores the fixture's events, one bot event, one identity link, one trait and three refusals (rejected
// events).
func insertTestData(t *testing.T, db *clickhouse.DB) {
	now := time.Now()
	var events []event.Event
	addEvent := func(sender, name, properties string, age time.Duration) {
		events = append(events, event.Event{
			Timestamp:  now.Add(-age),
			ReceivedAt: now.Add(-age),
			MessageID:  fmt.Sprint("m", len(events)),
			Source:     "web",
			Bot:        sender == "anonymous:crawler",
			Name:       name,
			Sender:     sender,
			Properties: properties,
		})
	}
	addEvent("anonymous:phone", "Viewed", `{"bucket":"A"}`, 30*time.Minute)
	addEvent("anonymous:crawler", "Viewed", "{}", 30*time.Minute)
	for user := range testUserCount {
		sender := fmt.Sprint("user:", user)
		addEvent(sender, "Viewed", `{"bucket":"A"}`, 20*time.Minute)
		if user < testBuyerCount {
			addEvent(sender, "Paid", fmt.Sprintf(`{"total":%d}`, user), 10*time.Minute)
		}
	}
	storedAt := now.Add(-time.Minute)
	assert.NoError(t, insertTestEvents(t.Context(), db, events, storedAt))
	login := identity.Link{Sender: "user:0", Other: "anonymous:phone", Kind: identity.LinkPublic, ReceivedAt: storedAt}
	assert.NoError(t, resolveTestLinks(t.Context(), db, []identity.Link{login}, storedAt))
	execTestSQL(t, db, `INSERT INTO traits (sender, trait, value) VALUES ('user:0', 'name', '"=Ada"')`)
	execTestSQL(t, db, `
		INSERT INTO refusals (source, reason, received_at, stored_at)
		SELECT 'web', 'no_id', now() - 60, now() - 60 FROM numbers(3)`)
}

// insertTestEvents stores events as track calls.
func insertTestEvents(ctx context.Context, db *clickhouse.DB, events []event.Event, storedAt time.Time) error {
	if len(events) == 0 {
		return nil
	}
	return db.Insert(ctx, "events", "",
		clickhouse.NewColumn("timestamp", events, func(e *event.Event) time.Time { return e.Timestamp }),
		clickhouse.NewColumn("received_at", events, func(e *event.Event) time.Time { return e.ReceivedAt }),
		clickhouse.NewColumn("stored_at", events, func(*event.Event) time.Time { return storedAt }),
		clickhouse.NewColumn("message_id", events, func(e *event.Event) string { return e.MessageID }),
		clickhouse.NewColumn("source", events, func(e *event.Event) string { return e.Source }),
		clickhouse.NewColumn("import_id", events, func(e *event.Event) string { return e.ImportID }),
		clickhouse.NewColumn("bot", events, func(e *event.Event) bool { return e.Bot }),
		clickhouse.NewColumn("type", events, func(*event.Event) string { return "track" }),
		clickhouse.NewColumn("event", events, func(e *event.Event) string { return e.Name }),
		clickhouse.NewColumn("sender", events, func(e *event.Event) string { return e.Sender }),
		clickhouse.NewColumn("properties", events, func(e *event.Event) string { return e.Properties }))
}

// resolveTestLinks stores links, and resolves them into people.
func resolveTestLinks(ctx context.Context, db *clickhouse.DB, links []identity.Link, storedAt time.Time) error {
	if len(links) == 0 {
		return nil
	}
	if err := identity.AppendLinks(ctx, db, links, storedAt); err != nil {
		return err
	}
	_, err := identity.ResolveBatch(ctx, db, storedAt)
	return err
}

// startTestTopic creates a topic on an in-process broker, and consumes it into db until the test ends.
func startTestTopic(t *testing.T, db *clickhouse.DB) *kafka.Client {
	topic := kafka.NewClient(kafka.Config{Brokers: []string{kafkatest.Start(t)}, Prefix: "test", Partitions: 1})
	t.Cleanup(topic.Close)
	assert.NoError(t, topic.CreateTopic(t.Context(), 1, time.Hour))
	consumerErr := make(chan error, 1)
	go func() {
		consumerErr <- topic.Consume(t.Context(), func(context.Context, []int) kafka.Sink { return fakeSink{db: db} })
	}()
	t.Cleanup(func() { assert.NoError(t, <-consumerErr) })
	// Unlike Kafka, the in-process broker returns an error for the offsets of a group that no member has joined yet.
	assert.WaitUntilEqual(t, "", func() string {
		if _, err := topic.WaitUntilStored(t.Context()); err != nil {
			return err.Error()
		}
		return ""
	})
	return topic
}

// fakeSink is a kafka.Sink that replaces the window worker, which moves events from Kafka to ClickHouse. It stores
// events and resolves identity links, but does not deduplicate or delete.
type fakeSink struct{ db *clickhouse.DB }

// Store resolves the identity links in batch, and inserts its events. It discards split records and rejected events.
func (s fakeSink) Store(ctx context.Context, batch kafka.Batch) error {
	var events []event.Event
	var links []identity.Link
	for _, record := range batch.Records {
		for remaining := record.Value; remaining != ""; {
			var e event.Event
			var err error
			remaining, err = e.Decode(remaining)
			if err != nil {
				return err
			}
			links = slices.AppendSeq(links, identity.DecodeLinks(&e))
			if e.Type != identity.TypeSplit && e.Refusal.Reason == "" {
				events = append(events, e)
			}
		}
	}
	if err := resolveTestLinks(ctx, s.db, links, batch.CommitTimestamp); err != nil {
		return err
	}
	return insertTestEvents(ctx, s.db, events, batch.CommitTimestamp)
}

func (fakeSink) SyncClock(context.Context) error                       { return nil }
func (fakeSink) EstimateCost(kafka.Record) int                         { return 0 }
func (fakeSink) Now() time.Time                                        { return time.Now() }
func (fakeSink) NextOffset(context.Context, int, int64) (int64, error) { return 0, nil }
func (fakeSink) StoreID(context.Context) (uint32, error)               { return 1, nil }

func (fakeSink) WaitForInserts(context.Context, kafka.Batch) error { return nil }

func (fakeSink) HasReachedOffset(context.Context, int, int64, time.Time) (bool, error) {
	return true, nil
}

// startRequest sends a request with token. requestLine is a method and a path. The caller must close the body.
func (a *testAPI) startRequest(t *testing.T, token, requestLine, body string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(requestLine, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, a.httpServer.URL+path, strings.NewReader(body))
	assert.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := a.httpServer.Client().Do(request)
	assert.NoError(t, err)
	return response
}

// sendRequest returns the status and the body of a response, which it validates against openapi.yaml.
func (a *testAPI) sendRequest(t *testing.T, token, requestLine, body string) (int, string) {
	t.Helper()
	response := a.startRequest(t, token, requestLine, body)
	defer func() { _ = response.Body.Close() }()
	responseBody, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	if err := a.spec.ValidateResponse(response, string(responseBody)); err != nil {
		t.Errorf("%s: the response does not match openapi.yaml: %v", requestLine, err)
	}
	return response.StatusCode, string(responseBody)
}

// fetchBody is sendRequest for a request that must succeed.
func (a *testAPI) fetchBody(t *testing.T, token, requestLine, body string) string {
	t.Helper()
	status, responseBody := a.sendRequest(t, token, requestLine, body)
	if status != http.StatusOK {
		t.Fatalf("%s: expected status 200, got %d: %s", requestLine, status, responseBody)
	}
	return responseBody
}

// fetchJSON is fetchBody with adminToken, and decodes the response.
func fetchJSON[T any](t *testing.T, a *testAPI, requestLine, body string) T {
	t.Helper()
	var response T
	assert.NoError(t, json.Unmarshal([]byte(a.fetchBody(t, adminToken, requestLine, body)), &response))
	return response
}
