package wire

import (
	"encoding/json"
	"time"
)

// Envelope is an outbound message in the format that a webhook or Kafka receiver gets.
type Envelope struct {
	// ID is stable across retries, so the receiver can deduplicate by it.
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Cause is the name of the rule or segment that produced the message.
	Cause       string `json:"cause"`
	Destination string `json:"destination"`
	// Person is the canonical id of the person whom the message is about, such as "user:42".
	Person      string          `json:"person"`
	UserID      string          `json:"userId,omitempty"`
	AnonymousID string          `json:"anonymousId,omitempty"`
	Payload     json.RawMessage `json:"payload"`
}

// Delivery is an outbound message with its delivery state, such as "pending", "delivered" or "dead" (failed, and no
// longer retried).
type Delivery struct {
	Envelope
	State    string    `json:"state"`
	QueuedAt time.Time `json:"queuedAt"`
	// Tries is the number of delivery attempts, and Error is the error of the last one.
	Tries uint32 `json:"tries"`
	Error string `json:"error,omitempty"`
}

// DeliveryList is the response of GET /v1/destinations/{name}/deliveries, most recently queued first.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
}

// DeliveryChangeResponse holds the number of messages that a request retried, released (let a halted Destination send)
// or dropped.
type DeliveryChangeResponse struct {
	Messages int64 `json:"messages"`
}
