//go:build integration

package api

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// A live segment is updated between builds. SQL, previews, insights and portraits must all give its current size.
func TestLiveSegment_HasOneCountEverywhere(t *testing.T) {
	t.Parallel()
	a := newTestAPI(t)
	db := a.server.db
	config := *a.server.currentConfig.Load()
	paidCount := &v1alpha1.Aggregate{Event: "Paid", Function: v1alpha1.Count}
	config.Tags = []tagEntry{
		{Name: "orders", Spec: v1alpha1.TagDefinitionSpec{Aggregate: paidCount, Refresh: v1alpha1.Live}},
		{Name: "daily-orders", Spec: v1alpha1.TagDefinitionSpec{Aggregate: paidCount}},
	}
	config.Segments = []configstore.Entry[v1alpha1.SegmentSpec]{
		{Name: "once", Spec: v1alpha1.SegmentSpec{Match: "count('Paid') == 1", Refresh: v1alpha1.Live}},
		{Name: "viewers", Spec: v1alpha1.SegmentSpec{Match: "did('Viewed')"}},
		{Name: "once-by-tag", Spec: v1alpha1.SegmentSpec{Match: "tag('daily-orders') == 1", Refresh: v1alpha1.Live}},
	}
	runTestBuild(t, db, &config)
	a.server.currentConfig.Store(&config)

	// user:1 exits. user:20 enters, and so do two people whom no build has seen.
	now := time.Now()
	var orders []event.Event
	for _, sender := range []string{"user:1", "user:20", "user:new", "anonymous:new"} {
		orders = append(orders, event.Event{Timestamp: now, ReceivedAt: now, Name: "Paid", Sender: sender})
	}
	assert.NoError(t, insertTestEvents(t.Context(), db, orders, now))
	maintainer, err := live.NewMaintainer(t.Context(), a.server.profileReader(), time.UTC, deletionlog.NewCache(db))
	assert.NoError(t, err)
	assert.NoError(t, maintainer.Advance(t.Context(), &config, live.Position{Now: now, StoredWatermark: now}))
	const memberCount, viewingMemberCount = int64(testBuyerCount + 2), int64(testBuyerCount)

	// The views are read first, because a preview assigns dense ids to the new people.
	for statement, expected := range map[string]int64{
		"SELECT count() FROM segment_members WHERE segment = 'once'":                           memberCount,
		"SELECT sum(bitmapCardinality(bitmap)) FROM segments WHERE segment = 'once'":           memberCount,
		"SELECT count() FROM person_tags WHERE tag = 'orders' AND amount = 1":                  memberCount,
		"SELECT sum(bitmapCardinality(bitmap)) FROM tags WHERE tag = 'orders' AND value = '1'": memberCount,
		"SELECT sum(bitmapCardinality(bitmap)) FROM tags WHERE tag = 'orders' AND value = '2'": 1,
		"SELECT sum(bitmapCardinality(bitmap)) FROM tags WHERE tag = 'daily-orders'":           testBuyerCount,
		`SELECT sum(bitmapAndCardinality(tags.bitmap, segments.bitmap)) FROM tags JOIN segments USING bucket
			WHERE tag = 'orders' AND segment = 'once'`: memberCount,
		`SELECT sum(bitmapAndCardinality(a.bitmap, b.bitmap)) FROM segments AS a JOIN segments AS b USING bucket
			WHERE a.segment = 'once' AND b.segment = 'viewers'`: viewingMemberCount,
	} {
		counts, err := clickhouse.ScanColumn[uint64](t.Context(), db.NewQuery(), statement)
		assert.NoError(t, err)
		assert.Equal(t, statement, int64(counts[0]), expected)
	}
	list := fetchJSON[wire.SegmentList](t, a, "GET /v1/segments", "")
	assert.Equal(t, "list of segments", *list.Segments[0].Members, memberCount)
	for match, expected := range map[string]int64{
		"segment('once')":    memberCount,
		"tag('orders') == 1": memberCount,
		// The match of once-by-tag, with other spacing.
		"tag('daily-orders')==1": memberCount,
		// Of all people, only user:1 has the tag and is no member.
		"segment('once') == has(tag('orders'))": testUserCount + 1,
	} {
		preview := fetchJSON[wire.PreviewResponse](t, a, "POST /v1/preview", fmt.Sprintf(`{"match":%q}`, match))
		assert.Equal(t, "preview of "+match, preview.Members, expected)
	}
	portrait := fetchJSON[wire.Portrait](t, a, "GET /v1/segments/once/portrait?tag=orders", "")
	assert.Equal(t, "portrait", portrait.Members, memberCount)
	orderCounts := portrait.Tags[0]
	assert.Equal(t, "people with the live tag", orderCounts.People, memberCount+1)
	assert.Equal(t, "people with one order", orderCounts.Slices[0].People, memberCount)
	assert.Equal(t, "members with one order", *orderCounts.Slices[0].Members, memberCount)
	assert.Contains(t, a.fetchBody(t, adminToken, "POST /v1/query",
		`{"range":{"last":"7d"},"audience":"tag('orders') == 1","trend":{"measure":"People"}}`),
		fmt.Sprintf(`"headline":"%d people"`, memberCount))
	overlap := fetchJSON[wire.Overlap](t, a, "GET /v1/segments/once/overlap/viewers", "")
	assert.Equal(t, "overlap", [2]int64{overlap.Members[0], overlap.Both}, [2]int64{memberCount, viewingMemberCount})
}

// Live values move people between the ranges of a numeric tag's distribution, which a portrait shows.
func TestDistribution_AppliesChangesToRanges(t *testing.T) {
	t.Parallel()
	built := catalog.Distribution{HasRanges: true, People: bitmap.Set{}}
	addRange := func(from, below string, firstDenseID uint64) {
		people := bitmap.Set{}
		for offset := range uint64(11) {
			people.Add(firstDenseID + offset)
		}
		built.Bins = append(built.Bins, catalog.Bin{From: from, Below: below, People: people})
		built.People = built.People.Or(people)
	}
	addRange("", "5", 0)
	addRange("5", "7.5", 100)
	addRange("7.5", "", 200)

	changed, err := built.ApplyChanges(t.Context(), clickhousetest.Open(t, time.UTC).NewQuery(), `
		SELECT * FROM values('number UInt64, value String', (0, '5'), (1, ''), (100, '7.5'), (300, '8'), (301, '"a"'))`)
	assert.NoError(t, err)
	var sizes []string
	for _, bin := range changed.Bins {
		sizes = append(sizes, fmt.Sprint(bin.From, ": ", bin.People.Count()))
	}
	assert.DeepEqual(t, "ranges that still have ten people", sizes, []string{"5: 11", "7.5: 13"})
	assert.Equal(t, "people with a value", changed.People.Count(), 34)
	assert.Equal(t, "people in the first range of the build", built.Bins[0].People.Count(), 11)
}
