package catalog

import (
	"errors"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// smallEntryBytes is the size of an entry whose key is from 100 to 199, whose value the tests count as 100 bytes.
const smallEntryBytes = entryOverheadBytes + 100

// estimateTestSize returns the size in bytes that the tests assign to value: value rounded down to a multiple of 100.
func estimateTestSize(value int) int64 { return int64(value) / 100 * 100 }

// getKeys reads keys through c, with a loader that returns each key as its own value, and asserts that the values are
// correct. It returns the keys that were not cached and had to be loaded.
func getKeys(t *testing.T, c *cache, keys ...int) []int {
	t.Helper()
	var loadedKeys []int
	values, err := getOrLoadAll(c, keys, estimateTestSize, func(missingKeys []int) ([]int, error) {
		loadedKeys = missingKeys
		return missingKeys, nil
	})
	assert.NoError(t, err)
	assert.DeepEqual(t, "values", values, keys)
	return loadedKeys
}

func TestCache_LoadsOnlyMissingKeys(t *testing.T) {
	c := newCache(10 * smallEntryBytes)
	assert.DeepEqual(t, "first loads", getKeys(t, c, 101, 102), []int{101, 102})
	assert.DeepEqual(t, "second loads", getKeys(t, c, 103, 101, 104, 102), []int{103, 104})
	assert.DeepEqual(t, "third loads", getKeys(t, c, 104, 101), nil)
}

func TestCache_StaysWithinCapacity(t *testing.T) {
	c := newCache(3 * smallEntryBytes)
	for key := 100; key < 200; key++ {
		getKeys(t, c, key)
		assert.AtMost(t, "entry count", c.entries.Load().EstimatedSize(), 3)
	}
	assert.Equal(t, "final entry count", c.entries.Load().EstimatedSize(), 3)
}

func TestCache_OversizedValueEvictsNothing(t *testing.T) {
	c := newCache(3 * smallEntryBytes)
	getKeys(t, c, 101, 102, 103, 5000)
	assert.DeepEqual(t, "loads", getKeys(t, c, 5000, 101, 102, 103), []int{5000})
}

func TestCache_ZeroCapacityAlwaysLoads(t *testing.T) {
	c := newCache(0)
	getKeys(t, c, 101)
	assert.DeepEqual(t, "loads", getKeys(t, c, 101), []int{101})
}

func TestCache_DoesNotKeepErrors(t *testing.T) {
	c := newCache(10 * smallEntryBytes)
	_, err := getOrLoad(c, 101, estimateTestSize, func() (int, error) { return 0, errors.New("unavailable") })
	assert.Contains(t, err, "unavailable")
	assert.DeepEqual(t, "loads", getKeys(t, c, 101), []int{101})
}

func TestCache_ClearDiscardsALoadInFlight(t *testing.T) {
	c := newCache(10 * smallEntryBytes)
	getKeys(t, c, 101)
	_, err := getOrLoad(c, 102, estimateTestSize, func() (int, error) {
		c.clear()
		return 102, nil
	})
	assert.NoError(t, err)
	assert.DeepEqual(t, "loads", getKeys(t, c, 101, 102), []int{101, 102})
}
