package window

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/valyala/fastjson"
	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

const (
	// linkCacheSize is roughly the number of active people that one worker can have before it inserts their links
	// again.
	linkCacheSize = 250_000
	// maxIdentityInsertCost bounds the links and traits that are inserted at a time, by estimateIdentityCost.
	maxIdentityInsertCost = 16 << 20
)

// identityWriter inserts what events say about their senders (the user id, or else the anonymous id): links, which
// record that two ids arrived together, and traits. Both tables tolerate duplicate rows, so it needs no insert token.
type identityWriter struct {
	db *clickhouse.DB
	// linkCache maps the hash of an event's links and sender to the ReceivedAt, in Unix nanoseconds, with which they
	// were inserted. Most events repeat the links of their sender's previous event.
	linkCache *simplelru.LRU[xxh3.Uint128, int64]
	progress  identityProgress
}

// identityProgress locates the last Kafka record of which any links and traits were inserted. Those of the earlier
// records of its batch are complete.
type identityProgress struct {
	// insertToken identifies the batch.
	insertToken string
	partition   uint8
	offset      int64
}

// skipInsertedRows returns the suffix of rows that starts at the record that p locates.
func (p identityProgress) skipInsertedRows(rows []row) []row {
	start, _ := slices.BinarySearchFunc(rows, p, func(r row, p identityProgress) int {
		return cmp.Or(cmp.Compare(r.partition, p.partition), cmp.Compare(r.offset, p.offset))
	})
	return rows[start:]
}

func newIdentityWriter(db *clickhouse.DB) *identityWriter {
	// NewLRU fails only for a size that is not positive.
	linkCache, _ := simplelru.NewLRU[xxh3.Uint128, int64](linkCacheSize, nil)
	return &identityWriter{db: db, linkCache: linkCache}
}

// clearLinkCache makes the writer insert every link again when it next sees it.
func (w *identityWriter) clearLinkCache() { w.linkCache.Purge() }

// insertLinksAndTraits inserts the links and traits of rows, which belong to batch, and returns the number of links. It
// inserts them in chunks, and skips those that an earlier call for the same batch has inserted.
func (w *identityWriter) insertLinksAndTraits(ctx context.Context, batch kafka.Batch, rows []row) (int, error) {
	if w.progress.insertToken == batch.InsertToken {
		rows = w.progress.skipInsertedRows(rows)
	}
	linkCount := 0
	for len(rows) > 0 {
		chunk := rows[:countRowsWithinCost(rows, maxIdentityInsertCost)]
		links := w.collectNewLinks(chunk)
		if err := identity.AppendLinks(ctx, w.db, links, batch.CommitTimestamp); err != nil {
			// The cache already lists the links that failed.
			w.clearLinkCache()
			return 0, err
		}
		linkCount += len(links)
		if err := w.insertTraits(ctx, chunk); err != nil {
			return 0, err
		}
		last := &chunk[len(chunk)-1]
		w.progress = identityProgress{insertToken: batch.InsertToken, partition: last.partition, offset: last.offset}
		rows = rows[len(chunk):]
	}
	return linkCount, nil
}

// collectNewLinks returns the uncached links of rows and adds them to linkCache.
func (w *identityWriter) collectNewLinks(rows []row) []identity.Link {
	var links []identity.Link
	var keyBuffer []byte
	for i := range rows {
		r := &rows[i]
		if r.Links == "" || r.Bot {
			continue
		}
		keyBuffer = append(keyBuffer[:0], r.Links...)
		keyBuffer = append(keyBuffer, r.Sender...)
		key := xxh3.Hash128(keyBuffer)
		receivedAt := r.ReceivedAt.UnixNano()

		// Only the earliest of identical links affects identity resolution, so a later one is skipped. An alias or a
		// split is never skipped, because each can override an earlier one.
		insertedAt, isCached := w.linkCache.Get(key)
		if isCached && insertedAt <= receivedAt && r.Type != "alias" && r.Type != identity.TypeSplit {
			continue
		}
		w.linkCache.Add(key, receivedAt)
		links = slices.AppendSeq(links, identity.DecodeLinks(&r.Event))
	}
	return links
}

// trait is one key of the traits of an identify event.
type trait struct {
	*row
	key       string
	valueJSON string
}

// insertTraits inserts the traits of the identify events among rows.
func (w *identityWriter) insertTraits(ctx context.Context, rows []row) error {
	traits := collectTraits(rows)
	if len(traits) == 0 {
		return nil
	}
	return w.db.Insert(ctx, "traits", "",
		clickhouse.NewColumn("sender", traits, func(t *trait) string { return t.Sender }),
		clickhouse.NewColumn("trait", traits, func(t *trait) string { return t.key }),
		clickhouse.NewColumn("value", traits, func(t *trait) string { return t.valueJSON }),
		clickhouse.NewColumn("trusted", traits, func(t *trait) bool { return t.Trusted }),
		clickhouse.NewColumn("timestamp", traits, func(t *trait) time.Time { return t.Timestamp }),
		clickhouse.NewColumn("received_at", traits, func(t *trait) time.Time { return t.ReceivedAt }))
}

// collectTraits returns the traits of the identify events among rows.
func collectTraits(rows []row) []trait {
	var traits []trait
	var parser fastjson.Parser
	for i := range rows {
		r := &rows[i]
		if r.Type != "identify" || r.Bot {
			continue
		}
		// The ingest worker wrote this JSON. If it is invalid nevertheless, parsed is nil and has no keys.
		parsed, _ := parser.Parse(r.Traits)
		parsed.GetObject().Visit(func(key []byte, value *fastjson.Value) {
			traits = append(traits, trait{row: r, key: string(key), valueJSON: value.String()})
		})
	}
	return traits
}
