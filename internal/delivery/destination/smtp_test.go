package destination

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/emersion/go-message/mail"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// newEmailAttempt returns an SMTP server and an attempt that sends a valid email to it. With encryption, the attempt
// also trusts the server's CA and logs in.
func newEmailAttempt(t *testing.T, encryption v1alpha1.Encryption) (*testAttempt, *stack.SMTPServer) {
	server := stack.NewSMTPServer(t, string(encryption))
	email := &v1alpha1.Email{
		Server:     server.Address,
		Encryption: encryption,
		From:       "Shop <hello@shop.example>",
		Subject:    "Hello",
		Text:       "Hello",
	}
	attempt := newTestAttempt(v1alpha1.DestinationSpec{Email: email})
	if encryption != v1alpha1.NoEncryption {
		email.CASecretRef = &v1alpha1.SecretKeyRef{Name: "smtp", Key: "ca"}
		email.SecretRef = &v1alpha1.SecretRef{Name: "smtp"}
		attempt.secrets = map[string]string{
			"ca":       server.CA,
			"username": stack.SMTPCredential,
			"password": stack.SMTPCredential + "\n",
		}
	}
	return attempt, server
}

// An email is delivered in each encryption mode, and the sender logs in only on an encrypted connection.
func TestSMTPSender_Encryption(t *testing.T) {
	for _, encryption := range []v1alpha1.Encryption{v1alpha1.StartTLS, v1alpha1.ImplicitTLS, v1alpha1.NoEncryption} {
		t.Run(string(encryption), func(t *testing.T) {
			attempt, server := newEmailAttempt(t, encryption)
			if result := attempt.run(t.Context(), t); result != "delivered" {
				t.Fatalf("expected delivered, got %s", result)
			}
			email := server.Emails()[0]
			isSecure := encryption != v1alpha1.NoEncryption
			assert.Equal(t, "sender", email.From, "hello@shop.example")
			assert.DeepEqual(t, "recipients", email.To, []string{"ada@example.com"})
			assert.Equal(t, "encrypted", email.Encrypted, isSecure)
			assert.Equal(t, "authenticated", email.Authenticated, isSecure)
		})
	}
}

// A trait cannot inject a header, an SMTP command or HTML. The test also checks that a repeated attempt has the same
// Message-Id.
func TestSMTPSender_EscapesValues(t *testing.T) {
	const name = "Zoë <script>\r\nBcc: eve@example.com\r\n\r\n.\r\nQUIT"
	nameJSON, err := json.Marshal(name)
	assert.NoError(t, err)
	attempt, server := newEmailAttempt(t, v1alpha1.NoEncryption)
	attempt.message.Traits = wire.Values{"name": nameJSON, "site": json.RawMessage(`"javascript:alert(1)"`)}
	attempt.spec.Email.Subject = "For {{.traits.name}}"
	attempt.spec.Email.Text = `{{.traits.name}} owes {{.payload.total}}` +
		`{{with index .payload "gift"}} and a gift{{end}}, {{or (index .tags "tier") "friend"}}`
	attempt.spec.Email.HTML = `<a href="{{.traits.site}}">{{.traits.name}}</a> {{.id}}`
	expectedBodies := []string{
		name + " owes 18446744073709551616, friend",
		`<a href="#ZgotmplZ">` + strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(name) + "</a> f00d",
	}
	for range 2 {
		if result := attempt.run(t.Context(), t); result != "delivered" {
			t.Fatalf("expected delivered, got %s", result)
		}
	}

	var messageIDs []string
	for _, received := range server.Emails() {
		assert.DeepEqual(t, "recipients", received.To, []string{"ada@example.com"})
		email, err := mail.CreateReader(strings.NewReader(received.Data))
		assert.NoError(t, err)
		subject, err := email.Header.Subject()
		assert.NoError(t, err)
		assert.Equal(t, "Subject", subject, "For Zoë <script> Bcc: eve@example.com . QUIT")
		assert.Equal(t, "Bcc", email.Header.Get("Bcc"), "")
		assert.Equal(t, "Footfall-Id", email.Header.Get("Footfall-Id"), "f00d")
		for _, expected := range expectedBodies {
			part, err := email.NextPart()
			assert.NoError(t, err)
			body, err := io.ReadAll(part.Body)
			assert.NoError(t, err)
			assert.Equal(t, "body", string(body), expected)
		}
		messageIDs = append(messageIDs, email.Header.Get("Message-Id"))
	}
	assert.Contains(t, messageIDs[0], "@shop.example>")
	assert.Equal(t, "Message-Id of the second attempt", messageIDs[1], messageIDs[0])
}

// Each failure has the expected error and is either permanent or retried, and the server accepts no email.
func TestSMTPSender_Failures(t *testing.T) {
	const invalidAddress = "dead: the person's address is not one plain email address"
	setAddress := func(address string) func(*testAttempt) {
		return func(a *testAttempt) { a.message.Address = address }
	}
	plaintextServer := stack.NewSMTPServer(t, string(v1alpha1.NoEncryption))
	for _, test := range []struct {
		name     string
		modify   func(*testAttempt)
		expected string
	}{
		{"unknown recipient", setAddress("gone@example.com"), "dead: the server refused the recipient with 550"},
		{"busy recipient", setAddress("busy@example.com"), "retry after 0s: the server refused the recipient with 451"},
		{"non-ASCII address", setAddress("zoë@example.com"), "dead: the server takes only addresses in ASCII"},
		{"header in address", setAddress("ada@example.com\r\nBcc: eve@example.com"), invalidAddress},
		{"two addresses", setAddress("ada@example.com, eve@example.com"), invalidAddress},
		{"SMTP parameter in address", setAddress(`"a> NOTIFY=NEVER <b"@example.com`), invalidAddress},
		{"number as address", setAddress("42"), invalidAddress},
		{
			"null value in template",
			func(a *testAttempt) { a.spec.Email.Text = "{{.payload.gift}}" },
			"dead: spec.email.text: .payload.gift is missing, or has the wrong type",
		},
		{
			"wrong type in template",
			func(a *testAttempt) { a.spec.Email.Subject = "{{range .userId}}{{end}}" },
			"dead: spec.email.subject: .userId is missing, or has the wrong type",
		},
		{
			"wrong password",
			func(a *testAttempt) { a.secrets["password"] = "wrong" },
			"retry after 0s: the server refused the login with 535",
		},
		{
			"missing password",
			func(a *testAttempt) { delete(a.secrets, "password") },
			"no sender: spec.email.secretRef: the username or the password is empty",
		},
		{
			"server without STARTTLS",
			func(a *testAttempt) { a.spec.Email.Server = plaintextServer.Address },
			"retry after 0s: the server does not offer STARTTLS; see spec.email.encryption",
		},
		{
			"unknown certificate authority",
			func(a *testAttempt) { a.spec.Email.CASecretRef = nil },
			"retry after 0s: tls: failed to verify certificate: x509: certificate signed by unknown authority",
		},
		{
			"private address",
			func(a *testAttempt) { a.allowPrivate = nil },
			"retry after 0s: 127.0.0.1 is not a public address; " +
				"to allow it, list it in the Project's spec.dispatch.allowPrivate",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			attempt, server := newEmailAttempt(t, v1alpha1.StartTLS)
			test.modify(attempt)
			assert.Equal(t, "result", attempt.run(t.Context(), t), test.expected)
			assert.Equal(t, "accepted emails", len(server.Emails())+len(plaintextServer.Emails()), 0)
		})
	}
}
