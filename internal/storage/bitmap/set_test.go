package bitmap

import (
	"math/rand/v2"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func newSet(denseIDs ...uint64) Set {
	set := Set{}
	set.Add(denseIDs...)
	return set
}

// And, Or and AndNot on random sets agree with the same operations on maps of booleans, and modify neither operand.
func TestSet_OperationsMatchBooleanModel(t *testing.T) {
	// Three buckets with six possible members each, so that sets often overlap and buckets are often empty.
	var universe []uint64
	for i := range uint64(18) {
		universe = append(universe, i/6*bucketSize+i%6)
	}
	random := rand.New(rand.NewPCG(1, 1))
	generateSet := func() (Set, map[uint64]bool) {
		set := Set{}
		model := map[uint64]bool{}
		for range random.IntN(len(universe)) {
			denseID := universe[random.IntN(len(universe))]
			set.Add(denseID)
			model[denseID] = true
		}
		return set, model
	}
	for range 500 {
		a, modelA := generateSet()
		b, modelB := generateSet()
		checkResult := func(name string, actual Set, isMember func(inA, inB bool) bool) {
			var expectedCount int64
			expectedBuckets := map[uint32]bool{}
			for _, denseID := range universe {
				expected := isMember(modelA[denseID], modelB[denseID])
				if actual.Contains(denseID) != expected {
					t.Fatalf("%s of %v and %v: expected Contains(%d) to be %v", name, a, b, denseID, expected)
				}
				if expected {
					expectedCount++
					expectedBuckets[BucketIndex(denseID)] = true
				}
			}
			assert.Equal(t, "member count of "+name, actual.Count(), expectedCount)
			assert.Equal(t, "bucket count of "+name, len(actual), len(expectedBuckets))
		}
		checkResult("And", a.And(b), func(inA, inB bool) bool { return inA && inB })
		checkResult("Or", a.Or(b), func(inA, inB bool) bool { return inA || inB })
		checkResult("AndNot", a.AndNot(b), func(inA, inB bool) bool { return inA && !inB })
		checkResult("the first operand", a, func(inA, _ bool) bool { return inA })
		checkResult("the second operand", b, func(_, inB bool) bool { return inB })
		assert.Equal(t, "CountAnd", a.CountAnd(b), a.And(b).Count())
	}
}

// The size of each pair's intersection includes the members in every bucket (range of ids).
func TestCountPairwiseOverlaps_AcrossBuckets(t *testing.T) {
	sets := []Set{newSet(1, 2, bucketSize), newSet(2, 900, bucketSize), newSet(900)}
	assert.DeepEqual(t, "overlaps", CountPairwiseOverlaps(sets, sets), [][]int64{{2, 0}, {1}, {}})
}

func TestRemapper_ReplacementIsNotRemappedAgain(t *testing.T) {
	r := &remapper{replacements: make([]uint64, bucketSize)}
	r.initSets([]Set{newSet(1, 5)})
	r.remapBucket(0, []uint32{1, 2}, []uint64{bucketSize + 7, 3})
	r.remapBucket(1, []uint32{7}, []uint64{4})

	actual := r.sets[0].Or(r.additions[0])
	assert.Equal(t, "member count", actual.Count(), 2)
	assert.Equal(t, "expected members", actual.CountAnd(newSet(5, bucketSize+7)), 2)
}
