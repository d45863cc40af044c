package wire

// Split is the request and the response of POST /v1/splits, which separates two ids of one person.
type Split struct {
	// IDs are the two typed ids to separate, such as "user:42".
	IDs [2]string `json:"ids"`
	// People is set in the response. People[i] is the canonical id of the person who has IDs[i] after the split.
	People [2]string `json:"people,omitzero"`
}
