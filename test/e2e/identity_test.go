//go:build slow

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// identityFixture is a Project with three sources (TrackingConfigs): web has a public write key, server is trusted
// because its write key is secret, and the user ids of mini have the type mini-program.
type identityFixture struct{ fixture }

// Ids are merged into people, and split again, by the identity rules. Each subtest names the rule that it checks.
func TestIdentity_MergesTraitsAndSplits(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, "identifiers: [{type: phone, unique: true}, {type: mini-program}]")
	addTrustedSource(p)
	p.Apply(formatSource("mini", "writeKey: mini\nuserIdType: mini-program"))
	p.WaitUntilReady("source/mini")
	for _, c := range []struct {
		name  string
		check func(identityFixture)
	}{
		{"junk ids merge nobody", identityFixture.checkPlaceholderIDs},
		{"a shared device stays with its first login", identityFixture.checkSharedDevice},
		{"a login in the same second as its events", identityFixture.checkLoginInSameSecond},
		{"a number equals its string", identityFixture.checkNumericID},
		{"trait precedence", identityFixture.checkTraitPrecedence},
		{"external ids and aliases need a trusted source", identityFixture.checkTrustedLinks},
		{"a split gives the device to its next login", identityFixture.checkSplit},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(identityFixture{fixture: newFixture(t, p)}) })
	}
}

// waitForPeople waits until the events named event belong, in order of time, to the expected people.
func (f identityFixture) waitForPeople(event string, expected ...string) {
	f.t.Helper()
	f.WaitForSQL("SELECT person FROM person_events WHERE event = '"+event+"' ORDER BY timestamp, received_at",
		strings.Join(expected, "\n"))
}

// checkPlaceholderIDs checks that devices that send the same placeholder user id, such as "undefined", remain separate
// people.
func (f identityFixture) checkPlaceholderIDs() {
	for i, placeholderID := range []string{"undefined", "null", "[object Object]", ""} {
		for _, device := range []string{"a", "b"} {
			fields := fmt.Sprintf(`"userId":%q,"anonymousId":"junk-%d%s"`, placeholderID, i, device)
			f.SendBatch("web", formatMessage("identify", fields))
		}
	}
	f.WaitForSQL("SELECT count(), uniqExact(person) FROM person_events WHERE warning = 'junk_id'", "8\t8")
}

// checkSharedDevice logs in two users on one device. The device's anonymous event must belong to the first user, and
// the second login must be recorded as a conflict.
func (f identityFixture) checkSharedDevice() {
	f.SendBatch("web", formatMessage("track", `"event":"tablet","anonymousId":"x"`))
	f.SendBatch("web", formatMessage("track", `"event":"tablet","anonymousId":"x","userId":"1"`))
	f.SendBatch("web", formatMessage("track", `"event":"tablet","anonymousId":"x","userId":"2"`))
	f.waitForPeople("tablet", "user:1", "user:1", "user:2")
	f.WaitForSQL("SELECT sender, other, reason FROM identity_conflicts", "user:2\tanonymous:x\tunique_id")
}

// checkLoginInSameSecond checks that an anonymous event, a login and a user's event with equal timestamps belong to one
// person. It also creates the segment at-tablet, which checkSplit uses.
func (f identityFixture) checkLoginInSameSecond() {
	const timestamp = `"timestamp":"2026-01-01T10:00:00Z",`
	f.SendBatch("web",
		formatMessage("track", timestamp+`"event":"view","anonymousId":"y"`),
		formatMessage("identify", timestamp+`"anonymousId":"y","userId":"u"`),
		formatMessage("track", timestamp+`"event":"buy","userId":"u"`))
	f.Apply(
		formatSegment("viewers", "did('view')"),
		formatSegment("converted", "did('view') && did('buy')"),
		formatSegment("at-tablet", "count('tablet') == 2"))
	f.Footfall("build")
	assert.Equal(f.t, "members of viewers", f.Footfall("members", "viewers"), "u")
	assert.Equal(f.t, "members of converted", f.Footfall("members", "converted"), "u")
	assert.Equal(f.t, "members of at-tablet", f.Footfall("members", "at-tablet"), "1")
}

// checkNumericID checks that the user ids 42 and "42" identify the same person.
func (f identityFixture) checkNumericID() {
	f.SendBatch("web",
		formatMessage("track", `"event":"number","userId":42`),
		formatMessage("track", `"event":"number","userId":"42"`))
	f.waitForPeople("number", "user:42", "user:42")
}

// checkTraitPrecedence checks that each trait takes its newest value, and that a trusted source's value always wins.
func (f identityFixture) checkTraitPrecedence() {
	const earlier, later = `"timestamp":"2026-01-02T10:00:00Z",`, `"timestamp":"2026-01-02T10:05:00Z",`
	f.SendBatch("web", formatMessage("identify", later+`"userId":"u","traits":{"plan":"pro"}`))
	f.SendBatch("web", formatMessage("identify", earlier+`"anonymousId":"y","traits":{"plan":"free","city":"Ulm"}`))
	f.SendBatch("server", formatMessage("identify", earlier+`"userId":"u","traits":{"email":"u@shop.example"}`))
	f.SendBatch("web", formatIdentify("u", `{"email":"thief@evil.example","last":true}`))
	f.WaitForSQL("SELECT trait, value FROM person_traits WHERE person = 'user:u' ORDER BY trait",
		"city\t\"Ulm\"\nemail\t\"u@shop.example\"\nlast\ttrue\nplan\t\"pro\"")
	f.Apply(formatSegment("by-traits",
		"traits.plan == 'pro' && traits.city == 'Ulm' && traits.email == 'u@shop.example'"))
	f.WaitUntilReady("segment/by-traits")
	assert.Equal(f.t, "members of by-traits", f.Footfall("members", "by-traits"), "u")
}

// checkTrustedLinks checks that an external id or an alias merges two users only if a trusted source sends it.
func (f identityFixture) checkTrustedLinks() {
	formatExternalLink := func(userID string) string {
		return formatMessage("identify",
			formatUserID(userID)+`,"context":{"externalIds":[{"type":"mini-program","id":"m"}]}`)
	}
	f.SendBatch("mini", formatMessage("track", `"event":"across","userId":"m"`))
	f.SendBatch("web",
		formatMessage("track", `"event":"across","userId":"old"`),
		formatExternalLink("thief"),
		formatMessage("alias", `"userId":"thief","previousId":"old"`))
	f.SendBatch("server", formatExternalLink("new"))
	f.waitForPeople("across", "user:new", "user:old")
	f.SendBatch("server", formatMessage("alias", `"userId":"new","previousId":"old"`))
	f.waitForPeople("across", "user:new", "user:new")
}

// checkSplit splits the device of checkSharedDevice from its first login. A later login does not undo the split.
func (f identityFixture) checkSplit() {
	assert.Contains(f.t, f.Footfall("split", "user:1", "anonymous:x"), "anonymous:x is now person user:2")
	f.SendBatch("server", formatMessage("track", `"event":"tablet","anonymousId":"x","userId":"1"`))
	f.waitForPeople("tablet", "user:2", "user:1", "user:2", "user:1")
	f.Footfall("build")
	assert.Equal(f.t, "member count of at-tablet", getMemberCount(f.Project, "at-tablet"), "2")
	f.assertFootfallFails("not two ids of one person", "split", "user:1", "user:2")
}
