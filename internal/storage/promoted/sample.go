package promoted

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/valyala/fastjson"
	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// samplePeriod is how long ago a sampled event may have been stored. It is long, so that a field becomes common only
	// through a share of the traffic, and not through one burst.
	samplePeriod = 30 * 24 * time.Hour
	// targetSampleRows is the approximate number of events in a sample. They are read in runs of sampleRunRows
	// consecutive rows, because ClickHouse decompresses thousands of rows to read one.
	targetSampleRows = 20_000
	sampleRunRows    = 64

	// These bound the cost of a sample. A larger event, a deeper field and a longer key are not sampled, and neither is
	// a field that first appears after maxSampledFields others.
	maxSampledEventBytes = 16 << 10
	maxFieldDepth        = 4
	maxKeyBytes          = 128
	maxSampledFields     = 50_000

	// A field is common if at least one in commonFieldRarity events has it as a scalar, from at least minSenders senders
	// (user ids or anonymous ids). The second condition keeps a key that identifies a person out of the schema.
	commonFieldRarity = 100
	minSenders        = 10
	// maxCommonValueBytes excludes fields with long values, such as URLs, whose columns would be large.
	maxCommonValueBytes = 64
	// maxLowCardinality is the largest number of distinct values in a sample for which a column is LowCardinality.
	maxLowCardinality = 2000
)

// maxCommonFields is the number of common fields to promote, by variable.
var maxCommonFields = map[string]int{"properties": 24, "context": 16}

// fieldStats describes the values of one field in a sample.
type fieldStats struct {
	expr.Field
	// members holds the statistics of the fields that are nested in this one, by key.
	members map[string]*fieldStats
	// scalarCount counts the strings, numbers and booleans, and scalarBytes is their total size.
	scalarCount int
	scalarBytes int
	numberCount int
	// senders and values are sets of hashes. They stop growing at minSenders, and above maxLowCardinality.
	senders map[uint64]bool
	values  map[uint64]bool
}

// isNumeric reports whether most of the field's scalars are numbers.
func (s *fieldStats) isNumeric() bool { return 2*s.numberCount > s.scalarCount }

// hasLowCardinality reports whether the field has few distinct values, each of which occurs many times.
func (s *fieldStats) hasLowCardinality() bool {
	return len(s.values) <= maxLowCardinality && 4*len(s.values) <= s.scalarCount
}

// sample holds the statistics of the fields of some events.
type sample struct {
	eventCount int
	// roots has an entry for each of expr.FieldVariables, and fields has every entry below those, by column name.
	roots  map[string]*fieldStats
	fields map[string]*fieldStats
	parser fastjson.Parser
}

func newSample() *sample {
	s := &sample{roots: map[string]*fieldStats{}, fields: map[string]*fieldStats{}}
	for _, variable := range expr.FieldVariables {
		s.roots[variable] = &fieldStats{Field: expr.Field{Variable: variable}}
	}
	return s
}

// readSample samples the events that were stored in the samplePeriod before now.
func readSample(ctx context.Context, db *clickhouse.DB, now time.Time) (*sample, error) {
	q := db.NewQuery()
	isRecentSQL := "stored_at > " + q.BindTime(now.Add(-samplePeriod))
	var eventCount uint64
	if err := q.ScanRow(ctx, "SELECT count() FROM events WHERE "+isRecentSQL, &eventCount); err != nil {
		return nil, fmt.Errorf("counting the events to sample: %w", err)
	}
	sql := fmt.Sprintf(`
		SELECT cityHash64(sender), properties, context FROM events
		PREWHERE %s AND intHash64(intDiv(_part_offset, %d) + cityHash64(_part)) %% %d = 0
		WHERE NOT bot AND length(properties) + length(context) <= %d`,
		isRecentSQL, sampleRunRows, max(eventCount/targetSampleRows, 1), maxSampledEventBytes)
	s := newSample()
	var senderHash uint64
	var properties, context string
	addEvent := func() error {
		s.addEvent(senderHash, properties, context)
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addEvent, &senderHash, &properties, &context); err != nil {
		return nil, fmt.Errorf("sampling events: %w", err)
	}
	return s, nil
}

// addEvent adds the fields of one event, whose properties and context are JSON.
func (s *sample) addEvent(senderHash uint64, properties, context string) {
	s.eventCount++
	// Invalid JSON has no fields.
	document, _ := s.parser.Parse(properties)
	s.addMembers(s.roots["properties"], document.GetObject(), senderHash)
	document, _ = s.parser.Parse(context)
	s.addMembers(s.roots["context"], document.GetObject(), senderHash)
}

// addMembers adds each member of object, which is a value of the field parent, and may be nil.
func (s *sample) addMembers(parent *fieldStats, object *fastjson.Object, senderHash uint64) {
	if len(parent.Path) == maxFieldDepth {
		return
	}
	object.Visit(func(key []byte, value *fastjson.Value) {
		stats := s.getOrAddMember(parent, key)
		if stats == nil {
			return
		}
		if len(stats.senders) < minSenders {
			stats.senders[senderHash] = true
		}
		switch value.Type() {
		case fastjson.TypeObject:
			s.addMembers(stats, value.GetObject(), senderHash)
		case fastjson.TypeArray, fastjson.TypeNull:
		default:
			stats.addScalar(value)
		}
	})
}

// getOrAddMember returns the statistics of the member key of parent, or nil if that field is not sampled.
func (s *sample) getOrAddMember(parent *fieldStats, key []byte) *fieldStats {
	if stats := parent.members[string(key)]; stats != nil {
		return stats
	}
	if len(key) > maxKeyBytes || len(s.fields) == maxSampledFields {
		return nil
	}
	stats := &fieldStats{
		Field:   expr.Field{Variable: parent.Variable, Path: append(slices.Clip(parent.Path), string(key))},
		senders: map[uint64]bool{},
		values:  map[uint64]bool{},
	}
	if parent.members == nil {
		parent.members = map[string]*fieldStats{}
	}
	parent.members[string(key)] = stats
	s.fields[stats.ColumnName()] = stats
	return stats
}

// addScalar counts value, which is a string, a number or a boolean.
func (s *fieldStats) addScalar(value *fastjson.Value) {
	encoded := value.MarshalTo(nil)
	s.scalarCount++
	s.scalarBytes += len(encoded)
	if value.Type() == fastjson.TypeNumber {
		s.numberCount++
	}
	if len(s.values) <= maxLowCardinality {
		s.values[xxh3.Hash(encoded)] = true
	}
}

// chooseFields returns the fields to promote: the most frequent of the common ones, followed by those of
// definitionFields that are in the sample. The result has no duplicates.
func (s *sample) chooseFields(definitionFields []expr.Field) []*fieldStats {
	byFrequency := slices.SortedFunc(maps.Values(s.fields), func(a, b *fieldStats) int {
		return cmp.Or(cmp.Compare(b.scalarCount, a.scalarCount), slices.Compare(a.Path, b.Path),
			cmp.Compare(a.Variable, b.Variable))
	})
	var chosen []*fieldStats
	countByVariable := map[string]int{}
	for _, stats := range byFrequency {
		isCommon := stats.scalarCount*commonFieldRarity >= s.eventCount && len(stats.senders) == minSenders
		isShort := stats.scalarBytes <= stats.scalarCount*maxCommonValueBytes
		if isCommon && isShort && countByVariable[stats.Variable] < maxCommonFields[stats.Variable] {
			countByVariable[stats.Variable]++
			chosen = append(chosen, stats)
		}
	}
	for _, field := range definitionFields {
		stats := s.fields[field.ColumnName()]
		if stats != nil && len(chosen) < maxColumns && !slices.Contains(chosen, stats) {
			chosen = append(chosen, stats)
		}
	}
	return chosen
}
