package profile

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// attributeLineSQL encodes a row of profile_index, or of its changelog, as one line of encodeAttributes' format.
	attributeLineSQL = `concat(toJSONString(arrayConcat([fact, toString(version)], values)), '\n')`
	// maxIncrementalRows is the number of changed rows above which a full reload is faster than applying each one.
	maxIncrementalRows = 200_000
	// recentInsertsSQL selects the changelog rows of inserts that started recently. Almost every insert finishes within
	// that time.
	recentInsertsSQL = "added_at > now64(6) - INTERVAL 10 SECOND"
	allInsertsSQL    = "1"
)

// changelogFollower keeps an in-memory copy of profile_index up to date from profile_index_changelog.
//
// The changelog's added_at is the time at which an insert started, and so identifies the insert. Inserts can finish out
// of order, so the follower tracks the row count of each insert instead of the latest time.
type changelogFollower struct {
	db            *clickhouse.DB
	capacityBytes int64
	// attributes is the copy, as in replicaState. It is nil before the first load.
	attributes *PackedMap
	// appliedRows maps an insert's added_at, in Unix microseconds, to the number of its rows that attributes includes.
	appliedRows map[int64]uint64
	// appliedRowCount is the sum of appliedRows.
	appliedRowCount uint64
}

// catchUp updates f.attributes to include every row that was in profile_index at the time of the call. After an error,
// f must not be used again.
func (f *changelogFollower) catchUp(ctx context.Context) error {
	var rowCount uint64
	if err := f.db.NewQuery().ScanRow(ctx, "SELECT count() FROM profile_index_changelog", &rowCount); err != nil {
		return fmt.Errorf("counting the rows of profile_index_changelog: %w", err)
	}
	isLoaded := f.attributes != nil
	if isLoaded && rowCount == f.appliedRowCount {
		return nil
	}
	if isLoaded && rowCount > f.appliedRowCount && rowCount-f.appliedRowCount < maxIncrementalRows {
		if err := f.syncInserts(ctx, recentInsertsSQL); err != nil {
			return err
		}
		if f.appliedRowCount >= rowCount {
			return nil
		}
	}
	// This is the first load, or a slow insert has finished, or many rows are new, or old rows have expired.
	return f.syncInserts(ctx, allInsertsSQL)
}

// syncInserts applies the inserts that match filterSQL and have rows that are not applied yet. filterSQL is
// recentInsertsSQL or allInsertsSQL. On the first load, or if more than maxIncrementalRows rows are pending, it reloads
// all of profile_index instead.
func (f *changelogFollower) syncInserts(ctx context.Context, filterSQL string) error {
	rowsByInsert, err := f.countRowsByInsert(ctx, filterSQL)
	if err != nil {
		return err
	}
	var pendingInserts []int64
	var pendingRowCount uint64
	for addedAt, rowCount := range rowsByInsert {
		if rowCount > f.appliedRows[addedAt] {
			pendingInserts = append(pendingInserts, addedAt)
			pendingRowCount += rowCount
		}
	}
	if f.attributes == nil || pendingRowCount > maxIncrementalRows {
		if err := f.reloadAttributes(ctx); err != nil {
			return err
		}
		// An insert can be visible in the changelog before it is in profile_index. So the small inserts of the last
		// second do not count as applied, and the next sync applies them again. The appended 0 keeps Max from panicking
		// on an empty slice.
		latestAddedAt := slices.Max(append(pendingInserts, 0))
		maps.DeleteFunc(rowsByInsert, func(addedAt int64, rowCount uint64) bool {
			return addedAt > latestAddedAt-time.Second.Microseconds() && rowCount < maxIncrementalRows/100
		})
	} else if len(pendingInserts) > 0 {
		if err := f.applyInserts(ctx, pendingInserts); err != nil {
			return err
		}
	}

	if filterSQL == allInsertsSQL {
		f.appliedRows = rowsByInsert
	} else {
		maps.Copy(f.appliedRows, rowsByInsert)
	}
	f.appliedRowCount = 0
	for _, rowCount := range f.appliedRows {
		f.appliedRowCount += rowCount
	}
	return nil
}

// countRowsByInsert returns the row count of each insert that matches filterSQL, by added_at in Unix microseconds.
func (f *changelogFollower) countRowsByInsert(ctx context.Context, filterSQL string) (map[int64]uint64, error) {
	sql := fmt.Sprintf(
		"SELECT toUnixTimestamp64Micro(added_at), count() FROM profile_index_changelog WHERE %s GROUP BY added_at",
		filterSQL)
	rowsByInsert := map[int64]uint64{}
	var addedAt int64
	var rowCount uint64
	addInsert := func() error {
		rowsByInsert[addedAt] = rowCount
		return nil
	}
	if err := f.db.NewQuery().ForEachRow(ctx, sql, addInsert, &addedAt, &rowCount); err != nil {
		return nil, fmt.Errorf("listing the inserts in profile_index_changelog: %w", err)
	}
	return rowsByInsert, nil
}

// reloadAttributes replaces f.attributes with the whole content of profile_index.
func (f *changelogFollower) reloadAttributes(ctx context.Context) error {
	// The follower must not keep the old copy alive while the new one is built.
	f.attributes = nil
	sql := "SELECT id, " + attributeLineSQL + " FROM profile_index ORDER BY id"
	attributes, err := readPackedMap(ctx, f.db.NewQuery(), f.capacityBytes, sql)
	if err != nil {
		return fmt.Errorf("loading profile_index: %w", err)
	}
	f.attributes = attributes
	return nil
}

// applyInserts merges into f.attributes the changelog rows whose added_at, in Unix microseconds, is in inserts.
// Applying a row twice has no further effect.
func (f *changelogFollower) applyInserts(ctx context.Context, inserts []int64) error {
	q := f.db.NewQuery()
	insertsTable, err := clickhouse.AddExternalList(q, "added_at_micros Int64", inserts)
	if err != nil {
		return err
	}
	sql := fmt.Sprintf(`
		SELECT id, arrayStringConcat(groupArray(%s)) FROM profile_index_changelog
		WHERE added_at >= %s AND toUnixTimestamp64Micro(added_at) IN %s GROUP BY id`,
		attributeLineSQL, q.BindTime(time.UnixMicro(slices.Min(inserts))), insertsTable)
	var id, newLines string
	mergeAttributes := func() error {
		merged := decodeAttributes(f.attributes.Get(id) + newLines)
		f.attributes.Set(id, encodeAttributes(merged))
		return nil
	}
	if err := q.ForEachRow(ctx, sql, mergeAttributes, &id, &newLines); err != nil {
		return fmt.Errorf("applying %d inserts from profile_index_changelog: %w", len(inserts), err)
	}
	return nil
}

// encodeAttributes returns one line per attribute: a JSON array of its name, its version and its values, as strings.
func encodeAttributes(attributes attributeMap) string {
	var lines strings.Builder
	encoder := json.NewEncoder(&lines)
	for name, attr := range attributes {
		// Encoding strings into a strings.Builder cannot fail.
		_ = encoder.Encode(append([]string{name, attr.version.String()}, attr.values...))
	}
	return lines.String()
}

// decodeAttributes is the inverse of encodeAttributes. Of several lines with one name, it keeps the greatest version.
// It skips a line that is not a JSON array of strings.
func decodeAttributes(lines string) attributeMap {
	attributes := attributeMap{}
	for line := range strings.Lines(lines) {
		var fields []string
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			continue
		}
		version, _ := new(big.Int).SetString(fields[1], 10)
		attributes.setIfNewer(fields[0], attribute{values: fields[2:], version: version})
	}
	return attributes
}
