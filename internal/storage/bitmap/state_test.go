package bitmap

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"footfall.dev/footfall/test/assert"
)

// A dense or sparse bitmap is unchanged by EncodeState and DecodeState, and a truncated state is rejected.
func TestState_RoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, memberCount := range []uint64{0, 1, 31, 32, 33, 4097, 70_000} {
		// A dense bitmap, and a sparse one.
		for _, valueRange := range []uint32{uint32(memberCount), bucketSize} {
			expected := roaring.New()
			for expected.GetCardinality() < memberCount {
				expected.Add(random.Uint32N(valueRange + valueRange/8))
			}
			expected.RunOptimize()
			state, err := EncodeState(expected)
			assert.NoError(t, err)
			actual, err := DecodeState(state)
			assert.NoError(t, err)
			if !actual.Equals(expected) {
				t.Errorf("a bitmap of %d members changed in the round trip", memberCount)
			}
			if _, err := DecodeState(state[:len(state)-1]); !errors.Is(err, errInvalidState) {
				t.Errorf("truncated state of %d members: expected errInvalidState, got %v", memberCount, err)
			}
		}
	}
}
