// Package wire defines the JSON request and response bodies of the api worker, which the CLI and the console call.
// workers/api/openapi.yaml describes the same bodies, and tests check responses against it.
//
// A typed id is an id with its type as a prefix, such as "user:42" or "anonymous:9f3c". A person is identified by one
// of their typed ids, the canonical id. An event's sender is its typed user id, or else its typed anonymous id.
package wire

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// Project is the response of GET /v1/project. The CLI needs it to parse a file of events for an import.
type Project struct {
	TimeZone string `json:"timeZone"`
	// Properties are the names of the event properties that the Project's tags and segments read.
	Properties []string `json:"properties"`
}

// ObjectSummary holds the fields that tags, segments, insights and datasets have in common.
type ObjectSummary struct {
	Name string `json:"name"`
	// DependsOn names the objects that this one refers to.
	DependsOn []string `json:"dependsOn,omitempty"`
	// BuiltFor is the day that the last successful build describes, and BuiltAt is the time of that build. They are
	// zero if there is none.
	BuiltFor v1alpha1.Date `json:"builtFor,omitempty"`
	BuiltAt  time.Time     `json:"builtAt,omitzero"`
}
