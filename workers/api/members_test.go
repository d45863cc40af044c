//go:build integration

package api

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/workers"
	"footfall.dev/footfall/workers/build"
)

// largeSegmentSize is more than the number of members in one page of an export.
const largeSegmentSize = 30_000

// newLargeSegmentServer returns a server that has built the segment "all" and the tag "spend" for largeSegmentSize
// users. User N has spent N, and has the trait n=N on their last device. User 0 has 40 devices, and the others one.
func newLargeSegmentServer(t *testing.T) *server {
	db := clickhousetest.Open(t, time.UTC)
	s := &server{db: db, catalog: catalog.New(db, 1<<20)}
	usersSQL := fmt.Sprintf(`(
		SELECT number AS n, concat('user:', n) AS typed_id,
			arrayMap(i -> concat('anonymous:', n, '-', i), range(if(n = 0, 40, 1))) AS devices
		FROM numbers(%d))`, largeSegmentSize)
	execTestSQL(t, db, `
		INSERT INTO events (sender, type, event, properties, timestamp, stored_at)
		SELECT typed_id, 'track', 'Paid', concat('{"total":', n, '}'), now(), now() FROM `+usersSQL)
	execTestSQL(t, db, "INSERT INTO traits (sender, trait, value) SELECT devices[-1], 'n', toString(n) FROM "+usersSQL)
	execTestSQL(t, db, `
		INSERT INTO identities SELECT arrayJoin(arrayPushFront(devices, typed_id)) AS id, typed_id,
			if(id = typed_id, arrayPushBack(devices, typed_id), []), now()
		FROM `+usersSQL)
	execTestSQL(t, db, "INSERT INTO identity_watermark SELECT now(), 0")
	s.currentConfig.Store(&configstore.Config{
		Segments: []configstore.Entry[v1alpha1.SegmentSpec]{{Name: "all", Spec: v1alpha1.SegmentSpec{Match: "true"}}},
		Tags:     []tagEntry{{Name: "spend"}},
	})
	buildSpendTag(t, s, "properties.total")
	return s
}

// buildSpendTag redefines the tag "spend", in the configuration of s, as the sum of the expression amount. It then runs
// a build.
func buildSpendTag(t *testing.T, s *server, amount v1alpha1.Expression) {
	config := s.currentConfig.Load()
	config.Tags[0].Spec.Aggregate = &v1alpha1.Aggregate{Function: v1alpha1.Sum, Of: amount}
	runTestBuild(t, s.db, config)
}

// runTestBuild builds the definitions in config that are due, from all stored events.
func runTestBuild(t *testing.T, db *clickhouse.DB, config *configstore.Config) {
	t.Helper()
	now := time.Now()
	assert.NoError(t, build.RunDueSteps(t.Context(), build.RunOptions{
		DB:              db,
		Zone:            time.UTC,
		Definitions:     plan.CompileAll(config, time.UTC),
		Now:             now,
		StoredWatermark: now,
		ScheduledDate:   "2026-01-01",
	}))
}

func execTestSQL(t *testing.T, db *clickhouse.DB, sql string) {
	t.Helper()
	assert.NoError(t, db.NewQuery().Exec(t.Context(), sql))
}

// TestMembers_LargeSegment checks member exports and profile lookups for a segment that spans several pages. The
// subtests share one database, and the last one damages it.
func TestMembers_LargeSegment(t *testing.T) {
	t.Parallel()
	s := newLargeSegmentServer(t)
	httpServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.SetPathValue("name", "all")
		if err := s.handleMembers(w, r); err != nil {
			workers.WriteError(w, err)
		}
	}))
	defer httpServer.Close()
	exportCSV := func(t *testing.T) (status int, body string, readErr error) {
		response, err := http.Get(httpServer.URL + "?format=csv&tag=spend&trait=n")
		assert.NoError(t, err)
		data, readErr := io.ReadAll(response.Body)
		return response.StatusCode, string(data), errors.Join(readErr, response.Body.Close())
	}

	t.Run("each member appears once with their own values", func(t *testing.T) {
		_, body, err := exportCSV(t)
		assert.NoError(t, err)
		rows, err := csv.NewReader(strings.NewReader(body)).ReadAll()
		assert.NoError(t, err)
		userIDs := map[string]bool{}
		for _, row := range rows[1:] {
			userID, spend, trait := row[1], row[3], row[4]
			if spend != userID || trait != userID {
				t.Fatalf("expected the tag and the trait to equal the user id, got %q", row)
			}
			userIDs[userID] = true
		}
		assert.Equal(t, "row count", len(rows)-1, largeSegmentSize)
		assert.Equal(t, "distinct user ids", len(userIDs), largeSegmentSize)
	})

	t.Run("profiles read the builds of their snapshot", func(t *testing.T) {
		oldSnapshot, err := s.loadSnapshot(t.Context(), s.catalog.RecentIndex)
		assert.NoError(t, err)
		buildSpendTag(t, s, "0 - properties.total")
		newSnapshot, err := s.loadSnapshot(t.Context(), s.catalog.CurrentIndex)
		assert.NoError(t, err)
		var ids []string
		for n := range maxProfileBatchSize {
			ids = append(ids, fmt.Sprintf("anonymous:%d-0", n))
		}
		// The new build negates the tag, so each key is the sign of the values in its snapshot.
		for sign, snapshot := range map[int]requestSnapshot{1: oldSnapshot, -1: newSnapshot} {
			profiles, err := s.profileReader().GetProfiles(t.Context(), snapshot.newBuildSet(), ids)
			assert.NoError(t, err)
			for n, person := range profiles {
				assert.Equal(t, "tag of "+person.Person, string(person.Tags["spend"]), strconv.Itoa(sign*n))
				assert.Equal(t, "trait of "+person.Person, string(person.Traits["n"]), strconv.Itoa(n))
				assert.Equal(t, "segments of "+person.Person, strings.Join(person.Segments, ","), "all")
			}
			assert.Equal(t, "id count of user 0", len(profiles[0].IDs), 41)
		}
	})

	t.Run("a truncated list is an error", func(t *testing.T) {
		execTestSQL(t, s.db, `
			ALTER TABLE people DELETE WHERE number = (SELECT max(number) FROM tag_values) SETTINGS mutations_sync = 1`)
		status, _, err := exportCSV(t)
		assert.Equal(t, "status of a failure on the last page", status, http.StatusOK)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("failure on the last page: expected %v, got %v", io.ErrUnexpectedEOF, err)
		}

		execTestSQL(t, s.db, "DROP TABLE tag_values")
		status, body, err := exportCSV(t)
		assert.NoError(t, err)
		assert.Equal(t, "status of a failure on the first page", status, http.StatusServiceUnavailable)
		assert.Contains(t, body, `"code":"unavailable"`)
	})
}
