package wire

// SendRequest is the body of POST /v1/segments/{name}/sends, which queues one message per member for Destination.
type SendRequest struct {
	Destination string `json:"destination"`
	// Key is an idempotency key: a member gets at most one message per day and key.
	Key string `json:"key,omitempty"`
	// AtMost is the largest member count that the caller accepts. If it is nil, the members are only counted.
	AtMost *int64 `json:"atMost,omitempty"`
	// IncludeHoldout also sends to the members whom the segment's triggers hold out as a control group.
	IncludeHoldout bool `json:"includeHoldout,omitempty"`
}

// SendResponse holds the segment's member count and the number of messages that the request queued.
type SendResponse struct {
	Members int64 `json:"members"`
	Queued  int64 `json:"queued"`
	// HeldOut is the number of Members who are left out because they are in the segment's holdout group.
	HeldOut int64 `json:"heldOut,omitempty"`
}
