package wire

import "github.com/go-json-experiment/json/jsontext"

// UploadRow is one line of the body of PUT /v1/tags/{name}/upload.
type UploadRow struct {
	// ID is a typed id, such as "user:42".
	ID string `json:"id"`
	// Value is the tag's value for that id. The default is true.
	Value jsontext.Value `json:"value,omitzero"`
}

// UploadResponse counts the distinct ids in an uploaded list of tag values.
type UploadResponse struct {
	// Matched counts the ids that belong to a known person, and Unmatched those that do not yet.
	Matched   uint64 `json:"matched"`
	Unmatched uint64 `json:"unmatched"`
}
