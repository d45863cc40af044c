package destination

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/egress"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/kafka"
)

// Sender delivers messages over one transport. It is safe for concurrent use. Its errors appear in the Destination's
// status, so they contain no secret and no personal data.
type Sender interface {
	// Compose returns the body to send for message. Any error is permanent.
	Compose(message OutboundMessage) ([]byte, error)
	// Send makes one delivery attempt, and has no timeout other than that of ctx. An error is retryable unless it is a
	// SendError with Permanent set.
	Send(ctx context.Context, message OutboundMessage, body []byte) error
	// MaxConcurrency returns the maximum number of concurrent calls of Send.
	MaxConcurrency() int
	// Close releases the sender's connections.
	Close()
}

// SendError reports that the receiver rejected a delivery attempt.
type SendError struct {
	Reason string
	// Permanent is true if a retry would fail too.
	Permanent bool
	// MessageSpecific is true if a healthy receiver may reject only this message, or only this person's, in this way.
	MessageSpecific bool
	// RetryAfter is the delay that the receiver requested before any further attempt, or 0.
	RetryAfter time.Duration
}

func (e *SendError) Error() string { return e.Reason }

// SenderOptions holds the dependencies of a Sender.
type SenderOptions struct {
	// LookupSecret returns the value of a variable that ListSecrets names, or "" if it is not set.
	LookupSecret func(variable string) string
	// EgressPolicy restricts the addresses that webhook and email senders connect to.
	EgressPolicy egress.Policy
	// Kafka is needed only by a Destination with spec.kafka.
	Kafka *kafka.Client
}

// readSecret returns the value of the Secret key ref without a trailing newline, or "" if it is not set.
func (o SenderOptions) readSecret(ref *v1alpha1.SecretKeyRef) string {
	return project.TrimLineEnding(o.LookupSecret(formatSecretVariable(ref)))
}

// NewSender returns a sender for d, which connects on first use and must be closed. It fails only if the value of a
// Secret is missing or invalid.
func (d *Destination) NewSender(options SenderOptions) (Sender, error) {
	switch {
	case d.Spec.Webhook != nil:
		return newWebhookSender(d.Spec.Webhook, options)
	case d.Spec.Email != nil:
		return newSMTPSender(d.Spec.Email, d.emailRenderer, options)
	}
	return kafkaSender{TopicWriter: options.Kafka.NewTopicWriter(d.Spec.Kafka.Topic)}, nil
}

// CheckSecrets returns an error if a Secret value that d needs is missing or invalid. lookupSecret returns the value
// of a variable that ListSecrets names, or "" if it is not set. CheckSecrets opens no connection.
func (d *Destination) CheckSecrets(lookupSecret func(variable string) string) error {
	if len(ListSecrets(d.Spec)) == 0 {
		return nil
	}
	sender, err := d.NewSender(SenderOptions{LookupSecret: lookupSecret})
	if err != nil {
		return err
	}
	sender.Close()
	return nil
}

// redactTransportError converts a network error into one that is safe to show in status. It keeps only the error types
// that can quote neither the URL, which may contain a token, nor the response, which may contain personal data.
func redactTransportError(ctx context.Context, err error) error {
	if blockedErr, ok := errors.AsType[egress.BlockedAddressError](err); ok {
		return blockedErr
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return dnsErr
	}
	if certificateErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateErr
	}
	if ctx.Err() != nil || os.IsTimeout(err) {
		return errors.New("the receiver did not answer in time")
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
		return opErr
	}
	return errors.New("the receiver closed the connection, or uses another protocol")
}
