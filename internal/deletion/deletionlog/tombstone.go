package deletionlog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A tombstone is a row of the table tombstones. It records the digest of an erased typed id, such as "user:42", so that
// the id's events are not stored again. A refusal is a message that ingest rejected, which is kept with its body.

// DigestID returns the hash that stands for an erased typedID, both in its tombstone and in the statements that
// ClickHouse logs. The hash is cryptographic so that nobody can construct an id whose erasure deletes another person.
func DigestID(typedID string) string {
	sum := sha256.Sum256([]byte(typedID))
	return fmt.Sprintf("%X", sum[:16])
}

// DigestIDSQL returns an expression for the digest of the typed id idSQL, with the same value as DigestID.
func DigestIDSQL(idSQL string) string { return "left(hex(SHA256(" + idSQL + ")), 32)" }

// InsertTombstones stores a tombstone for each item of digests, which are results of DigestID, as part of the erasure
// r.
func (r Removal) InsertTombstones(ctx context.Context, db *clickhouse.DB, digests []string) error {
	return insertTombstones(ctx, db, appendTombstones(nil, r.ID, digests))
}

// tombstone is a row of the table tombstones.
type tombstone struct {
	digest    string
	removalID uint64
}

// appendTombstones appends a tombstone of the erasure removalID for each item of digests.
func appendTombstones(tombstones []tombstone, removalID uint64, digests []string) []tombstone {
	for _, digest := range digests {
		tombstones = append(tombstones, tombstone{digest: digest, removalID: removalID})
	}
	return tombstones
}

// insertTombstones stores tombstones, if there are any.
func insertTombstones(ctx context.Context, db *clickhouse.DB, tombstones []tombstone) error {
	if len(tombstones) == 0 {
		return nil
	}
	return db.Insert(ctx, "tombstones", "",
		clickhouse.NewColumn("digest", tombstones, func(t *tombstone) string { return t.digest }),
		clickhouse.NewColumn("removal", tombstones, func(t *tombstone) uint64 { return t.removalID }))
}

// ReadDigests returns the sorted digests of the tombstones of each of removals, keyed by the removal's ID.
func ReadDigests(ctx context.Context, db *clickhouse.DB, removals []Removal) (map[uint64][]string, error) {
	var removalIDs []uint64
	for _, removal := range removals {
		removalIDs = append(removalIDs, removal.ID)
	}
	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "requested_removal UInt64", removalIDs)
	if err != nil {
		return nil, err
	}
	digestsByRemoval := map[uint64][]string{}
	var row tombstone
	addRow := func() error {
		digestsByRemoval[row.removalID] = append(digestsByRemoval[row.removalID], row.digest)
		return nil
	}
	sql := "SELECT DISTINCT digest, removal FROM tombstones WHERE removal IN " + idTable + " ORDER BY digest"
	if err := q.ForEachRow(ctx, sql, addRow, &row.digest, &row.removalID); err != nil {
		return nil, fmt.Errorf("reading the tombstones of %d removals: %w", len(removals), err)
	}
	return digestsByRemoval, nil
}

// BuildErasedDaysSQL returns a query with the columns digest and erased_on, the date of that id's latest erasure.
// zoneSQL is a literal that names the time zone of the date.
func BuildErasedDaysSQL(zoneSQL string) string {
	return fmt.Sprintf(`
		SELECT digest, toDate32(max(opened_at), %s) AS erased_on
		FROM tombstones JOIN removals USING removal GROUP BY digest`, zoneSQL)
}

// refusalIDPattern finds an id in the body of a refused event. The body may be truncated, so it cannot be parsed as
// JSON.
var refusalIDPattern = regexp.MustCompile(`"(?:userId|anonymousId|previousId)"\s*:\s*"?([^",}]+)`)

// extractRefusalIDs returns the typed ids that the body of a refused event may hold. It returns each id that it finds
// both as a user id and as an anonymous id.
func extractRefusalIDs(body string) []string {
	var ids []string
	for _, match := range refusalIDPattern.FindAllStringSubmatch(body, -1) {
		ids = appendPossibleIDs(ids, match[1])
	}
	return ids
}

// RefusalIDsSQL is an expression for the array of typed ids that a row of refusals may belong to: its sender, and what
// extractRefusalIDs finds in its body.
var RefusalIDsSQL = fmt.Sprintf("arrayPushFront(%s, sender)",
	buildPossibleIDsSQL("extractAll(body, "+clickhouse.QuoteLiteral(refusalIDPattern.String())+")"))

// appendPossibleIDs appends rawID, whose type is unknown, to typedIDs both as a user id and as an anonymous id.
func appendPossibleIDs(typedIDs []string, rawID string) []string {
	return append(typedIDs, event.TypedID(event.IDTypeUser, rawID), event.TypedID(event.IDTypeAnonymous, rawID))
}

// buildPossibleIDsSQL returns an expression for the array that has each item of the array rawIDsSQL both as a user id
// and as an anonymous id.
func buildPossibleIDsSQL(rawIDsSQL string) string {
	return fmt.Sprintf("arrayFlatten(arrayMap(raw_id -> [concat('%s:', raw_id), concat('%s:', raw_id)], %s))",
		event.IDTypeUser, event.IDTypeAnonymous, rawIDsSQL)
}
