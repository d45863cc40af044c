package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A link records that two ids arrived together. The identity watermark (the column resolved_to) is the commit timestamp
// up to which all links have been merged into people.

// AppendLinks stores links with the commitTimestamp of the Kafka batch that they came in. Each link gets two rows, one
// under each of its ids. Storing a link again is harmless.
func AppendLinks(ctx context.Context, db *clickhouse.DB, links []Link, commitTimestamp time.Time) error {
	if len(links) == 0 {
		return nil
	}
	rows := slices.Repeat(links, 2)
	ids := make([]string, len(rows))
	for i, link := range links {
		ids[i] = link.Sender
		ids[len(links)+i] = link.Other
	}
	return db.Insert(ctx, "links", "",
		clickhouse.Column{Name: "id", Values: ids},
		clickhouse.NewColumn("sender", rows, func(l *Link) string { return l.Sender }),
		clickhouse.NewColumn("other", rows, func(l *Link) string { return l.Other }),
		clickhouse.NewColumn("kind", rows, func(l *Link) string { return string(l.Kind) }),
		clickhouse.NewColumn("shareable", rows, func(l *Link) string { return l.ShareableTypes }),
		clickhouse.NewColumn("received_at", rows, func(l *Link) time.Time { return l.ReceivedAt }),
		clickhouse.Column{Name: "stored_at", Values: slices.Repeat([]time.Time{commitTimestamp}, len(rows))})
}

// forEachLink calls visit for the link in each row that matches filterSQL. It stops at the first error.
func forEachLink(ctx context.Context, q *clickhouse.Query, filterSQL string, visit func(Link) error) error {
	var link Link
	var sender, kind string
	visitRow := func() error {
		// Consecutive links share the memory of an equal sender.
		if sender != link.Sender {
			link.Sender = sender
		}
		link.Kind = LinkKind(kind)
		return visit(link)
	}
	sql := "SELECT sender, other, kind, shareable, received_at FROM links WHERE " + filterSQL
	err := q.ForEachRow(ctx, sql, visitRow, &sender, &link.Other, &kind, &link.ShareableTypes, &link.ReceivedAt)
	if err != nil {
		return fmt.Errorf("reading links: %w", err)
	}
	return nil
}

// insertWatermark advances the identity watermark to watermark.
func insertWatermark(ctx context.Context, db *clickhouse.DB, watermark time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return db.Insert(ctx, "identity_watermark", "", newWatermarkColumn(watermark, 1))
}

// insertPeople writes a row of identities for each id in people. It uses one insert, so a reader sees all of a merge or
// none. Only the row of a canonical id lists the person's ids.
func insertPeople(ctx context.Context, db *clickhouse.DB, people map[string]*Person, watermark time.Time) error {
	if len(people) == 0 {
		return nil
	}
	getCanonicalID := func(id *string) string { return people[*id].CanonicalID }
	listIDs := func(id *string) []string {
		person := people[*id]
		if *id != person.CanonicalID {
			return nil
		}
		return slices.Sorted(slices.Values(person.IDs))
	}
	toColumns := func(ids []string) []clickhouse.Column {
		return []clickhouse.Column{
			{Name: "id", Values: ids},
			clickhouse.NewColumn("person", ids, getCanonicalID),
			clickhouse.NewColumn("ids", ids, listIDs),
			newWatermarkColumn(watermark, len(ids)),
		}
	}
	return clickhouse.InsertRows(ctx, db, "identities", "", slices.Collect(maps.Keys(people)), toColumns)
}

// insertRejections writes a row of rejected_links for each of links. The reason is empty for an accepted link, which
// replaces any earlier rejection.
func insertRejections(
	ctx context.Context, db *clickhouse.DB, resolution Resolution, links []Link, watermark time.Time,
) error {
	if len(links) == 0 {
		return nil
	}
	getReason := func(link *Link) string {
		// Two ids that end up in one person are in no conflict, even if one link between them was rejected.
		if resolution.People[link.Sender] == resolution.People[link.Other] {
			return ""
		}
		return resolution.Conflicts[*link]
	}
	return db.Insert(ctx, "rejected_links", "",
		clickhouse.NewColumn("sender", links, func(l *Link) string { return l.Sender }),
		clickhouse.NewColumn("other", links, func(l *Link) string { return l.Other }),
		clickhouse.NewColumn("reason", links, getReason),
		clickhouse.NewColumn("received_at", links, func(l *Link) time.Time { return l.ReceivedAt }),
		newWatermarkColumn(watermark, len(links)))
}

// newWatermarkColumn returns the column resolved_to for an insert of rowCount rows, each with the value watermark.
func newWatermarkColumn(watermark time.Time, rowCount int) clickhouse.Column {
	return clickhouse.Column{Name: "resolved_to", Values: slices.Repeat([]time.Time{watermark}, rowCount)}
}
