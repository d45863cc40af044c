package destination

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	maxConcurrentWebhooks = 32
	// maxResponseBytes limits the response headers, and the part of the body that is drained so that the connection can
	// be reused.
	maxResponseBytes = 64 << 10
	// maxRetryAfter limits Retry-After, so that one wrong header cannot pause a Destination for days.
	maxRetryAfter = time.Hour
)

// retryableClientErrors are the 4xx status codes that indicate a problem with the receiver or the spec, and not with
// the message. Every other 4xx status is a permanent failure.
var retryableClientErrors = []int{
	http.StatusUnauthorized,
	http.StatusForbidden,
	http.StatusNotFound,
	http.StatusRequestTimeout,
	http.StatusTooEarly,
	http.StatusTooManyRequests,
}

// checkWebhookURL validates spec.webhook.url. Its error does not quote rawURL, which may contain a token.
func checkWebhookURL(rawURL string) error {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("must be an http or https URL, such as https://crm.example/hooks/footfall")
	}
	if parsed.User != nil {
		return errors.New("holds a credential; use signingSecretRef")
	}
	return nil
}

// webhookSender is a Sender that posts each message as JSON (a wire.Envelope), with the headers of the Standard
// Webhooks specification. It uses an http.Transport and no http.Client, so that it follows no redirect.
type webhookSender struct {
	url       string
	transport *http.Transport
	// signer is nil if requests are not signed.
	signer *standardwebhooks.Webhook
}

// newWebhookSender returns a sender for spec. It fails if spec names a signing secret that is missing or invalid.
func newWebhookSender(spec *v1alpha1.Webhook, options SenderOptions) (Sender, error) {
	// Proxy is nil, because the egress policy would otherwise check only the proxy's address.
	transport := &http.Transport{
		DialContext:            options.EgressPolicy.Dial,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxIdleConnsPerHost:    maxConcurrentWebhooks,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxResponseBytes,
	}
	sender := &webhookSender{url: spec.URL, transport: transport}
	ref := spec.SigningSecretRef
	if ref == nil {
		return sender, nil
	}
	signer, err := standardwebhooks.NewWebhook(options.readSecret(ref))
	if err != nil {
		return nil, fmt.Errorf("spec.webhook.signingSecretRef: key %q of Secret %q must be whsec_ and then base64, "+
			"as from: echo whsec_$(openssl rand -base64 32)", ref.Key, ref.Name)
	}
	sender.signer = signer
	return sender, nil
}

func (*webhookSender) Compose(message OutboundMessage) ([]byte, error) {
	return message.encodeEnvelope()
}

func (*webhookSender) MaxConcurrency() int { return maxConcurrentWebhooks }

func (s *webhookSender) Close() { s.transport.CloseIdleConnections() }

func (s *webhookSender) Send(ctx context.Context, message OutboundMessage, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return redactTransportError(ctx, err)
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "footfall")
	request.Header.Set(standardwebhooks.HeaderWebhookID, message.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if s.signer != nil {
		signature, err := s.signer.Sign(message.ID, now, body)
		if err != nil {
			return fmt.Errorf("signing the request: %w", err)
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return redactTransportError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	// The status determines the result, so an error while draining the body is irrelevant.
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	return checkResponse(response)
}

// messageSpecificErrors lists the retried statuses that a healthy receiver may answer for some messages only.
var messageSpecificErrors = []int{http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError}

// checkResponse returns nil for a 2xx status, and a SendError for any other.
func checkResponse(response *http.Response) error {
	status := response.StatusCode
	statusClass := status / 100
	if statusClass == 2 {
		return nil
	}
	reason := strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(status)))
	if statusClass == 3 {
		reason += ", and no redirect is followed"
	}
	return &SendError{
		Reason:          reason,
		Permanent:       statusClass == 4 && !slices.Contains(retryableClientErrors, status),
		MessageSpecific: slices.Contains(messageSpecificErrors, status),
		RetryAfter:      parseRetryAfter(response.Header.Get("Retry-After")),
	}
}

// parseRetryAfter parses a Retry-After header, which is a number of seconds or an HTTP date, and limits the result to
// maxRetryAfter. It returns 0 for an invalid header.
func parseRetryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return max(0, min(time.Until(date), maxRetryAfter))
	}
	// ParseUint returns 0 for a syntax error, and the maximum value on overflow.
	seconds, _ := strconv.ParseUint(header, 10, 31)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}
