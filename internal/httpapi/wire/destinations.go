package wire

// DestinationList is the response of GET /v1/destinations, sorted by name.
type DestinationList struct {
	Destinations []Destination `json:"destinations"`
	Precision
}

// Destination holds the state of a Destination object, a receiver of outbound messages. It omits the address, which may
// contain a secret.
type Destination struct {
	Name string `json:"name"`
	// Kind is "webhook", "kafka" or "email".
	Kind string `json:"kind"`
	// Mode is the first of "suspended", "halted", "held", "dry_run" and "sending" that applies. "halted" means that the
	// message rate exceeded spec.haltAbove, and "held" that a Secret is unusable or the audience is not built. A
	// Destination's audience is the condition that a person must satisfy to get a message.
	Mode string `json:"mode"`
	// Messages maps each delivery state to its message count.
	Messages  map[string]int64 `json:"messages"`
	LastError string           `json:"lastError,omitempty"`
}
