package bitmap

import (
	"math/rand/v2"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// generateMixedSet returns a set with sparse, dense and contiguous ranges, which Roaring stores in different container
// types. Some ranges end where their bucket does.
func generateMixedSet(random *rand.Rand) Set {
	const rangeLength = 70_000
	starts := []uint32{0, 60_000, bucketSize - rangeLength}
	memberCounts := []int{1, 500, 30_000}
	set := Set{}
	for range 3 {
		bucket := random.Uint32N(3)
		start := starts[random.IntN(len(starts))]
		bitmap := set.getOrEmpty(bucket)
		for range memberCounts[random.IntN(len(memberCounts))] {
			bitmap.Add(start + random.Uint32N(rangeLength))
		}
		if random.IntN(3) == 0 {
			bitmap.AddRange(uint64(start+random.Uint32N(5000)), uint64(start+rangeLength))
		}
		bitmap.RunOptimize()
		set[bucket] = bitmap
	}
	return set
}

// Filter and CountMatching agree with Set's And, Or and AndNot on random formulas.
func TestFormula_MatchesSetOperations(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	sets := make([]Set, 8)
	for i := range sets {
		sets[i] = generateMixedSet(random)
	}
	pickSet := func() Set { return sets[random.IntN(len(sets))] }

	// generateFormula returns a random formula, and the members of universe that satisfy it.
	var generateFormula func(universe Set, depth int) (Formula, Set)
	generateFormula = func(universe Set, depth int) (Formula, Set) {
		if depth == 0 {
			a, b := pickSet(), pickSet()
			return InAny(a, nil, b), universe.And(a.Or(b))
		}
		left, leftMembers := generateFormula(universe, depth-1)
		right, rightMembers := generateFormula(universe, random.IntN(depth))
		switch random.IntN(3) {
		case 0:
			return left.And(right), leftMembers.And(rightMembers)
		case 1:
			return left.Or(right), leftMembers.Or(rightMembers)
		default:
			return left.Not(), universe.AndNot(leftMembers)
		}
	}
	for range 200 {
		universe := pickSet().Or(pickSet())
		formula, expected := generateFormula(universe, random.IntN(5))
		actual := universe.Filter(formula)
		assert.Equal(t, "bucket count", len(actual), len(expected))
		assert.Equal(t, "unexpected members", actual.AndNot(expected).Count(), 0)
		assert.Equal(t, "missing members", expected.AndNot(actual).Count(), 0)
		assert.Equal(t, "CountMatching", universe.CountMatching(formula), expected.Count())
	}
}
