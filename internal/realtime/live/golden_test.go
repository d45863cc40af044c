package live

import (
	"testing"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/test/assert"
)

var goldenSegment = buildstore.Ref{Kind: expr.InputSegment, Name: "vip"}

// Receivers deduplicate messages by id, and an upgraded worker may detect the same change again.
func TestGolden_TriggerMessageID(t *testing.T) {
	for _, test := range []struct {
		storedValue    string
		isMember       bool
		expectedValue  string
		expectedChange plan.MembershipChange
		expectedID     string
	}{
		{"", true, "true", "entered", "ea7831a1ce39538d7bb1d9f01a2f3562"},
		{"true", false, "", "exited", "5441b18504ffd8ebe943a18479df3829"},
	} {
		build := loadedBuild{Result: buildstore.Result{RunID: 7}}
		definition := &plan.Definition{}
		definition.Ref = goldenSegment
		key := rowKey{ref: goldenSegment, id: "user:42"}
		d := differ{
			definition: &liveDefinition{Definition: definition, currentBuild: build, processedBuild: build},
			person:     &profile.EvalSubject{Person: profile.Person{CanonicalID: "user:42", IDs: []string{"user:42"}}},
			storedRows: map[rowKey]valueRow{
				key: {rowKey: key, runID: 7, timestampMicros: 1700000000123456, value: test.storedValue},
			},
		}
		rows := d.diffSegment(test.isMember)
		if len(rows) != 1 {
			t.Fatalf("expected 1 row, got %d", len(rows))
		}
		assert.Equal(t, "value", rows[0].value, test.expectedValue)
		assert.Equal(t, "change", rows[0].change, test.expectedChange)
		assert.Equal(t, "id", rows[0].firingID, test.expectedID)
	}
}

// Frequency caps count stored firings by this string, so it must not change. A firing is one entry or exit that a
// trigger reacts to.
func TestGolden_TriggerCause(t *testing.T) {
	cause := formatCause(goldenSegment, plan.Trigger{On: plan.Entered, Destination: "crm"})
	assert.Equal(t, "cause", cause, "segment/vip/entered/crm")
}
