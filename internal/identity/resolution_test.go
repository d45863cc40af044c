package identity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

var startTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// parseLinks parses lines of the form "KIND SENDER OTHER" as links that were received one second apart. "a:" is short
// for "anonymous:". The only id type that is not unique is "mini".
func parseLinks(lines ...string) []Link {
	var links []Link
	for i, line := range lines {
		fields := strings.Fields(strings.ReplaceAll(line, "a:", "anonymous:"))
		link := Link{
			Kind:       LinkKind(fields[0]),
			Sender:     fields[1],
			Other:      fields[2],
			ReceivedAt: startTime.Add(time.Duration(i) * time.Second),
		}
		if link.Kind == LinkTrusted {
			link.ShareableTypes = "mini"
		}
		links = append(links, link)
	}
	return links
}

// formatResolution returns, sorted and separated by spaces, "!REASON" for each rejected link and
// "CANONICAL_ID+ID+ID" for each person.
func formatResolution(resolution Resolution) string {
	var items []string
	for id, person := range resolution.People {
		if id != person.CanonicalID {
			continue
		}
		otherIDs := slices.Sorted(slices.Values(person.IDs))
		otherIDs = slices.DeleteFunc(otherIDs, func(other string) bool { return other == id })
		items = append(items, strings.Join(append([]string{id}, otherIDs...), "+"))
	}
	for _, reason := range resolution.Conflicts {
		items = append(items, "!"+reason)
	}
	slices.Sort(items)
	return strings.ReplaceAll(strings.Join(items, " "), "anonymous:", "a:")
}

// Each case checks which links merge people, which are rejected and why, and which id becomes canonical. See parseLinks
// and formatResolution for the notation.
func TestResolveLinks_Rules(t *testing.T) {
	tests := []struct{ name, links, expected string }{
		{"two devices", "public user:1 a:x, public user:1 a:y", "user:1+a:x+a:y"},
		{"two subdomains", "public a:x a:y, public user:1 a:x", "user:1+a:x+a:y"},
		{"shared device", "public user:1 a:x, public user:2 a:x", "!unique_id user:1+a:x user:2"},
		{"shared device, trusted", "trusted user:2 a:x, trusted user:3 a:x", "!unique_id user:2+a:x user:3"},
		{"shared phone", "trusted user:1 phone:7, trusted user:2 phone:7", "!unique_id user:1+phone:7 user:2"},
		{"second unique id", "trusted user:1 phone:7, trusted user:1 phone:8", "!unique_id phone:8 user:1+phone:7"},
		{"second shareable id", "trusted user:1 mini:m, trusted user:1 mini:n", "user:1+mini:m+mini:n"},
		{"second shareable id, public", "public mini:m a:x, public mini:n a:x", "!unique_id mini:m+a:x mini:n"},
		{"user id ranks highest", "public mini:m a:x, public user:1 a:x", "user:1+a:x+mini:m"},
		{
			"public link between known people", "trusted a:x phone:7, trusted user:1 mini:m, public user:1 a:x",
			"!known_people phone:7+a:x user:1+mini:m",
		},
		{"alias", "public user:1 a:x, alias user:2 user:1", "user:2+a:x+user:1"},
		{
			"split moves a device to its second user", "public user:1 a:x, public user:2 a:x, split a:x user:1",
			"!split user:1 user:2+a:x",
		},
		{
			"split rejects later links", "public user:1 a:x, split a:x user:1, trusted user:1 a:x",
			"!split !split a:x user:1",
		},
		{"split after alias", "alias user:2 user:1, split user:1 user:2", "!split user:1 user:2"},
		{"alias after split", "split user:1 user:2, alias user:2 user:1", "user:2+user:1"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			links := parseLinks(strings.Split(test.links, ", ")...)
			slices.Reverse(links)
			assert.Equal(t, "resolution", formatResolution(ResolveLinks(links)), test.expected)
		})
	}
}

func TestResolveLinks_LimitsIDsPerPerson(t *testing.T) {
	var lines []string
	for i := range 3 * maxIDsPerPerson {
		lines = append(lines, fmt.Sprint("public user:test a:", i))
	}
	resolution := ResolveLinks(parseLinks(lines...))
	assert.Equal(t, "id count", len(resolution.People["user:test"].IDs), maxIDsPerPerson)
	assert.Equal(t, "rejected link count", len(resolution.Conflicts), 2*maxIDsPerPerson+1)
}

func TestResolveLinks_WithoutConflictsFindsConnectedComponentsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 5))
	for range 300 {
		lines := generateCompatibleLinks(random)
		resolution := ResolveLinks(parseLinks(lines...))

		isConnected := computeTransitiveClosure(parseLinks(lines...))
		for a, personA := range resolution.People {
			for b, personB := range resolution.People {
				if expected := isConnected[[2]string{a, b}]; (personA == personB) != expected {
					t.Fatalf("%s and %s are one person: expected %t, for the links %q", a, b, expected, lines)
				}
			}
		}

		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		shuffled := ResolveLinks(parseLinks(lines...))
		assert.Equal(t, fmt.Sprintf("resolution of %q", lines), formatResolution(shuffled), formatResolution(resolution))
	}
}

// generateCompatibleLinks returns lines for parseLinks, with random links among the ids of each of six people. None of
// the links can be rejected.
func generateCompatibleLinks(random *rand.Rand) []string {
	var lines []string
	for person := range 6 {
		kind := "trusted"
		idPrefixes := []string{"user:", "phone:", "mini:m", "mini:n", "a:x", "a:y", "a:z"}
		if person%2 == 0 {
			kind = "public"
			idPrefixes = []string{"user:", "mini:n", "a:x", "a:y", "a:z"}
		}
		for range random.IntN(8) {
			order := random.Perm(len(idPrefixes))
			sender, other := idPrefixes[order[0]], idPrefixes[order[1]]
			lines = append(lines, fmt.Sprintf("%s %s%d %s%d", kind, sender, person, other, person))
		}
	}
	return lines
}

// computeTransitiveClosure returns the pairs of ids that a path of links connects, by Warshall's algorithm.
func computeTransitiveClosure(links []Link) map[[2]string]bool {
	isConnected := map[[2]string]bool{}
	var ids []string
	for _, link := range links {
		ids = append(ids, link.Sender, link.Other)
		isConnected[[2]string{link.Sender, link.Other}] = true
		isConnected[[2]string{link.Other, link.Sender}] = true
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	for _, via := range ids {
		for _, a := range ids {
			for _, b := range ids {
				if isConnected[[2]string{a, via}] && isConnected[[2]string{via, b}] {
					isConnected[[2]string{a, b}] = true
				}
			}
		}
	}
	return isConnected
}
