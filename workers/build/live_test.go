//go:build slow

package build

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/test/assert"
)

// TestLive_EqualsReferenceAndBuild compares live tags and segments with the in-memory evaluation in reference_test.go,
// and with a build. randomized_slow_test.go has the longer form of this test. A live tag or segment is one that is
// updated between builds.
func TestLive_EqualsReferenceAndBuild(t *testing.T) {
	functions := []v1alpha1.Function{v1alpha1.Count, v1alpha1.DaysSinceLast, v1alpha1.Sum, v1alpha1.Last}
	messageCount := checkLiveRounds(newLiveFixture(t), functions, 4, []liveRound{
		{delay: time.Hour, eventCount: 25},
		{delay: 9 * time.Hour, eventCount: 25, compareWithBuild: true},
	})
	assert.Greater(t, "message count", messageCount, 0)
}

// liveRound is one iteration of checkLiveRounds.
type liveRound struct {
	// delay is how far the clock advances before the round.
	delay time.Duration
	// eventCount is the number of new events. Unless it is 0, there are new links too.
	eventCount int
	// buildFirst runs a build and restarts the live.Maintainer, before the maintainer has seen the round's changes.
	buildFirst bool
	// compareWithBuild runs a build after the round, and compares it with the live values.
	compareWithBuild bool
}

// checkLiveRounds builds one random tag for each element of functions, and segmentCount random segments. Most of them
// are live. It runs an initial round of 150 events and then the given rounds. After each round, it compares the live
// values and the triggers' messages with the reference implementation. It returns the number of messages.
func checkLiveRounds(f *liveFixture, functions []v1alpha1.Function, segmentCount int, rounds []liveRound) int {
	g := newGenerator(f.fixture)
	var previousMembers map[string][]string
	messageCount := 0
	for i, round := range slices.Insert(rounds, 0, liveRound{eventCount: 150, buildFirst: true}) {
		f.advanceClock(round.delay)
		g.random = newRandom(i + 1)
		earlierLinkCount := len(g.links)
		if round.eventCount > 0 {
			g.storeRandomEvents(round.eventCount)
			g.storeRandomLinks(4)
		}
		g.generateLiveDefinitions(functions, segmentCount)
		if i == 0 {
			f.publishConfig()
		}
		if round.buildFirst {
			f.buildAll()
			f.restartMaintainer()
		}
		f.advanceMaintainer()

		description := fmt.Sprint("round ", i)
		members, values := f.readProfiles()
		var expectedMessages []string
		for _, name := range g.listLiveSegments() {
			f.assertEqual(description+": members of "+name, members[name], g.expectedMembers[name])
			f.assertEqual(description+": export of "+name, f.exportMembers(name), g.expectedMembers[name])
			// The first build sends nothing.
			if i > 0 {
				messages := g.computeExpectedMessages(name, previousMembers[name], g.links[earlierLinkCount:])
				expectedMessages = append(expectedMessages, messages...)
			}
		}
		for _, name := range g.listLiveTags() {
			f.assertEqual(description+": values of "+name, values[name], g.expectedValues[name])
		}
		slices.Sort(expectedMessages)
		f.assertEqual(description+": messages", f.readNewMessages(), expectedMessages)
		if round.compareWithBuild {
			f.buildAll()
			g.compareWithBuild(members, values)
		}
		if f.Failed() {
			f.FailNow()
		}
		previousMembers = g.expectedMembers
		messageCount += len(expectedMessages)
	}
	return messageCount
}

// generateLiveDefinitions replaces g's definitions with random ones, which are the same at each call. It sets refresh
// to Live on most of those that support it, and gives each live segment triggers.
func (g *generator) generateLiveDefinitions(functions []v1alpha1.Function, segmentCount int) {
	g.resetDefinitions()
	for _, function := range functions {
		g.addAggregateTag(string(function), function)
	}
	g.addTopItemsTag("top-items")
	g.addGroupsTag("groups")
	for i := range segmentCount {
		g.addSegment(fmt.Sprint("segment-", i))
	}
	for i := range g.config.Tags {
		if spec := &g.config.Tags[i].Spec; spec.AsOf == "" && spec.Aggregate != nil && g.random.IntN(5) > 0 {
			spec.Refresh = v1alpha1.Live
		}
	}
	for i := range g.config.Segments {
		if spec := &g.config.Segments[i].Spec; spec.AsOf == "" && i > 0 {
			spec.Refresh = v1alpha1.Live
			spec.OnEnter = crmTriggers
			spec.OnExit = crmTriggers
		}
	}
}

func (g *generator) listLiveSegments() []string {
	var names []string
	for _, segment := range g.config.Segments {
		if segment.Spec.Refresh == v1alpha1.Live {
			names = append(names, segment.Name)
		}
	}
	return names
}

func (g *generator) listLiveTags() []string {
	var names []string
	for _, tag := range g.config.Tags {
		if tag.Spec.Refresh == v1alpha1.Live {
			names = append(names, tag.Name)
		}
	}
	return names
}

// compareWithBuild checks that the current build equals liveMembers and liveValues, the results of readProfiles.
func (g *generator) compareWithBuild(liveMembers map[string][]string, liveValues map[string]map[string]string) {
	for _, name := range g.listLiveSegments() {
		g.assertEqual("live and built members of "+name, liveMembers[name], g.readMembers(name))
	}
	for _, name := range g.listLiveTags() {
		g.assertEqual("live and built values of "+name, liveValues[name], g.readValues(name))
	}
}

// computeExpectedMessages returns, in the format of readNewMessages, the changes from previousMembers to the segment's
// expected members. A merge is no change, and a person who is split by a link in newLinks gets no message.
func (g *generator) computeExpectedMessages(
	segmentName string, previousMembers []string, newLinks []identity.Link,
) []string {
	getCanonicalID := newCanonicalIDLookup(g.links)
	changesByPerson := map[string]string{}
	for _, id := range previousMembers {
		changesByPerson[getCanonicalID(id)] = "exited"
	}
	for _, person := range g.expectedMembers[segmentName] {
		if changesByPerson[person] == "" {
			changesByPerson[person] = "entered"
		} else {
			delete(changesByPerson, person)
		}
	}
	for _, link := range newLinks {
		if link.Kind == identity.LinkSplit {
			delete(changesByPerson, getCanonicalID(link.Sender))
			delete(changesByPerson, getCanonicalID(link.Other))
		}
	}
	var messages []string
	for person, change := range changesByPerson {
		messages = append(messages, change+" "+segmentName+" "+person)
	}
	return messages
}
