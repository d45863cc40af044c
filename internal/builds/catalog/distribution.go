package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// MinGroupSize is the k-anonymity threshold: a value is shown only if at least this many people have it.
const MinGroupSize = buildstore.MinGroupSize

const (
	// maxValueBins is how many of the most common values a distribution has.
	maxValueBins = 50
	// maxValueBytes is the length above which a value gets no bin.
	maxValueBytes = 512
	// maxDistinctNumbers is how many distinct numbers a tag may have and still get a bin for each, instead of ranges.
	maxDistinctNumbers = 24
	// maxRangeBins is how many ranges a distribution of numbers has.
	maxRangeBins = 10
)

const (
	// numericValueSQL is the column value as a number, or NULL.
	numericValueSQL = "toFloat64OrNull(value)"
	// valueItemsSQL is an array of the distinct items of the column value if it is a list, and otherwise of the value.
	valueItemsSQL = "if(startsWith(value, '['), arrayDistinct(JSONExtractArrayRaw(value)), [value])"
)

// Distribution is the histogram of a tag's build. Each bin has at least MinGroupSize people. A person may be in no bin
// or, if their value is a list, in several.
type Distribution struct {
	// HasRanges is true if Bins are ranges of numbers, in ascending order. Otherwise they are the most common values.
	HasRanges bool
	Bins      []Bin
	// People holds the dense ids (the integers that stand for people in bitmaps) of everyone who has a value.
	People bitmap.Set
}

// Bin is one value or one range of a Distribution.
type Bin struct {
	// Value is the JSON of a value, or of an item of a list.
	Value string
	// From and Below are the inclusive lower bound and the exclusive upper bound of a range, or empty for no bound.
	From, Below string
	People      bitmap.Set
}

// distributionKey is the cache key of the Distribution of a tag's build.
type distributionKey buildKey

// LoadDistributions returns the distribution of each of the builds in tags. It computes all those that are not cached
// with shared queries, so they must fit in memory together.
func (c *Catalog) LoadDistributions(ctx context.Context, tags ...buildstore.Result) ([]Distribution, error) {
	keys := make([]distributionKey, len(tags))
	tagsByKey := map[distributionKey]buildstore.Result{}
	for i, tag := range tags {
		keys[i] = distributionKey(newBuildKey(tag))
		tagsByKey[keys[i]] = tag
	}
	return getOrLoadAll(c.cache, keys, estimateDistributionSize, func(missing []distributionKey) ([]Distribution, error) {
		missingTags := make([]buildstore.Result, len(missing))
		for i, key := range missing {
			missingTags[i] = tagsByKey[key]
		}
		return c.computeDistributions(ctx, missingTags)
	})
}

// estimateDistributionSize returns about how many bytes of memory d takes.
func estimateDistributionSize(d Distribution) int64 {
	sizeBytes := d.People.SizeBytes()
	for _, bin := range d.Bins {
		sizeBytes += int64(len(bin.Value)) + bin.People.SizeBytes()
	}
	return sizeBytes
}

// computeDistributions queries ClickHouse for the histogram of each of the builds in tags.
func (c *Catalog) computeDistributions(ctx context.Context, tags []buildstore.Result) ([]Distribution, error) {
	boundsByTag, err := c.computeRangeBounds(ctx, tags)
	if err != nil {
		return nil, fmt.Errorf("computing the quantiles of %d tags: %w", len(tags), err)
	}
	distributionsByTag := map[string]*Distribution{}
	rangeTags, valueTags := partitionTags(tags, func(tag buildstore.Result) bool { return boundsByTag[tag.Name] != nil })
	if err := c.binByRange(ctx, rangeTags, boundsByTag, distributionsByTag); err != nil {
		return nil, fmt.Errorf("computing the ranges of %d tags: %w", len(rangeTags), err)
	}
	if err := c.binByValue(ctx, valueTags, distributionsByTag); err != nil {
		return nil, fmt.Errorf("computing the most common values of %d tags: %w", len(valueTags), err)
	}
	distributions := make([]Distribution, len(tags))
	for i, tag := range tags {
		distributions[i] = *distributionsByTag[tag.Name]
	}
	return distributions, nil
}

// computeRangeBounds returns, by tag name, the ascending bounds that divide a tag's numbers into ranges with about
// equally many people. It includes a tag only if at least half of its people have a number, and there are more than
// maxDistinctNumbers distinct ones.
func (c *Catalog) computeRangeBounds(ctx context.Context, tags []buildstore.Result) (map[string][]string, error) {
	// The quantile levels are the midpoints of the deciles: 0.05, 0.15 and so on.
	levels := make([]string, maxRangeBins)
	for i := range levels {
		levels[i] = fmt.Sprint((float64(i) + 0.5) / maxRangeBins)
	}
	q := c.db.NewQuery()
	// Float32 bounds the memory that exact quantiles take.
	sql := fmt.Sprintf(`
		WITH isNotNull(%[1]s) AS numeric, toFloat32(assumeNotNull(%[1]s)) AS amount
		SELECT tag, sumIf(people, numeric) AS numeric_people,
			CAST(quantilesExactWeightedIf(%[2]s)(amount, people, numeric) AS Array(Float64))
		FROM (%[3]s) GROUP BY tag HAVING uniqUpToIf(%[4]d)(value, numeric) > %[4]d AND 2 * numeric_people >= sum(people)`,
		numericValueSQL, strings.Join(levels, ", "), buildValueCountsSQL(q, tags...), maxDistinctNumbers)

	boundsByTag := map[string][]string{}
	var tagName string
	var peopleCount uint64
	var decileMidpoints []float64
	addBounds := func() error {
		boundsByTag[tagName] = chooseBounds(decileMidpoints, peopleCount)
		return nil
	}
	err := q.ForEachRow(ctx, sql, addBounds, &tagName, &peopleCount, &decileMidpoints)
	return boundsByTag, err
}

// chooseBounds returns a round number between each pair of adjacent decileMidpoints that differ. If peopleCount is
// small, it puts several deciles in each range, so that each is likely to have MinGroupSize people.
func chooseBounds(decileMidpoints []float64, peopleCount uint64) []string {
	decilesPerRange := min(maxRangeBins/2, 1+int(2*MinGroupSize*maxRangeBins/(peopleCount+1)))
	var bounds []string
	for i := decilesPerRange; i+decilesPerRange/2 < maxRangeBins; i += decilesPerRange {
		low, high := decileMidpoints[i-1], decileMidpoints[i]
		if low < high && !math.IsInf(high-low, 0) {
			bounds = append(bounds, findRoundNumber(low, high))
		}
	}
	return bounds
}

// findRoundNumber returns the number in (low, high] that has the fewest significant digits and, among those, is nearest
// the midpoint. Such a bound is easy to read, and does not reveal anybody's value.
func findRoundNumber(low, high float64) string {
	midpoint := decimal.NewFromFloat((low + high) / 2)
	// Start by rounding to a power of ten above both numbers, and keep one more digit in each iteration.
	for decimalPlaces := -1 - int32(math.Log10(max(-low, high))); ; decimalPlaces++ {
		rounded := midpoint.Round(decimalPlaces)
		if value := rounded.InexactFloat64(); low < value && value <= high {
			return rounded.String()
		}
	}
}

// binByRange adds to distributionsByTag a Distribution for each tag in tags. Its bins are the ranges between the tag's
// bounds in boundsByTag, with their people.
func (c *Catalog) binByRange(
	ctx context.Context,
	tags []buildstore.Result,
	boundsByTag map[string][]string,
	distributionsByTag map[string]*Distribution,
) error {
	if len(tags) == 0 {
		return nil
	}
	q := c.db.NewQuery()
	var tagPlaceholders []string
	// boundsByIndex[i] has bound i of each tag. It is NaN, which no value reaches, for a tag that has fewer bounds.
	var boundsByIndex [maxRangeBins - 1][]string
	for _, tag := range tags {
		bounds := boundsByTag[tag.Name]
		bins := make([]Bin, len(bounds)+1)
		for i := range boundsByIndex {
			bound := "nan"
			if i < len(bounds) {
				bound = bounds[i]
				bins[i].Below = bound
				bins[i+1].From = bound
			}
			boundsByIndex[i] = append(boundsByIndex[i], bound)
		}
		distributionsByTag[tag.Name] = &Distribution{HasRanges: true, Bins: bins}
		tagPlaceholders = append(tagPlaceholders, q.Bind(tag.Name))
	}
	// The index of a value's bin is the number of bounds that the value reaches.
	var comparisons []string
	for _, bounds := range boundsByIndex {
		comparisons = append(comparisons, fmt.Sprintf(
			"(%s >= CAST(splitByChar(',', %s) AS Array(Float64))[indexOf([%s], tag)])",
			numericValueSQL, q.Bind(strings.Join(bounds, ",")), strings.Join(tagPlaceholders, ", ")))
	}
	binLabelsSQL := fmt.Sprintf("[ifNull(toString(%s), 'other')]", strings.Join(comparisons, " + "))
	return fillBins(ctx, q, tags, distributionsByTag, binLabelsSQL)
}

// binByValue adds to distributionsByTag a Distribution for each tag in tags. Its bins are the tag's most common values,
// with their people.
func (c *Catalog) binByValue(
	ctx context.Context, tags []buildstore.Result, distributionsByTag map[string]*Distribution,
) error {
	if len(tags) == 0 {
		return nil
	}
	for _, tag := range tags {
		distributionsByTag[tag.Name] = &Distribution{}
	}
	q := c.db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT tag, arrayJoin(%s) AS item FROM (%s) GROUP BY tag, item HAVING sum(people) >= %d AND length(item) <= %d
		ORDER BY sum(people) DESC, item LIMIT %d BY tag`,
		valueItemsSQL, buildValueCountsSQL(q, tags...), MinGroupSize, maxValueBytes, maxValueBins)
	var tagName, item string
	addBin := func() error {
		distribution := distributionsByTag[tagName]
		distribution.Bins = append(distribution.Bins, Bin{Value: item})
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addBin, &tagName, &item); err != nil {
		return err
	}
	return fillBins(ctx, c.db.NewQuery(), tags, distributionsByTag, valueItemsSQL)
}

// fillBins sets the field People of each tag's entry in distributionsByTag, and of each of its bins. It then deletes
// the bins that have fewer than MinGroupSize people. binLabelsSQL is an expression for the array of the labels of the
// bins that the column value belongs to. The label of a range is its index, and the label of any other bin is its
// Value.
func fillBins(
	ctx context.Context,
	q *clickhouse.Query,
	tags []buildstore.Result,
	distributionsByTag map[string]*Distribution,
	binLabelsSQL string,
) error {
	var labels []string
	for _, tag := range tags {
		// Every value also has the empty label, which collects Distribution.People.
		labels = append(labels, tag.Name+"/")
		for i, bin := range distributionsByTag[tag.Name].Bins {
			labels = append(labels, tag.Name+"/"+cmp.Or(bin.Value, strconv.Itoa(i)))
		}
	}
	labelTable, err := clickhouse.AddExternalList(q, "requested_label String", labels)
	if err != nil {
		return err
	}
	labelSQL := "concat(tag, '/', arrayJoin(arrayPushBack(" + binLabelsSQL + ", '')))"
	withBitmaps, withoutBitmaps := partitionTags(tags, hasBitmaps)
	sets, err := bitmap.ReadByLabel(ctx, q, labels, fmt.Sprintf(`
		SELECT label, bucket, people AS bitmap FROM (
			SELECT %[1]s AS label, bucket, groupBitmapMergeState(bitmap) AS people FROM tag_bitmaps
			WHERE %[3]s AND label IN %[2]s GROUP BY label, bucket
			UNION ALL
			SELECT %[1]s AS label, %[5]s AS bucket, groupBitmapState(%[6]s) FROM tag_values
			WHERE %[4]s AND label IN %[2]s GROUP BY label, bucket)`,
		labelSQL, labelTable, buildTagFilter(q, withBitmaps...), buildTagFilter(q, withoutBitmaps...),
		bitmap.BucketSQL, bitmap.OffsetSQL))
	if err != nil {
		return err
	}
	for _, tag := range tags {
		distribution := distributionsByTag[tag.Name]
		// sets is in the order of labels: for each tag, all its people, and then those of each bin.
		distribution.People = sets[0]
		for i := range distribution.Bins {
			distribution.Bins[i].People = sets[1+i]
		}
		sets = sets[1+len(distribution.Bins):]
		distribution.Bins = slices.DeleteFunc(distribution.Bins, func(bin Bin) bool {
			return bin.People.Count() < MinGroupSize
		})
	}
	return nil
}
