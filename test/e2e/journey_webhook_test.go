//go:build integration

package e2e

import (
	"fmt"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestJourney_RuleToWebhook follows a two-step match that spans a login, from ingest to a signed webhook request. A
// journey is an end-to-end test of one main use case, which `make test` runs.
func TestJourney_RuleToWebhook(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, stack.AllowLoopbackPatch, "kafka: {partitions: 2}")
	receiver := stack.NewWebhookReceiver(t)
	p.SetSecret("crm", "secret="+signingSecret)
	p.Apply(formatSignedWebhook("crm", receiver.URL, "crm"), formatRule("added", `within: 1h
steps:
- {name: view, event: Viewed}
- {name: cart, event: Added, where: properties.sku == view.properties.sku}
payload: {sku: cart.properties.sku}
outputs: [{destination: crm}]`))
	p.WaitUntilReady("destination/crm", "rule/added")

	// Bo adds a product other than the one viewed, which is no match.
	p.SendBatch("web",
		formatTrack("bo", "Viewed", `{"sku":"tea"}`),
		formatTrack("bo", "Added", `{"sku":"jam"}`),
		formatMessage("track", `"anonymousId":"phone","event":"Viewed","properties":{"sku":"tea"}`))
	p.SendBatch("web",
		formatMessage("track", `"anonymousId":"phone","userId":"ada","event":"Added","properties":{"sku":"tea"}`))

	request := receiver.WaitForMessages(1)[0]
	assert.Equal(t, "user id", request.UserID, "ada")
	assert.Equal(t, "payload", string(request.Payload), `{"sku":"tea"}`)
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	assert.NoError(t, err)
	assert.Equal(t, "signature error", verifier.Verify(request.Body, request.Header), nil)
	p.WaitForSQL("SELECT type, cause, person, state FROM deliveries", "rule.matched\tadded\tuser:ada\tdelivered")
	p.WaitForJSONPath("rule/added", "{.status.matches} {.status.fired}", "1 1")
}

// signingSecret is a test-only key in the Standard Webhooks format.
const signingSecret = "whsec_Zm9vdGZhbGwgdGVzdHMgc2lnbiB3aXRoIHRoaXM="

// formatSignedWebhook returns a Destination that posts to url, and signs with the key "secret" of the Secret
// secretName.
func formatSignedWebhook(name, url, secretName string) string {
	spec := fmt.Sprintf("webhook: {url: %s, signingSecretRef: {name: %s, key: secret}}", url, secretName)
	return stack.FormatManifest("Destination", name, spec)
}
