package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/test/assert"
)

// The person in these tests has logged in, and so has two ids. The first is the canonical one.
const (
	userID      = "user:1"
	anonymousID = "anonymous:a"
)

// testEpoch is the epoch (a series of builds with no edit between them) of the test builds and rows.
const testEpoch = 1

// testDenseIDs maps each id to the integer that stands for it in member bitmaps.
var testDenseIDs = map[string]uint64{userID: 1, anonymousID: 2}

// newTestBuild returns a build whose members are memberIDs, and whose BuiltAt is runID*100 microseconds.
func newTestBuild(runID uint64, memberIDs ...string) loadedBuild {
	build := loadedBuild{Result: buildstore.Result{RunID: runID, BuiltAt: time.UnixMicro(int64(runID) * 100)}}
	build.LiveState.Epoch = testEpoch
	members := roaring.New()
	for _, id := range memberIDs {
		members.Add(uint32(testDenseIDs[id]))
	}
	build.members = bitmap.Set{0: members}
	return build
}

// newStoredRow returns a row of userID that was written at timestampMicros, while the build of run 1 was current.
func newStoredRow(value string, timestampMicros int64) valueRow {
	return valueRow{
		rowKey:          rowKey{id: userID},
		epoch:           testEpoch,
		runID:           1,
		timestampMicros: timestampMicros,
		value:           value,
	}
}

// newTestDiffer returns a differ for the test person and a tag or segment with the given builds and stored rows. Its
// new rows have the timestamp 1000, which is after every test build.
func newTestDiffer(kind expr.InputKind, processed, current loadedBuild, stored ...valueRow) differ {
	definition := &plan.Definition{}
	definition.Ref = buildstore.Ref{Kind: kind, Name: "vip"}
	person := profile.Person{CanonicalID: userID, IDs: []string{userID, anonymousID}, DenseIDs: testDenseIDs}
	d := differ{
		definition:      &liveDefinition{Definition: definition, processedBuild: processed, currentBuild: current},
		person:          &profile.EvalSubject{Person: person},
		storedRows:      map[rowKey]valueRow{},
		timestampMicros: 1000,
	}
	for _, row := range stored {
		row.ref = definition.Ref
		d.storedRows[row.rowKey] = row
	}
	return d
}

// formatRows returns each row as "id=value memberDelta", followed by its membership change if it has one.
func formatRows(rows []valueRow) []string {
	var formatted []string
	for _, row := range rows {
		line := fmt.Sprintf("%s=%s %+d", row.id, row.value, row.memberDelta)
		if row.change != "" {
			line += " " + string(row.change)
		}
		formatted = append(formatted, line)
	}
	return formatted
}

// diffSegment returns the expected rows for each combination of builds, stored rows and new membership.
func TestDiffer_Segment(t *testing.T) {
	empty := newTestBuild(1)
	withUser := newTestBuild(1, userID)
	withAnonymous := newTestBuild(1, anonymousID)
	otherEpochRow := newStoredRow("true", 150)
	otherEpochRow.epoch = testEpoch + 1

	for _, test := range []struct {
		name               string
		processed, current loadedBuild
		stored             []valueRow
		isMember           bool
		expected           []string
	}{
		{name: "still no member", processed: empty, current: empty},
		{name: "still a member", processed: withUser, current: withUser, isMember: true},
		{
			name: "entry", processed: empty, current: empty, isMember: true,
			expected: []string{"user:1=true +1 entered"},
		},
		{
			name: "exit", processed: withUser, current: withUser,
			expected: []string{"user:1= -1 exited"},
		},
		{
			name: "entry that a row already records", processed: empty, current: empty, isMember: true,
			stored: []valueRow{newStoredRow("true", 150)},
		},
		{
			name: "exit after a live entry", processed: empty, current: empty,
			stored:   []valueRow{newStoredRow("true", 150)},
			expected: []string{"user:1= +0 exited"},
		},
		{
			name: "row older than the build is ignored", processed: empty, current: empty,
			stored: []valueRow{newStoredRow("true", 50)},
		},
		{
			name: "row of another epoch is ignored", processed: empty, current: empty,
			stored: []valueRow{otherEpochRow},
		},
		{
			name: "login of a member is no entry", processed: withAnonymous, current: withAnonymous, isMember: true,
			expected: []string{"anonymous:a= -1", "user:1=true +1"},
		},
		{
			name: "login that ends a membership is an exit", processed: withAnonymous, current: withAnonymous,
			expected: []string{"anonymous:a= -1", "user:1= +0 exited"},
		},
		{
			name: "entry that a new build reveals", processed: empty, current: newTestBuild(2, userID), isMember: true,
			expected: []string{"user:1=true +0 entered"},
		},
		{
			name: "new build repeats a live entry", processed: empty, current: newTestBuild(2, userID), isMember: true,
			stored: []valueRow{newStoredRow("true", 150)},
		},
		{
			name: "row written during a build", processed: empty, current: newTestBuild(2), isMember: true,
			stored:   []valueRow{newStoredRow("true", 250)},
			expected: []string{"user:1=true +1"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := newTestDiffer(expr.InputSegment, test.processed, test.current, test.stored...)
			assert.DeepEqual(t, "rows", formatRows(d.diffSegment(test.isMember)), test.expected)
		})
	}
}

func TestDiffer_FiringIDIdentifiesTheChange(t *testing.T) {
	build := newTestBuild(1)
	getEntryID := func(timestampMicros int64, stored ...valueRow) string {
		d := newTestDiffer(expr.InputSegment, build, build, stored...)
		d.timestampMicros = timestampMicros
		return d.diffSegment(true)[0].firingID
	}
	firstEntryID := getEntryID(1000)
	assert.Equal(t, "id when the same entry is detected later", getEntryID(2000), firstEntryID)
	if getEntryID(2000, newStoredRow("", 1500)) == firstEntryID {
		t.Errorf("an entry after an exit has the id of the first entry, %s", firstEntryID)
	}
}

// diffTag returns a row unless a row since the build already has the value.
func TestDiffer_Tag(t *testing.T) {
	build := newTestBuild(1)
	for _, test := range []struct {
		name     string
		stored   valueRow
		value    string
		expected []string
	}{
		{"first value after a build", valueRow{}, "5", []string{"user:1=5 +0"}},
		{"unchanged value", newStoredRow("5", 150), "5", nil},
		{"changed value", newStoredRow("5", 150), "6", []string{"user:1=6 +0"}},
		{"removed value", newStoredRow("5", 150), "", []string{"user:1= +0"}},
		{"row older than the build", newStoredRow("5", 50), "5", []string{"user:1=5 +0"}},
		{"true is not a membership", valueRow{}, "true", []string{"user:1=true +0"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := newTestDiffer(expr.InputTag, build, build, test.stored)
			assert.DeepEqual(t, "rows", formatRows(d.diffTag(test.value)), test.expected)
		})
	}
}
