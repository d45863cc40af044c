package dataexport

import (
	"testing"

	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/test/assert"
)

func TestListSections_MatchesInventory(t *testing.T) {
	expected := map[string]bool{}
	for _, table := range inventory.Tables() {
		if table.ExportSection != "" {
			expected[table.ExportSection] = true
		}
	}
	actual := map[string]bool{}
	for _, section := range listSections(bitmap.Set{}) {
		actual[section.name] = true
	}
	assert.DeepEqual(t, "section names", actual, expected)
}
