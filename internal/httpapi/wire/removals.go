package wire

// MaxErasureIDs is the maximum length of ErasureRequest.IDs.
const MaxErasureIDs = 100_000

// ErasureRequest is the body of POST /v1/erasures.
type ErasureRequest struct {
	// IDs are typed ids, such as "user:42". The whole person of each one is erased.
	IDs []string `json:"ids"`
}

// RemovalResponse counts the people and events that an erasure or an import undo affects. Either operation is called a
// removal.
type RemovalResponse struct {
	// Removal is the id for GET /v1/removals/{id}. It is empty for a dry run.
	Removal string `json:"removal,omitempty"`
	People  uint64 `json:"people"`
	Events  uint64 `json:"events"`
	// Unknown lists the requested ids for which no data is stored.
	Unknown []string `json:"unknown,omitempty"`
}

// RemovalStatus is the response of GET /v1/removals/{id}: the progress of an erasure or an import undo.
type RemovalStatus struct {
	Done bool `json:"done"`
	// People and Events count what was deleted, once Done is true. They include the events that were stored after the
	// RemovalResponse counted them. People leaves out those who had no events.
	People uint64 `json:"people,omitempty"`
	Events uint64 `json:"events,omitempty"`
	// Error is the error of the last attempt, which is retried automatically.
	Error string `json:"error,omitempty"`
}
