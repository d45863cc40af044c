package dataexport

import (
	"testing"

	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/test/assert"
)

// The section names are the keys of the exported JSON object.
func TestSectionNames_Golden(t *testing.T) {
	var actual []string
	for _, section := range listSections(bitmap.Set{}) {
		actual = append(actual, section.name)
	}
	assert.DeepEqual(t, "names", actual, []string{
		"events", "refusals", "links", "uploads", "tagHistory", "segmentHistory", "datasets", "firings", "messages",
	})
}
