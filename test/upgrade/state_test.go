//go:build slow

package upgrade

import (
	_ "embed" // for objectsManifest
	"fmt"
	"net/http"
	"slices"
	"strings"

	"footfall.dev/footfall/test/assert"
)

//go:embed testdata/objects.yaml
var objectsManifest string

// pageReport is the fields of an event that adds a row to the Dataset "lottery".
const pageReport = `"context":{"page":{"path":"/lottery"}},"properties":{"bucket":"A","indexes":{"won":1}}`

// formatTrack returns a track message. Each item of fields is a further member of the JSON object.
func formatTrack(messageID, userID, event string, fields ...string) string {
	common := fmt.Sprintf(`"type":"track","messageId":%q,"userId":%q,"event":%q`, messageID, userID, event)
	return "{" + strings.Join(append([]string{common}, fields...), ",") + "}"
}

// formatPayment returns a track message for a Paid event. total is a JSON number.
func formatPayment(messageID, userID, total string) string {
	return formatTrack(messageID, userID, "Paid", `"properties":{"total":`+total+"}")
}

// formatIdentify returns an identify message that links anonymousID to userID, and sets the trait plan.
func formatIdentify(userID, anonymousID, plan string) string {
	return fmt.Sprintf(`{"type":"identify","userId":%q,"anonymousId":%q,"traits":{"plan":%q}}`,
		userID, anonymousID, plan)
}

// populateProject stores one example of each kind of state with the released version:
//
//   - ann has logged in on a phone, reached the cap of the rule "first-view", and completed the rule "checkout".
//   - bob's login on ann's phone was rejected as an identity conflict.
//   - cat has a partial match of "checkout".
//   - eve is erased.
//   - The Destinations "suspended" and "halted" hold pending messages.
func (s *scenario) populateProject() {
	s.ordersFile = s.WriteTempFile("orders.csv", "user,time,total\nann,2024-02-01,20\neve,2024-02-01,10\n")
	s.importOrders()
	s.Apply(strings.ReplaceAll(objectsManifest, "WEBHOOK_URL", s.receiver.URL))
	s.WaitUntilReady("tagdefinition/plan")
	s.Footfall("upload", "beta", s.WriteTempFile("beta.txt", "ann\neve\n"))
	s.waitUntilObjectsReady()

	s.SendBatch("web",
		`{"type":"page","anonymousId":"ann-phone"}`,
		formatIdentify("ann", "ann-phone", "gold"),
		formatIdentify("bob", "ann-phone", "free"),
		formatIdentify("eve", "eve-phone", "gold"),
		`{"type":"track","userId":"ann","messageId":"no-event-name"}`)
	s.WaitForSQL("SELECT count() FROM identity_conflicts", "1")
	s.SendBatch("web",
		formatTrack("ann-view", "ann", "Viewed"),
		formatTrack("ann-cart", "ann", "Added"),
		formatPayment("ann-order", "ann", "5.000000001"),
		formatTrack("ann-report", "ann", "Page Report", pageReport),
		formatPayment("bob-order", "bob", "7"),
		formatTrack("cat-cart", "cat", "Added"),
		formatPayment("eve-order", "eve", "1"))
	s.WaitForSQL("SELECT count() FROM deliveries WHERE destination = 'suspended'", "3")
	s.WaitForCondition("destination/halted", "Stalled", "True/Halted")
	s.Footfall("build")
	s.waitForMessages("crm",
		"buyers ann", "buyers bob", "buyers eve", "checkout ann", "first-view ann", "high-tier ann")

	s.Footfall("erase", "--user-id", "eve")
	s.Footfall("build")
	s.WaitForSQL("SELECT countIf(state != 'delivered') FROM deliveries WHERE destination = 'crm'", "0")
	s.waitUntilObjectsReady()
}

// importOrders imports ordersFile as Paid events, and returns the CLI's output.
func (s *scenario) importOrders() string {
	return s.Footfall("import", s.ordersFile, "--user-id", "user", "--time", "time", "--event-name", "Paid")
}

// waitUntilObjectsReady waits for every object but the Destinations, one of which is halted on purpose.
func (s *scenario) waitUntilObjectsReady() {
	s.t.Helper()
	names := s.Kubectl("get", "trackingconfigs,tagdefinitions,segments,ceprules,insights,datasets", "-o", "name")
	s.WaitUntilReady(strings.Fields(names)...)
}

// checkStoredStateApplies sends further events, and checks that the upgraded workers act on the state that
// populateProject stored: the erasure, the ids of stored events, a rule's cap (its limit on firings for one person), a
// partial match, and the tags' aggregates.
func (s *scenario) checkStoredStateApplies() {
	assert.Contains(s.t, s.importOrders(), "0 imported, 1 already there, 1 skipped")
	assert.Equal(s.t, "events of the erased person", s.RunSQL("SELECT count() FROM events WHERE user_id = 'eve'"), "0")

	s.SendBatch("web",
		formatPayment("ann-order", "ann", "5.000000001"),
		formatTrack("ann-second-view", "ann", "Viewed"),
		// The earlier match has consumed ann's cart, so this completes no match.
		formatPayment("ann-second-order", "ann", "1"),
		formatIdentify("cat", "cat-phone", "silver"),
		formatPayment("cat-order", "cat", "30"))
	s.WaitForSQL("SELECT outcome FROM firings FINAL WHERE cause = 'ceprule/first-view' ORDER BY at", "fired\ncapped")
	assert.Equal(s.t, "copies of a repeated event",
		s.RunSQL("SELECT count() FROM events WHERE message_id = 'ann-order'"), "1")

	// A profile shows a new link, a new trait and a new live value only if the materialized views work. A live tag or
	// segment is one that is updated between builds.
	api := s.NewAPIClient("footfall-admin")
	const expectedProfile = `{"person":"user:cat","ids":["user:cat","anonymous:cat-phone"],` +
		`"traits":{"plan":"silver"},` +
		`"tags":{"recent-orders":1},"tagNames":{},"segments":["buyers"]}`
	assert.WaitUntilEqual(s.t, expectedProfile, func() string {
		_, profile := api.Call(http.MethodGet, "/v1/profiles/anonymous:cat-phone", "")
		return profile
	})

	s.Footfall("build")
	spend := s.RunSQL("SELECT user_id, value FROM person_tags WHERE tag = 'spend' ORDER BY user_id")
	assert.Equal(s.t, "spend", spend, "ann\t26.000000001\nbob\t7\ncat\t30")
}

// checkDeliveries releases the pending messages, and checks that the receiver has each message exactly once.
func (s *scenario) checkDeliveries() {
	s.waitForMessages("crm", "buyers ann", "buyers bob", "buyers cat", "buyers eve", "checkout ann", "checkout cat",
		"first-view ann", "high-tier ann", "high-tier cat")

	assert.Equal(s.t, "messages sent while suspended", len(s.listMessages("suspended")), 0)
	s.Patch("destination/suspended", "suspend: false")
	s.waitForMessages("suspended", "buyers ann", "buyers bob", "buyers cat")

	s.WaitForCondition("destination/halted", "Stalled", "True/Halted")
	s.Footfall("deliveries", "release", "halted")
	s.WaitForSQL("SELECT count(), countIf(state = 'delivered') FROM deliveries",
		s.RunSQL("SELECT count(), count() FROM deliveries"))

	requestCounts := map[string]int{}
	for _, request := range s.receiver.Requests() {
		requestCounts[request.Destination+"\t"+request.ID]++
	}
	for message := range strings.SplitSeq(s.RunSQL("SELECT destination, id FROM deliveries"), "\n") {
		assert.Equal(s.t, "requests for message "+message, requestCounts[message], 1)
	}
}

// listMessages returns the cause (the name of a rule or a segment) and the user ID of each request that destination has
// made, sorted.
func (s *scenario) listMessages(destination string) []string {
	var messages []string
	for _, request := range s.receiver.Requests() {
		if request.Destination == destination {
			messages = append(messages, request.Cause+" "+request.UserID)
		}
	}
	slices.Sort(messages)
	return messages
}

// waitForMessages waits until listMessages returns expected.
func (s *scenario) waitForMessages(destination string, expected ...string) {
	s.t.Helper()
	assert.WaitUntilEqual(s.t, strings.Join(expected, ", "), func() string {
		return strings.Join(s.listMessages(destination), ", ")
	})
}
