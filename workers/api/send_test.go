//go:build integration

package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// sendConfigYAML has a live segment whose trigger's payload reads a count, and a tag that is not live. A live tag or
// segment is one that is updated between builds.
const sendConfigYAML = `
destinations: [{name: crm}]
tags:
- name: orders
  spec: {aggregate: {function: Count, event: Ordered}}
segments:
- name: repeat-buyers
  spec:
    match: count('Ordered') >= 2
    refresh: Live
    onEnter:
    - destination: crm
      payload: {tag: "tag('orders')", count: "count('Ordered')"}
`

// insertSendTestOrder stores one order of user:1, with at as its timestamp and its commit timestamp.
func insertSendTestOrder(t *testing.T, db *clickhouse.DB, at time.Time) {
	t.Helper()
	q := db.NewQuery()
	assert.NoError(t, q.Exec(t.Context(), fmt.Sprintf(`
		INSERT INTO events (sender, type, event, timestamp, received_at, stored_at)
		SELECT 'user:1', 'track', 'Ordered', %[1]s, %[1]s, %[1]s`, q.BindTime(at))))
}

func TestHandleSend_PayloadEqualsTriggerPayload(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	config := &configstore.Config{}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(sendConfigYAML), config))

	// The build sees one order.
	builtAt := time.Now().Add(-time.Minute)
	insertSendTestOrder(t, db, builtAt.Add(-time.Second))
	runBuild(t, db, config, builtAt)

	// A second order makes the person a member, which fires the trigger.
	insertSendTestOrder(t, db, builtAt.Add(time.Second))
	builds := catalog.New(db, 1<<20)
	reader := profile.Reader{DB: db, Catalog: builds}
	deletionLog := deletionlog.NewCache(db)
	maintainer, err := live.NewMaintainer(t.Context(), reader, time.UTC, deletionLog)
	assert.NoError(t, err)
	now := time.Now()
	assert.NoError(t, maintainer.Advance(t.Context(), config, live.Position{Now: now, StoredWatermark: now}))

	s := &server{db: db, project: &project.Settings{Zone: time.UTC}, catalog: builds, deletionLog: deletionLog}
	s.currentConfig.Store(config)
	send := func() string {
		body := strings.NewReader(`{"destination": "crm", "atMost": 1}`)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
		request.SetPathValue("name", "repeat-buyers")
		response := httptest.NewRecorder()
		assert.NoError(t, s.handleSend(response, request))
		return response.Body.String()
	}
	assert.Contains(t, send(), `"queued":1`)
	assert.Contains(t, send(), `"queued":0`)

	payloadByType := map[string]string{}
	assert.NoError(t, outbox.Selection{Destination: "crm"}.ForEach(t.Context(), db, 10, func(d outbox.Delivery) error {
		payloadByType[d.Type] = d.Payload
		return nil
	}))
	const expected = `{"count":2,"tag":2}`
	assert.DeepEqual(t, "payloads", payloadByType, map[string]string{
		outbox.SegmentEntered: expected,
		outbox.SegmentSent:    expected,
	})
}

// holdoutConfigYAML has a segment whose trigger holds out half of the people.
const holdoutConfigYAML = `
destinations: [{name: crm}]
segments:
- name: visitors
  spec:
    match: did('Viewed')
    onEnter: [{destination: crm, holdoutPercent: 50}]
`

// A send leaves out the trigger's holdout group unless it is asked not to. A login changes neither who is held out nor
// who has had the message already.
func TestHandleSend_HoldoutAndLogin(t *testing.T) {
	t.Parallel()
	const visitorCount = 40
	db := clickhousetest.Open(t, time.UTC)
	config := &configstore.Config{}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(holdoutConfigYAML), config))
	assert.NoError(t, db.NewQuery().Exec(t.Context(), fmt.Sprintf(`
		INSERT INTO events (sender, type, event, timestamp, received_at, stored_at)
		SELECT concat('anonymous:', number), 'track', 'Viewed', now() - 5, now() - 5, now() - 5 FROM numbers(%d)`,
		visitorCount)))
	runBuild(t, db, config, time.Now())
	send := func(fields string) (response wire.SendResponse) {
		s := &server{
			db:          db,
			project:     &project.Settings{Zone: time.UTC},
			catalog:     catalog.New(db, 1<<20),
			deletionLog: deletionlog.NewCache(db),
		}
		s.currentConfig.Store(config)
		body := strings.NewReader(`{"destination": "crm"` + fields + "}")
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
		request.SetPathValue("name", "visitors")
		recorder := httptest.NewRecorder()
		assert.NoError(t, s.handleSend(recorder, request))
		assert.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &response))
		return response
	}

	heldOutCount := send("").HeldOut
	assert.Greater(t, "held out in the preview", heldOutCount, visitorCount/4)
	assert.Less(t, "held out in the preview", heldOutCount, 3*visitorCount/4)
	expected := wire.SendResponse{Members: visitorCount, HeldOut: heldOutCount, Queued: visitorCount - heldOutCount}
	assert.Equal(t, "first send", send(`, "atMost": 40`), expected)

	now := time.Now()
	var links []identity.Link
	for i := range visitorCount {
		links = append(links, identity.Link{
			Sender: fmt.Sprint("user:", i), Other: fmt.Sprint("anonymous:", i), Kind: identity.LinkPublic, ReceivedAt: now,
		})
	}
	storeLinks(t, db, links...)
	config.Segments[0].BuildRequest = "after the logins"
	runBuild(t, db, config, time.Now())
	expected.Queued = 0
	assert.Equal(t, "the same send after the logins", send(`, "atMost": 40`), expected)
	assert.Equal(t, "a send that includes the holdout", send(`, "atMost": 40, "includeHoldout": true`),
		wire.SendResponse{Members: visitorCount, Queued: heldOutCount})
}
