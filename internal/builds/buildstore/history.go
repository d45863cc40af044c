package buildstore

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ReadSegmentHistory returns the size of the segment segmentName on each day that it was built, oldest first. The slice
// is never nil.
func ReadSegmentHistory(ctx context.Context, db *clickhouse.DB, segmentName string) ([]wire.SegmentSize, error) {
	q := db.NewQuery()
	sql := fmt.Sprintf(
		"SELECT toString(date), members, entered, exited FROM segment_history WHERE segment = %s ORDER BY date",
		q.Bind(segmentName))
	sizes := []wire.SegmentSize{}
	var size wire.SegmentSize
	appendSize := func() error {
		sizes = append(sizes, size)
		return nil
	}
	if err := q.ForEachRow(ctx, sql, appendSize, &size.Date, &size.Members, &size.Entered, &size.Exited); err != nil {
		return nil, fmt.Errorf("reading the history of segment %q: %w", segmentName, err)
	}
	return sizes, nil
}
