package insight

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/bits"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A scan divides people into partitions by their dense ids (see package dictionary), which SQL has in the column
// number. A sequence is the events of one person in time order.

const (
	// targetPartitionEvents is the approximate number of events in a partition, so that one fits in a CPU cache.
	targetPartitionEvents = 1 << 17
	// maxConcurrentPartitions limits the number of partitions that are processed at the same time.
	maxConcurrentPartitions = 4
)

// scanSpec describes, in SQL expressions, which events scanSequences reads and what it reads of each.
type scanSpec struct {
	// where selects the events.
	where string
	// conditions are evaluated for each event. conditions[i] gives bit i of sequenceEvent.conditionMask.
	conditions []string
	// label, if not empty, is a string to read for each event.
	label string
	// keyArrays, if not nil, replaces label. keyArrays[i] is an array of the keys for which conditions[i] holds. The
	// sequence then has one copy of an event for each distinct key, with the key as its label, and bit i is set only in
	// the copies whose key is in keyArrays[i].
	keyArrays []string
	// indexable is true if the scan may read the narrow table event_index. See aggregate.EventScan.Indexable.
	indexable bool
}

// partitionVisitor processes the sequences of one partition of the people, concurrently with other partitions. It
// returns a function that merges its findings into the shared result. Calls of those functions are serialized.
type partitionVisitor func(sequences iter.Seq[eventSequence]) (merge func())

// scanSequences passes to visit the sequence of each person who has an event in the scan that newSpec returns.
//
// Receive times would double the size of the data, and are needed only to order events within one millisecond. So the
// first pass omits them and skips the few people for whom they matter, and a second pass reads those people again.
func (e *queryExecution) scanSequences(
	ctx context.Context, newSpec func(*clickhouse.Query) scanSpec, visit partitionVisitor,
) error {
	ambiguousPeople, err := e.scanPartitions(ctx, newSpec, visit, false)
	if err != nil || len(ambiguousPeople) == 0 {
		return err
	}
	secondPass := *e
	secondPass.peopleFilter = ambiguousPeople
	_, err = secondPass.scanPartitions(ctx, newSpec, visit, true)
	return err
}

// scanPartitions is one pass of scanSequences. It returns the people whom it skipped because their events cannot be
// ordered without receive times.
func (e *queryExecution) scanPartitions(
	ctx context.Context, newSpec func(*clickhouse.Query) scanSpec, visit partitionVisitor, withReceiveTimes bool,
) (ambiguousPeople bitmap.Set, err error) {
	q := e.DB.NewQuery()
	spec := newSpec(q)
	layout, err := e.chooseEventLayout(ctx, len(spec.conditions))
	if err != nil {
		return nil, err
	}
	eventsSQL, err := e.personEventsSQL(q, spec.toEventScan())
	if err != nil {
		return nil, err
	}
	// ClickHouse sends each bucket of a two-level hash table as a separate block, so this process holds only a few
	// partitions at a time.
	q.SetSetting("group_by_two_level_threshold", 1)
	// The joined tables are small compared with the events, and a parallel hash join has slower lookups.
	q.SetSetting("join_algorithm", "hash")
	// The copies of one event for several keys are recognized by their equal receive times.
	sql := e.buildPartitionsSQL(q, spec, layout, eventsSQL, withReceiveTimes || spec.keyArrays != nil)

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxConcurrentPartitions))
	var mergeLock sync.Mutex
	ambiguousPeople = bitmap.Set{}
	var row partition
	startPartition := func() error {
		// The goroutine takes over the slices, so the next row must not be scanned into them.
		current := row
		row = partition{}
		group.Go(func() error {
			merge := visit(current.iterateSequences(layout))
			mergeLock.Lock()
			defer mergeLock.Unlock()
			merge()
			ambiguousPeople.Add(current.ambiguousPeople...)
			return nil
		})
		return ctx.Err()
	}
	scanErr := q.ForEachRow(ctx, sql, startPartition,
		&row.index, &row.eventCount, &row.packedEvents, &row.receiveTimes, &row.groupMasks, &row.labels)
	if err := cmp.Or(scanErr, group.Wait()); err != nil {
		return nil, fmt.Errorf("reading event sequences: %w", err)
	}
	return ambiguousPeople, nil
}

// toEventScan returns a scan with the columns timestamp_millis, received_nanos and condition_mask, and either label or
// keysN for each of s.keyArrays, if s has them.
func (s scanSpec) toEventScan() aggregate.EventScan {
	var maskTerms []string
	for i, condition := range s.conditions {
		maskTerms = append(maskTerms, fmt.Sprintf("toUInt32(%s) * %d", condition, 1<<i))
	}
	columns := []string{
		timestampMillisSQL + " AS timestamp_millis",
		"toUnixTimestamp64Nano(received_at) AS received_nanos",
		strings.Join(maskTerms, " + ") + " AS condition_mask",
	}
	if s.label != "" {
		columns = append(columns, s.label+" AS label")
	}
	for i, keyArray := range s.keyArrays {
		columns = append(columns, fmt.Sprintf("%s AS keys%d", keyArray, i))
	}
	return aggregate.EventScan{Columns: strings.Join(columns, ", "), Where: s.where, Indexable: s.indexable}
}

// buildPartitionsSQL returns a query that groups the rows of eventsSQL into one row per partition. Its columns are in
// the order of the fields of partition.
func (e *queryExecution) buildPartitionsSQL(
	q *clickhouse.Query, spec scanSpec, layout eventLayout, eventsSQL string, withReceiveTimes bool,
) string {
	maskSQL := "condition_mask"
	if spec.keyArrays != nil {
		var keyColumns []string
		for i := range spec.keyArrays {
			keyColumns = append(keyColumns, fmt.Sprint("keys", i))
			// Clear bit i in each copy whose key is not one of the keys of condition i.
			maskSQL += fmt.Sprintf(" - if(has(keys%d, label), 0, bitAnd(condition_mask, %d))", i, 1<<i)
		}
		eventsSQL = fmt.Sprintf(
			// Make one copy of the event for each distinct key, or one with the empty key if it has none.
			"SELECT *, arrayJoin(if(empty(arrayDistinct(arrayConcat(%s)) AS keys), [''], keys)) AS label FROM (%s)",
			strings.Join(keyColumns, ", "), eventsSQL)
	}
	receiveTimesSQL := "''"
	if withReceiveTimes {
		receiveTimesSQL = clickhouse.PackedArraySQL("received_nanos")
	}
	groupMasksSQL := "''"
	if e.hasBreakdown() {
		groupMasksSQL = clickhouse.PackedArraySQL(fmt.Sprintf(
			"toUInt16(arraySum(group_index -> bitShiftLeft(toUInt16(1), group_index), %s))", e.buildGroupIndexesSQL(q)))
	}
	labelsSQL := "emptyArrayString()"
	if spec.keyArrays != nil || spec.label != "" {
		labelsSQL = "groupArray(toString(label))"
	}
	packedEventsSQL := clickhouse.PackedArraySQL(layout.packEventSQL(maskSQL))
	partitionMask := uint64(1)<<layout.partitionBits - 1
	return fmt.Sprintf(`
		SELECT toUInt64(bitAnd(number, %d)) AS partition_index, count(), %s, %s, %s, %s
		FROM (%s) GROUP BY partition_index`,
		partitionMask, packedEventsSQL, receiveTimesSQL, groupMasksSQL, labelsSQL, eventsSQL)
}

// eventLayout describes how an event is packed into a uint64. From the highest bits to the lowest, the fields are the
// person's index within the partition, the timestamp relative to baseMillis, and the condition mask.
//
// The low partitionBits bits of a dense id are the index of its partition, and the other bits are the person's index.
type eventLayout struct {
	partitionBits int
	timeBits      int
	conditionBits int
	baseMillis    int64
}

// packEventSQL returns an expression that packs the columns number and timestamp_millis, and maskSQL, into a UInt64.
func (l eventLayout) packEventSQL(maskSQL string) string {
	personSQL := fmt.Sprintf("bitShiftLeft(bitShiftRight(number, %d), %d)", l.partitionBits, l.timeBits+l.conditionBits)
	timeSQL := fmt.Sprintf("bitShiftLeft(toUInt64(timestamp_millis - %d), %d)", l.baseMillis, l.conditionBits)
	return fmt.Sprintf("%s + %s + toUInt64(%s)", personSQL, timeSQL, maskSQL)
}

// chooseEventLayout returns a layout for conditionCount conditions and the query's range. It uses enough partitions for
// each to have about targetPartitionEvents events, and for a person's index to fit in the remaining bits.
func (e *queryExecution) chooseEventLayout(ctx context.Context, conditionCount int) (eventLayout, error) {
	const sql = "SELECT assumeNotNull((SELECT count() FROM events)), count() FROM people"
	var eventCount, denseIDCount uint64
	if err := e.DB.NewQuery().ScanRow(ctx, sql, &eventCount, &denseIDCount); err != nil {
		return eventLayout{}, fmt.Errorf("counting events and people: %w", err)
	}
	timeBits := bits.Len64(uint64(e.until.UnixMilli() - e.from.UnixMilli()))
	personBits := 64 - timeBits - conditionCount
	return eventLayout{
		partitionBits: max(bits.Len64(eventCount/targetPartitionEvents), bits.Len64(denseIDCount)-personBits),
		timeBits:      timeBits,
		conditionBits: conditionCount,
		baseMillis:    e.from.UnixMilli(),
	}, nil
}
