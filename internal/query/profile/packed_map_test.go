package profile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// After random writes, a PackedMap must have the entries of a Go map, in at most a quarter of the size of the values.
func TestPackedMap_MatchesGoMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Keys can be empty, be prefixes of each other and contain NUL. Values can be empty.
	generateKey := func() string { return fmt.Sprint(random.IntN(3000))[1:] + strings.Repeat("\x00", random.IntN(3)) }
	generateValue := func() string { return strings.Repeat(fmt.Sprint(random.Int()), random.IntN(1+random.IntN(40))) }

	for _, initialCount := range []int{0, 1000} {
		t.Run(fmt.Sprint(initialCount, " initial entries"), func(t *testing.T) {
			expected := map[string]string{}
			for range initialCount {
				expected[generateKey()] = generateValue()
			}
			var builder PackedMapBuilder
			for _, key := range slices.Sorted(maps.Keys(expected)) {
				middle := len(expected[key]) / 2
				builder.Add(key, expected[key][:middle])
				builder.Add(key, expected[key][middle:])
			}
			actual := builder.Build()

			for range 2000 {
				key := generateKey()
				expected[key] = generateValue()
				actual.Set(key, expected[key])
				assert.Equal(t, "value just set for "+strconv.Quote(key), actual.Get(key), expected[key])
			}
			var uncompressedBytes int64
			for key, value := range expected {
				uncompressedBytes += int64(len(value))
				assert.Equal(t, "final value of "+strconv.Quote(key), actual.Get(key), value)
				assert.Equal(t, "value of an absent key", actual.Get(key+"x"), "")
			}
			assert.Greater(t, "size in bytes", actual.Bytes(), 0)
			assert.AtMost(t, "size in bytes", actual.Bytes(), uncompressedBytes/4)
		})
	}
}
