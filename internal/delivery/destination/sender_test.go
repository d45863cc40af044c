package destination

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/egress"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
)

// testAttempt holds the inputs of one delivery attempt, which a test can modify before it calls run.
type testAttempt struct {
	spec v1alpha1.DestinationSpec
	// secrets holds the values of Secrets, by key.
	secrets map[string]string
	// allowPrivate is the Project's spec.dispatch.allowPrivate.
	allowPrivate []string
	message      OutboundMessage
}

// newTestAttempt returns an attempt to send a fixed message to the Destination in spec. The attempt may connect to
// loopback.
func newTestAttempt(spec v1alpha1.DestinationSpec) *testAttempt {
	spec.ExpireAfter = "1h"
	return &testAttempt{
		spec:         spec,
		allowPrivate: []string{"127.0.0.1"},
		message: OutboundMessage{
			Address: "ada@example.com",
			Message: outbox.Message{
				ID:          "f00d",
				Destination: "crm",
				Type:        outbox.RuleMatched,
				Cause:       "cart",
				Person:      "user:42",
				At:          time.UnixMilli(1800000000250),
				Payload:     `{"total":18446744073709551616,"gift":null}`,
			},
		},
	}
}

// run makes the attempt and returns its result: "delivered", "dead: ERROR", "retry after DELAY: ERROR", or
// "no sender: ERROR" if NewSender fails.
func (a *testAttempt) run(ctx context.Context, t *testing.T) string {
	t.Helper()
	compiled, err := Compile("crm", a.spec, nil, time.UTC)
	assert.NoError(t, err)
	policy, err := egress.NewPolicy(a.allowPrivate)
	assert.NoError(t, err)
	lookupSecret := func(variable string) string { return a.secrets[ListSecrets(a.spec)[variable].Key] }
	sender, err := compiled.NewSender(SenderOptions{EgressPolicy: policy, LookupSecret: lookupSecret})
	if err != nil {
		return "no sender: " + err.Error()
	}
	defer sender.Close()

	body, err := sender.Compose(a.message)
	if err != nil {
		return "dead: " + err.Error()
	}
	err = sender.Send(ctx, a.message, body)
	if err == nil {
		return "delivered"
	}
	sendErr := &SendError{}
	if errors.As(err, &sendErr) && sendErr.Permanent {
		return "dead: " + err.Error()
	}
	return fmt.Sprintf("retry after %v: %v", sendErr.RetryAfter.Round(time.Minute), err)
}
