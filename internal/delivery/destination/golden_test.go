package destination

import (
	"bytes"
	"net/mail"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
)

// newGoldenMessage returns a message about person whose other fields are fixed, so that its encodings are constant.
func newGoldenMessage(person string) OutboundMessage {
	return OutboundMessage{
		Message: outbox.Message{
			ID:          "m1",
			Destination: "crm",
			Type:        outbox.RuleMatched,
			Cause:       "abandoned-cart",
			Person:      person,
			At:          time.UnixMilli(1700000000123),
			Payload:     `{"sku":"a"}`,
		},
		Address: "ada@shop.example",
	}
}

// Webhook and Kafka receivers parse this JSON.
func TestGolden_EnvelopeJSON(t *testing.T) {
	for person, expected := range map[string]string{
		"user:42": `{"id":"m1","type":"rule.matched",` +
			`"timestamp":"2023-11-14T22:13:20.123Z","cause":"abandoned-cart","destination":"crm",` +
			`"person":"user:42","userId":"42","payload":{"sku":"a"}}`,
		"anonymous:7": `{"id":"m1","type":"rule.matched",` +
			`"timestamp":"2023-11-14T22:13:20.123Z","cause":"abandoned-cart","destination":"crm",` +
			`"person":"anonymous:7","anonymousId":"7","payload":{"sku":"a"}}`,
		"email:a@b.example": `{"id":"m1","type":"rule.matched",` +
			`"timestamp":"2023-11-14T22:13:20.123Z","cause":"abandoned-cart","destination":"crm",` +
			`"person":"email:a@b.example","payload":{"sku":"a"}}`,
	} {
		body, err := newGoldenMessage(person).encodeEnvelope()
		assert.NoError(t, err)
		assert.Equal(t, person, string(body), expected)
	}
}

// Mail servers deduplicate by Message-Id, and users' templates read these keys.
func TestGolden_Email(t *testing.T) {
	spec := v1alpha1.DestinationSpec{ExpireAfter: "1d", Email: &v1alpha1.Email{
		Server:  "smtp.example:587",
		From:    "hello@shop.example",
		Subject: "{{.id}} {{.type}} {{.cause}} {{.destination}} {{.person}} {{.userId}} {{.payload.sku}}",
		Text:    "Hello",
	}}
	compiled, err := Compile("crm", spec, nil, time.UTC)
	assert.NoError(t, err)
	body, err := compiled.emailRenderer.Compose(newGoldenMessage("user:42"))
	assert.NoError(t, err)
	email, err := mail.ReadMessage(bytes.NewReader(body))
	assert.NoError(t, err)

	assert.Equal(t, "Message-Id", email.Header.Get("Message-Id"), "<2d530ecae96fb5a9d3b7a7ea69db43c0@shop.example>")
	assert.Equal(t, "Footfall-Id", email.Header.Get("Footfall-Id"), "m1")
	assert.Equal(t, "Subject", email.Header.Get("Subject"), "m1 rule.matched abandoned-cart crm user:42 42 a")
}

// The operator sets this variable in the Deployment, and a worker of another version may read it.
func TestGolden_SecretVariable(t *testing.T) {
	variable := formatSecretVariable(&v1alpha1.SecretKeyRef{Name: "crm", Key: "signing"})
	assert.Equal(t, "variable", variable, "FOOTFALL_SECRET_3dafce8d0e5f6588fecf2cd4f812d6f7")
}
