package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TrackingConfigSpec defines who may send events as this source, and what the SDK captures for it. Set exactly one of
// writeKey and writeKeySecretRef.
//
// +kubebuilder:validation:ExactlyOneOf=writeKey;writeKeySecretRef
type TrackingConfigSpec struct {
	// A public write key, for sites and apps. It may contain letters, digits and the characters . _ ~ and -. At most
	// 128 characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._~-]+$`
	// +kubebuilder:validation:MaxLength=128
	// +optional
	WriteKey string `json:"writeKey,omitempty"`
	// The Secret key that holds a secret write key, for servers. It makes the source trusted.
	// +optional
	WriteKeySecretRef *SecretKeyRef `json:"writeKeySecretRef,omitempty"`
	// The origins whose pages may send events, such as https://shop.example or https://*.shop.example. A request
	// without an Origin header is always accepted. Defaults to any origin. At most 100 items, each of at most 300
	// characters.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=300
	// +optional
	Origins []string `json:"origins,omitempty"`

	Capture `json:",inline"`

	// The type of this source's user ids, for a site or app that has its own accounts. Equal ids of different types are
	// different people. Defaults to user.
	// +optional
	UserIDType IDType `json:"userIdType,omitempty"`
	// The tracking plan: a JSON Schema for each event name. An event that violates its schema is rejected, and an event
	// that has no schema is accepted. At most 500 items.
	// +listType=map
	// +listMapKey=event
	// +kubebuilder:validation:MaxItems=500
	// +optional
	Schemas []EventSchema `json:"schemas,omitempty"`
	// Adjusts the built-in bot detection. Events from bots are stored, but belong to no person.
	// +optional
	Bots Bots `json:"bots,omitzero"`
	// Stores the client's IP address in each event, as context.ip. If false, the address is used only for the GeoIP
	// lookup. Defaults to false.
	// +optional
	KeepIPAddresses bool `json:"keepIPAddresses,omitempty"`
	// The maximum number of events per second that each ingest Pod accepts from this source. Above it, clients are told
	// to retry later. Defaults to 1000000. At least 1.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxEventsPerSecond int32 `json:"maxEventsPerSecond,omitempty"`
	// Rejects this source's requests. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Bots holds RE2 patterns for user agents. A pattern ignores case and may match any part of a user agent.
type Bots struct {
	// RE2 patterns for additional user agents to classify as bots. A pattern ignores case and may match any part. At
	// most 200 items, each of at most 256 characters.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Patterns []string `json:"patterns,omitempty"`
	// RE2 patterns for user agents that are never classified as bots. At most 200 items, each of at most 256
	// characters.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Exceptions []string `json:"exceptions,omitempty"`
}

// EventSchema constrains the properties of one event.
type EventSchema struct {
	// The name of the event. Page and screen calls are named Page Viewed and Screen Viewed. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Event string `json:"event"`
	// A JSON Schema for the event's properties, in draft 2020-12 unless $schema names another draft. It cannot refer to
	// external schemas.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Schema json.RawMessage `json:"schema"`
}

// TrackingConfigStatus reports which revision of a source ingest serves, and the source's recent traffic.
type TrackingConfigStatus struct {
	Status `json:",inline"`
	// The metadata.generation that is published to ingest. An invalid edit leaves it unchanged.
	// +optional
	Revision int64 `json:"revision,omitempty"`
	// The number of ready ingest Pods that serve the revision, out of all ready ingest Pods, such as 2/3.
	// +optional
	ServedBy string `json:"servedBy,omitempty"`
	// Whether the source has a secret write key.
	// +optional
	Trusted *bool `json:"trusted,omitempty"`
	// The number of events stored in the last hour, excluding duplicates.
	// +optional
	Accepted *int64 `json:"accepted,omitempty"`
	// The number of events rejected in the last hour. `footfall tail --refused` shows them.
	// +optional
	Rejected *int64 `json:"rejected,omitempty"`
	// The number of events rejected in the last hour, by reason.
	// +optional
	RejectedByReason map[string]int64 `json:"rejectedByReason,omitempty"`
	// The number of events stored in the last hour that have a warning.
	// +optional
	Warnings *int64 `json:"warnings,omitempty"`
}

// TrackingConfig is a source of events: one site, app or server. Its name is stored as each event's source.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall,shortName=source;sources
// +kubebuilder:validation:XValidation:rule="self.metadata.name != 'import'",message="the name import is kept for imported events"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Revision",type=integer,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Served",type=string,JSONPath=`.status.servedBy`,priority=1
// +kubebuilder:printcolumn:name="Trusted",type=boolean,JSONPath=`.status.trusted`
// +kubebuilder:printcolumn:name="Accepted",type=integer,JSONPath=`.status.accepted`,description="In the last hour"
// +kubebuilder:printcolumn:name="Rejected",type=integer,JSONPath=`.status.rejected`,description="In the last hour"
// +kubebuilder:printcolumn:name="Warnings",type=integer,JSONPath=`.status.warnings`,description="In the last hour"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TrackingConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the TrackingConfig.
	Spec TrackingConfigSpec `json:"spec"`
	// The observed state of the TrackingConfig, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status TrackingConfigStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (t *TrackingConfig) CommonStatus() *Status { return &t.Status.Status }

// Suspended reports whether spec.suspend is true.
func (t *TrackingConfig) Suspended() bool { return t.Spec.Suspend }

// TrackingConfigList is a list of TrackingConfigs.
//
// +kubebuilder:object:root=true
type TrackingConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TrackingConfig `json:"items"`
}
