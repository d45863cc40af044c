package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// ImportRow is one line of the body of POST /v1/imports/{id}. It becomes a track event.
type ImportRow struct {
	MessageID  string         `json:"messageId"`
	UserID     string         `json:"userId"`
	Event      string         `json:"event"`
	Timestamp  time.Time      `json:"timestamp"`
	Properties jsontext.Value `json:"properties"`
}

// ImportResponse is the response of POST /v1/imports/{id}. Each row is counted in exactly one field.
type ImportResponse struct {
	Accepted int `json:"accepted"`
	// Refused counts, by reason, the invalid rows, which are stored in the table refusals instead of events.
	Refused map[string]int `json:"refused"`
	// Dropped counts, by reason, the rows that must not be stored at all, such as those of an erased person.
	Dropped map[string]int `json:"dropped"`
	// DeletionVersion is the version of the deletion log that the rows were checked against.
	DeletionVersion uint64 `json:"deletionVersion,omitempty"`
}

// ImportStatus is the response of GET /v1/imports/{id}.
type ImportStatus struct {
	// Imported is the number of stored events, which excludes duplicates.
	Imported uint64 `json:"imported"`
	// DeletionVersion changes with each step of an erasure, an undo or an expiry. If it differs from that of an
	// ImportResponse, rows that were counted there as accepted may have been deleted.
	DeletionVersion uint64 `json:"deletionVersion,omitempty"`
}

// ImportList is the response of GET /v1/imports: the imports that have stored events, most recent first.
type ImportList struct {
	Imports []Import `json:"imports"`
}

// Import summarizes all invocations of `footfall import` on one file.
type Import struct {
	ID         string    `json:"id"`
	ImportedAt time.Time `json:"importedAt"`
	Events     uint64    `json:"events"`
	// From and To are the earliest and the latest event timestamp.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}
