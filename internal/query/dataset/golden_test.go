package dataset

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// Users query the view by these names.
func TestView_Golden(t *testing.T) {
	assert.Equal(t, "view name", getViewName("new-checkout-2"), "dataset_new_checkout_2")

	stats := v1alpha1.DatasetStats{Indexes: []string{"orders", "spend"}, Tags: []v1alpha1.DatasetTag{{Name: "tier"}}}
	expected := []string{"date", "user_id", "bucket_id", "orders", "spend", "tier", "person"}
	assert.DeepEqual(t, "column names", ColumnNames(stats), expected)
}

// This value is stored in experiment_facts for each member of a segment.
func TestMemberValue_Golden(t *testing.T) {
	assert.Equal(t, "value", memberValue.Value, "member")
}
