package profile

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A dense id is the integer that stands for a person in bitmaps, and a run is one execution of the build Job. In SQL
// they are the columns number and attempt.

// tagLoader loads the tag values of one BuildSet for one request, and reads each dense id at most once. It is not safe
// for concurrent use.
type tagLoader struct {
	db *clickhouse.DB
	// replica, if not nil, is read instead of db.
	replica *replicaState
	builds  BuildSet
	// projection, if not nil, restricts the values to read from db. Any other tag gets an empty value.
	projection *projectedRead
	// values is keyed by dense id, and then by the id of the run that built the values.
	values map[uint64]map[uint64]wire.Values
}

func newTagLoader(db *clickhouse.DB, replica *replicaState, builds BuildSet) *tagLoader {
	return &tagLoader{db: db, replica: replica, builds: builds, values: map[uint64]map[uint64]wire.Values{}}
}

// loadValues reads the tag values of each dense id that is not loaded yet into l.values.
func (l *tagLoader) loadValues(ctx context.Context, denseIDs []uint64) error {
	var missingIDs []uint64
	for _, denseID := range denseIDs {
		if l.values[denseID] == nil {
			l.values[denseID] = map[uint64]wire.Values{}
			missingIDs = append(missingIDs, denseID)
		}
	}
	if len(missingIDs) == 0 || len(l.builds.Tags) == 0 {
		return nil
	}
	if l.replica != nil {
		l.loadFromReplica(missingIDs)
		return nil
	}

	q := newKeyLookupQuery(l.db, len(missingIDs))
	sql := fmt.Sprintf("SELECT attempt, number, tag, %s FROM profile_tags PREWHERE %s AND %s",
		l.projection.buildTagValueSQL(q),
		buildInListSQL(q, "number", missingIDs), buildInListSQL(q, "attempt", l.builds.listRunIDs()))
	var runID, denseID uint64
	var tag, value string
	addRow := func() error {
		l.addValue(runID, denseID, tag, value)
		return l.projection.countBytes(len(value))
	}
	if err := q.scanRows(ctx, sql, addRow, &runID, &denseID, &tag, &value); err != nil {
		return fmt.Errorf("reading %d dense ids from profile_tags: %w", len(missingIDs), err)
	}
	return nil
}

// loadFromReplica reads the tag values of denseIDs from l.replica. replicaState.tagsByRun describes the encoding.
func (l *tagLoader) loadFromReplica(denseIDs []uint64) {
	for _, runID := range l.builds.listRunIDs() {
		for _, denseID := range denseIDs {
			key := string(binary.BigEndian.AppendUint64(nil, denseID))
			fields := strings.Split(l.replica.tagsByRun[runID].Get(key), "\x00")
			for i := 0; i+1 < len(fields); i += 2 {
				l.addValue(runID, denseID, fields[i], fields[i+1])
			}
		}
	}
}

// addValue stores the value of tag for denseID, unless l.builds pins that tag to a run other than runID.
func (l *tagLoader) addValue(runID, denseID uint64, tag, value string) {
	if l.builds.Tags[tag].RunID != runID {
		return
	}
	valuesByRun := l.values[denseID]
	if valuesByRun[runID] == nil {
		valuesByRun[runID] = wire.Values{}
	}
	valuesByRun[runID][tag] = json.RawMessage(value)
}
