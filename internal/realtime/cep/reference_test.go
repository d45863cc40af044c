package cep_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

func TestEngine_AgreesWithReferenceModel(t *testing.T) {
	t.Parallel()
	compareWithReferenceModel(t, 400)
}

// compareWithReferenceModel generates caseCount rules with 10 events each, from fixed seeds, and checks that the engine
// finds the matches of the reference model however the events are fed to it.
func compareWithReferenceModel(t *testing.T, caseCount int) {
	comparedCount := 0
	for seed := range uint64(caseCount) {
		random := rand.New(rand.NewPCG(seed, 0))
		reference := generateRule(random)
		rule := mustCompileRule(t, reference.String())
		events := generateEvents(random, 10)
		expected := reference.findMatches(events)
		comparedCount += len(expected)
		shuffled := slices.Clone(events)
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

		for mode, matches := range map[string][]cep.Match{
			"one shuffled batch": runAsOneBatch(rule, shuffled),
			"incremental":        runIncrementally(rule, events),
			"with restarts":      runWithRestarts(rule, events),
			"with a merge":       runWithMerge(t, random, rule, events),
		} {
			if actual := reference.formatEngineMatches(matches); !slices.Equal(actual, expected) {
				t.Errorf("%s: expected %q, got %q", mode, expected, actual)
			}
		}
		checkLateEvents(t, reference, rule, shuffled, expected)
		if t.Failed() {
			t.Fatalf("seed %d, rule:\n%s", seed, reference)
		}
	}
	assert.AtLeast(t, "compared matches", comparedCount, caseCount)
}

// runWithMerge distributes events randomly between two people, and merges them before the first search. It also asserts
// that the merge succeeds.
func runWithMerge(t *testing.T, random *rand.Rand, rule *cep.Rule, events []*cep.Event) []cep.Match {
	t.Helper()
	people := []string{"p", "q"}
	engine := new(cep.Engine).WithRules(rule)
	for _, e := range events {
		engine.Add(pickRandom(random, people...), e)
	}
	assert.Equal(t, "result of MergePeople", engine.MergePeople(people[0], people, time.UnixMilli(0)), true)
	return engine.Advance(nil, cep.EndOfTime)
}

// checkLateEvents adds the shuffled events one at a time and searches after each, so that many of them arrive late. The
// matches can then differ from expected. It checks that no match is emitted twice, that none is one that afterMatch
// skips, and, with NoSkip, that no expected match is missing.
func checkLateEvents(t *testing.T, reference referenceRule, rule *cep.Rule, shuffled []*cep.Event, expected []string) {
	t.Helper()
	engine := new(cep.Engine).WithRules(rule)
	var matches []cep.Match
	for _, e := range shuffled {
		engine.Add(testPerson, e)
		matches = engine.Advance(matches, time.Time{})
	}
	matches = engine.Advance(matches, cep.EndOfTime)
	slices.SortFunc(matches, cep.Match.Compare)
	actual := reference.formatEngineMatches(matches)

	for i := 1; i < len(matches); i++ {
		previous := matches[i-1]
		current := matches[i]
		isSkipped := reference.afterMatch == "SkipToNext" && current.First.Compare(previous.First) <= 0 ||
			reference.afterMatch == "SkipPastLastEvent" && current.First.Compare(previous.Last) <= 0
		if current.ID == previous.ID || isSkipped {
			t.Errorf("late events: duplicate or overlapping matches in %q", actual)
		}
	}
	if reference.afterMatch != "NoSkip" {
		return
	}
	for _, match := range expected {
		if !slices.Contains(actual, match) {
			t.Errorf("late events: expected %q among %q", match, actual)
		}
	}
}
