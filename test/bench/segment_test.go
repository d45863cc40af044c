//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// segmentTags have uniformly distributed, independent values. They are also independent of a person's dense id, the
// integer that stands for the person in a bitmap, so their bitmaps do not compress.
var segmentTags = []struct {
	name       string
	valueCount int
}{{"gender", 2}, {"tier", 3}, {"age", 6}, {"city", 20}}

// tagCombination selects one value of each item of segmentTags.
type tagCombination struct {
	// match is the combination as a segment expression.
	match string
	// rowFilters has an SQL condition on baseline_bitmaps for each tag.
	rowFilters []string
}

// newTagCombination returns the combination whose values are the mixed-radix digits of index.
func newTagCombination(index int) tagCombination {
	var comparisons, rowFilters []string
	for _, tag := range segmentTags {
		value := index % tag.valueCount
		index /= tag.valueCount
		comparisons = append(comparisons, fmt.Sprintf("tag('%s') == %d", tag.name, value))
		rowFilters = append(rowFilters, fmt.Sprintf("tag = '%s' AND value = '%d'", tag.name, value))
	}
	return tagCombination{match: strings.Join(comparisons, " && "), rowFilters: rowFilters}
}

// BenchmarkSegment counts the people who have one value of each of four tags, with a preview (the API's count of an
// expression's matches, without a build) and with bitmap SQL.
func BenchmarkSegment(b *testing.B) {
	// The api worker gets its default memory for each 50M people, so that these bitmaps fit in its cache.
	memoryPatch := fmt.Sprintf("api: {resources: {limits: {memory: %dMi}}}", max(2048, applyScale(2048)))
	f := newFixture(b, applyScale(50_000_000), memoryPatch)
	fmt.Printf("\ngenerated %d people in %v\n", f.personCount, measureDuration(f.insertTagBitmaps).Round(time.Second))
	api := f.NewAPIClient("footfall-analyst")
	// previewMembers skips the validation against the OpenAPI file, which would add to the measured time.
	previewMembers := func(match string) string {
		response := api.OpenStream(http.MethodPost, "/v1/preview", fmt.Sprintf(`{"match":%q}`, match))
		defer func() { _ = response.Body.Close() }()
		var preview wire.PreviewResponse
		if err := json.NewDecoder(response.Body).Decode(&preview); err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("previewing %s: status %s, error %v", match, response.Status, err)
		}
		return fmt.Sprint(preview.Members)
	}
	firstDuration := measureDuration(func() {
		assert.Equal(b, "count of everyone", previewMembers("true"), fmt.Sprint(f.personCount))
	})
	fmt.Printf("the first preview after new events, which finds everyone, took %v\n",
		firstDuration.Round(time.Millisecond))

	// In each run the baseline goes first. It picks a new combination, and its count is expected of the other variants.
	var combination tagCombination
	var expectedCount string
	unusedIndexes := rand.New(rand.NewPCG(1, 1)).Perm(2 * 3 * 6 * 20)
	baseline := variant{name: "bitmapAnd, on one bitmap per tag value", run: func() time.Duration {
		combination = newTagCombination(unusedIndexes[0])
		unusedIndexes = unusedIndexes[1:]
		var bitmaps []any
		for _, filter := range slices.Backward(combination.rowFilters) {
			bitmaps = append(bitmaps, "(SELECT bitmap FROM baseline_bitmaps WHERE "+filter+")")
		}
		query := fmt.Sprintf("SELECT bitmapAndCardinality(bitmapAnd(bitmapAnd(%s, %s), %s), %s)", bitmaps...)
		return measureDuration(func() { expectedCount = f.RunSQL(query) })
	}}
	aggregateBaseline := variant{name: "groupBitmapAnd, on the same", run: func() time.Duration {
		query := "SELECT groupBitmapAnd(bitmap) FROM baseline_bitmaps WHERE " + strings.Join(combination.rowFilters,
			" OR ")
		return measureDuration(func() { assert.Equal(b, query, f.RunSQL(query), expectedCount) })
	}}
	measurePreview := func() time.Duration {
		return measureDuration(
			func() { assert.Equal(b, combination.match, previewMembers(combination.match), expectedCount) })
	}

	// Load the bitmap of every value into the cache.
	for _, tag := range segmentTags {
		for value := range tag.valueCount {
			previewMembers(fmt.Sprintf("tag('%s') == %d", tag.name, value))
		}
	}
	title := fmt.Sprintf("A four-tag segment over %d people", f.personCount)
	compareVariants(title+", warm", 21, baseline, aggregateBaseline,
		variant{name: "preview, with the tags' bitmaps cached", run: measurePreview})
	coldPreview := variant{name: "preview, straight after a build", run: func() time.Duration {
		f.duplicateTagBuilds()
		previewMembers("true")
		return measurePreview()
	}}
	compareVariants(title+", cold", 5, baseline, coldPreview)
}

// insertTagBitmaps builds the tags and a segment for one real person, and then inserts the other people into the tables
// of those builds. It also creates baseline_bitmaps, with the same data. In the SQL, the column attempt is the id of a
// run of the build Job, number is a person's dense id, and bucket is the high bits of that id.
func (f *fixture) insertTagBitmaps() {
	f.SendBatch("web", `{"type":"track","userId":"first","event":"Seen"}`)
	f.Apply(formatSegment("all", "true"))
	f.WaitUntilReady("segment/all")
	// The only partial aggregate so far is the one that defines "everyone".
	f.RunSQL(fmt.Sprintf(`
		INSERT INTO partial_aggregates (attempt, measure, number, events)
		SELECT attempt, measure, numbers.number, 1
		FROM numbers(1, %d) AS numbers, (SELECT attempt, measure FROM partial_aggregates LIMIT 1) AS first`,
		f.personCount-1))
	var manifests []string
	for _, tag := range segmentTags {
		manifests = append(manifests, stack.FormatManifest("TagDefinition", tag.name, "trait: "+tag.name))
	}
	f.Apply(manifests...)
	f.WaitUntilReady("tags")

	// With one granule for each row, the baseline reads only the four bitmaps that it needs.
	f.RunSQL(`CREATE TABLE baseline_bitmaps (tag String, value String, bitmap AggregateFunction(groupBitmap, UInt32))
		ENGINE = MergeTree ORDER BY (tag, value) SETTINGS index_granularity = 1, min_bytes_for_wide_part = 0`)
	for i, tag := range segmentTags {
		rows := fmt.Sprintf("(SELECT number, intHash64(number + %d) %% %d AS choice FROM numbers(%d))",
			i<<40, tag.valueCount, f.personCount)
		f.RunSQL(fmt.Sprintf(`
			INSERT INTO baseline_bitmaps
			SELECT '%s', toString(choice), groupBitmapState(toUInt32(number)) FROM %s GROUP BY choice`, tag.name, rows))
		f.RunSQL(fmt.Sprintf(`
			INSERT INTO tag_bitmaps (attempt, tag, value, bucket, bitmap)
			SELECT (SELECT attempt FROM current_builds WHERE name = '%s'), '%[1]s', toString(choice), %s AS bucket,
				groupBitmapState(%s)
			FROM %s GROUP BY choice, bucket`, tag.name, bitmap.BucketSQL, bitmap.OffsetSQL, rows))
	}
	f.waitForMerges()
}

// duplicateTagBuilds copies the tags' current builds under a new run id (the column attempt), for which the api worker
// has cached nothing. It waits until the api worker's cached list of builds has expired.
func (f *fixture) duplicateTagBuilds() {
	runID := time.Now().UnixNano()
	f.RunSQL(fmt.Sprintf(`
		INSERT INTO tag_bitmaps (attempt, tag, value, bucket, bitmap)
		SELECT %d, tag, value, bucket, bitmap FROM tag_bitmaps
		WHERE (tag, attempt) IN (SELECT name, attempt FROM current_builds)`, runID))
	f.RunSQL(fmt.Sprintf(`
		INSERT INTO builds (kind, name, attempt, built_at, result)
		SELECT kind, name, %d, built_at, result FROM current_builds WHERE kind = 'tag'`, runID))
	time.Sleep(catalog.MaxStaleness)
	f.waitForMerges()
}
