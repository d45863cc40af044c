package digest

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Digests are stored as versions and Job names, and are sent as message ids. These values must never change.
func TestGolden_Digest(t *testing.T) {
	type tagged struct {
		Name string `json:"name"`
	}
	assert.Equal(t, "no values", HashJSON(), "74234e98afe7498fb5daf1f36ac2d78a")
	assert.Equal(t, "scalars", HashJSON("a<b", 1, 2.5, true, nil), "e9c39b91697040e088020b223778cc27")
	composite := HashJSON(map[string]int{"b": 2, "a": 1}, tagged{Name: "x"})
	assert.Equal(t, "map and struct", composite, "87d68393b7b8228d160d7033b7623859")
}
