package destination

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// newWebhookAttempt returns a receiver and an attempt that posts to it. The URL has a token, which no error may quote.
func newWebhookAttempt(t *testing.T) (*testAttempt, *stack.WebhookReceiver) {
	receiver := stack.NewWebhookReceiver(t)
	webhook := &v1alpha1.Webhook{URL: receiver.URL + "/?token=secret"}
	return newTestAttempt(v1alpha1.DestinationSpec{Webhook: webhook}), receiver
}

func TestWebhookSender_ClassifiesResponses(t *testing.T) {
	redirectTarget := stack.NewWebhookReceiver(t)
	inTenMinutes := time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat)
	for _, test := range []struct {
		status               int
		retryAfter, expected string
	}{
		{204, "", "delivered"},
		{307, "", "retry after 0s: the receiver answered 307 Temporary Redirect, and no redirect is followed"},
		{400, "", "dead: the receiver answered 400 Bad Request"},
		{401, "", "retry after 0s: the receiver answered 401 Unauthorized"},
		{429, "120", "retry after 2m0s: the receiver answered 429 Too Many Requests"},
		{429, "99999999999999999999", "retry after 1h0m0s: the receiver answered 429 Too Many Requests"},
		{500, "-5", "retry after 0s: the receiver answered 500 Internal Server Error"},
		{503, inTenMinutes, "retry after 10m0s: the receiver answered 503 Service Unavailable"},
	} {
		t.Run(fmt.Sprint(test.status), func(t *testing.T) {
			attempt, receiver := newWebhookAttempt(t)
			receiver.SetHandler(func(w http.ResponseWriter, _ stack.WebhookRequest) {
				w.Header().Set("Location", redirectTarget.URL)
				w.Header().Set("Retry-After", test.retryAfter)
				http.Error(w, "about ada@example.com", test.status)
			})
			assert.Equal(t, "result", attempt.run(t.Context(), t), test.expected)
		})
	}
	assert.Equal(t, "redirected requests", len(redirectTarget.Requests()), 0)
}

func TestWebhookSender_PostsEnvelope(t *testing.T) {
	attempt, receiver := newWebhookAttempt(t)
	assert.Equal(t, "result", attempt.run(t.Context(), t), "delivered")
	assert.Equal(t, "body", string(receiver.Requests()[0].Body),
		`{"id":"f00d","type":"rule.matched","timestamp":"2027-01-15T08:00:00.25Z","cause":"cart","destination":"crm",`+
			`"person":"user:42","userId":"42","payload":{"total":18446744073709551616,"gift":null}}`)
}

// A connection that the receiver closes without a response is a retryable failure.
func TestWebhookSender_ClosedConnection(t *testing.T) {
	attempt, receiver := newWebhookAttempt(t)
	receiver.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) { panic(http.ErrAbortHandler) })
	assert.Equal(t, "result", attempt.run(t.Context(), t),
		"retry after 0s: the receiver closed the connection, or uses another protocol")
}

// An attempt whose context ends before the response is a retryable failure, and is reported as a timeout.
func TestWebhookSender_Timeout(t *testing.T) {
	attempt, receiver := newWebhookAttempt(t)
	ctx, cancel := context.WithCancel(t.Context())
	receiver.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) {
		cancel()
		<-t.Context().Done()
	})
	assert.Equal(t, "result", attempt.run(ctx, t), "retry after 0s: the receiver did not answer in time")
}

func TestWebhookSender_EnforcesEgressPolicy(t *testing.T) {
	attempt, receiver := newWebhookAttempt(t)
	attempt.allowPrivate = nil
	assert.Contains(t, attempt.run(t.Context(), t),
		"retry after", "127.0.0.1 is not a public address", "spec.dispatch.allowPrivate")
	assert.Equal(t, "requests", len(receiver.Requests()), 0)
}

func TestWebhookSender_InvalidSigningSecretSendsNothing(t *testing.T) {
	attempt, receiver := newWebhookAttempt(t)
	attempt.spec.Webhook.SigningSecretRef = &v1alpha1.SecretKeyRef{Name: "crm", Key: "secret"}
	for _, secret := range []string{"", "whsec_", "not base64"} {
		attempt.secrets = map[string]string{"secret": secret}
		assert.Contains(t, attempt.run(t.Context(), t), "no sender: spec.webhook.signingSecretRef")
	}
	assert.Equal(t, "requests", len(receiver.Requests()), 0)
}
