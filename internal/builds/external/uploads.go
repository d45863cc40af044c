package external

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A list maps typed ids, such as "user:42", to the values of a tag. The column roster holds the id of a list.

// RecordUpload atomically makes the list id, which must be finished, the source of the values of the tag tagName. The
// upload is stored under the tag's name alone, so it survives the deletion of the TagDefinition.
func (id ListID) RecordUpload(ctx context.Context, db *clickhouse.DB, tagName string) error {
	return db.Insert(ctx, "uploads", "",
		clickhouse.Column{Name: "tag", Values: []string{tagName}},
		clickhouse.Column{Name: "roster", Values: []uint64{uint64(id)}})
}

// ReadLatestUploads returns the latest uploaded list of each tag, by the tag's name.
func ReadLatestUploads(ctx context.Context, db *clickhouse.DB) (map[string]ListID, error) {
	uploads := map[string]ListID{}
	var tagName string
	var listID uint64
	addUpload := func() error {
		uploads[tagName] = ListID(listID)
		return nil
	}
	const sql = "SELECT tag, argMax(roster, (uploaded_at, roster)) FROM uploads GROUP BY tag"
	if err := db.NewQuery().ForEachRow(ctx, sql, addUpload, &tagName, &listID); err != nil {
		return nil, fmt.Errorf("reading uploads: %w", err)
	}
	return uploads, nil
}

// DropUnusedLists drops each list that was started earlier than the argument before, unless it was a tag's latest
// upload at that time or has been uploaded since. So it drops the uploads that have been replaced, and the lists that
// were abandoned.
func DropUnusedLists(ctx context.Context, db *clickhouse.DB, before time.Time) error {
	q := db.NewQuery()
	listIDs, err := clickhouse.ScanColumn[uint64](ctx, q, fmt.Sprintf(`
		SELECT DISTINCT toUInt64(partition) AS id FROM system.parts
		WHERE active AND database = currentDatabase() AND table = 'value_lists' AND toUInt64OrZero(partition) < %[1]s
			AND toUInt64OrZero(partition) NOT IN (
				SELECT roster FROM uploads WHERE uploaded_at >= %[2]s
				UNION ALL SELECT argMax(roster, (uploaded_at, roster)) FROM uploads WHERE uploaded_at < %[2]s GROUP BY tag)`,
		q.Bind(before.UnixNano()), q.BindTime(before)))
	if err != nil {
		return fmt.Errorf("finding unused value lists: %w", err)
	}
	for _, listID := range listIDs {
		if err := ListID(listID).Drop(ctx, db); err != nil {
			return err
		}
	}
	return nil
}
