package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProjectSpec defines where a namespace's events are stored, and how its workers run.
type ProjectSpec struct {
	// The IANA time zone that defines calendar days and the build schedule, such as Europe/London. Immutable. At most
	// 64 characters. Defaults to UTC.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// The Kafka cluster that buffers events between ingest and ClickHouse.
	Kafka Kafka `json:"kafka"`
	// The ClickHouse server or cluster that stores events, tags and segments.
	ClickHouse ClickHouse `json:"clickhouse"`
	// The schedule and the Pod settings of the Jobs that build tags, segments, insights and datasets.
	// +kubebuilder:default={}
	// +optional
	Builds Builds `json:"builds,omitzero"`
	// Additional types of id, besides anonymousId and userId, that link events to one person. Only trusted sources can
	// send them, as context.externalIds. At most 32 items.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Identifiers []Identifier `json:"identifiers,omitempty"`
	// The events and traits that are rejected when sent with a public write key. By default, none.
	// +optional
	TrustedOnly TrustedOnly `json:"trustedOnly,omitzero"`
	// The keys of the traits that record an opt-out. For these, true counts from any source, and only a later value from
	// a trusted source replaces it. At most 32 items, each of at most 256 characters. Defaults to [unsubscribed].
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	OptOutTraits []string `json:"optOutTraits,omitzero"`
	// How long after an event a duplicate of it (same source, message id and sender) is dropped. Changing it restarts
	// the window workers. Defaults to 48h.
	// +kubebuilder:default="48h"
	// +optional
	DeduplicationWindow Duration `json:"deduplicationWindow,omitempty"`
	// The ingest worker, which receives events from clients and writes them to Kafka.
	// +optional
	Ingest Ingest `json:"ingest,omitzero"`
	// The window worker, which reads events from Kafka, removes duplicates and stores them in ClickHouse.
	// +optional
	Window Worker `json:"window,omitzero"`
	// The api worker, which serves the CLI, the console and your services.
	// +optional
	API Worker `json:"api,omitzero"`
	// The rules worker, which runs CEPRules, live tags and segments, and triggers. It is deployed only while one of
	// those exists.
	// +optional
	Rules Worker `json:"rules,omitzero"`
	// The dispatch worker, which delivers messages. It is deployed only while a Destination exists.
	// +optional
	Dispatch Dispatch `json:"dispatch,omitzero"`
	// The default scheduling constraints of all the Project's Pods. Each worker's own placement overrides them field by
	// field.
	// +optional
	Placement Placement `json:"placement,omitzero"`
	// The Secrets, in this namespace, with which the Project's Pods pull their image. At most 16 items.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// The number of whole days before today for which events are kept, such as 400d. By default, events are kept
	// forever. Setting or shortening it deletes nothing until the Project has the footfall.dev/acknowledge-retention
	// annotation that its status asks for.
	// +optional
	Retention Days `json:"retention,omitempty"`
	// What happens to the data when the Project or its namespace is deleted. Retain keeps it; Delete drops the database
	// and the topic. Defaults to Retain.
	// +kubebuilder:default=Retain
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Takes ownership of a database and a topic that belong to another namespace or cluster. Without it, such a Project
	// is Stalled. Defaults to false.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
	// Stops builds and the window worker. Ingest keeps accepting events, which wait in Kafka. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// GetOptOutTraits returns OptOutTraits, or its default if it is unset. An empty list means no opt-out traits.
func (s *ProjectSpec) GetOptOutTraits() []string {
	if s.OptOutTraits == nil {
		return []string{"unsubscribed"}
	}
	return s.OptOutTraits
}

// IDType is the name of a type of id, such as phone.
//
// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9_-]*$`
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:XValidation:rule="self != 'anonymous'",message="anonymous is the type of anonymousId"
type IDType string

// Identifier declares a type of id that links events to one person.
type Identifier struct {
	// The name of the type, such as phone: a letter followed by up to 63 letters, digits, underscores and hyphens. The
	// names user and anonymous are reserved.
	// +kubebuilder:validation:XValidation:rule="self != 'user'",message="user is the type of userId"
	Type IDType `json:"type"`
	// Whether a person can have at most one id of this type. A merge that would give a person two is rejected. Defaults
	// to false.
	// +optional
	Unique bool `json:"unique,omitempty"`
}

// TrustedOnly lists the data that only a trusted source (one with a secret write key, or an import) may send.
type TrustedOnly struct {
	// The names of the events that are rejected when sent with a public write key. At most 500 items, each of at most
	// 256 characters.
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Events []string `json:"events,omitempty"`
	// The keys of the traits that are dropped when sent with a public write key. The rest of the event is stored. At
	// most 500 items, each of at most 256 characters.
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Traits []string `json:"traits,omitempty"`
}

// Builds configures the Jobs that build tags, segments, insights and datasets.
type Builds struct {
	// The time of the daily build, as HH:MM in the Project's time zone. Defaults to "02:00".
	// +kubebuilder:default="02:00"
	// +kubebuilder:validation:MaxLength=5
	// +kubebuilder:validation:XValidation:rule="self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')",message="must be a time of day, such as \"02:00\""
	// +optional
	At string `json:"at,omitempty"`
	// The number of days before today for which each day's last build is kept and can be queried in SQL. Each snapshot
	// uses about as much storage as the current build. From 0 to 400. Defaults to 7.
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=400
	// +optional
	SnapshotDays *int32 `json:"snapshotDays,omitempty"`
	PodSettings  `json:",inline"`
}

// ProjectStatus reports where a Project's data is stored, and the state of its workers.
type ProjectStatus struct {
	Status `json:",inline"`
	// The name of the ClickHouse database.
	// +optional
	Database string `json:"database,omitempty"`
	// The in-cluster URLs of the Project's Services.
	// +optional
	Endpoints Endpoints `json:"endpoints,omitzero"`
	// For each worker, the number of ready Pods out of the desired number, such as 2/3.
	// +optional
	Workers map[string]string `json:"workers,omitempty"`
	// The number of Kafka records that are accepted but not yet stored in ClickHouse, or 0 while the sink stage is
	// UpToDate. A record holds one or more events. During a backlog, it is updated only when it has doubled.
	// +optional
	Lag *int64 `json:"lag,omitempty"`
	// The state of each processing stage, in the order in which events pass through them.
	// +listType=map
	// +listMapKey=name
	// +optional
	Stages []StageStatus `json:"stages,omitempty"`
	// Whether Kafka and ClickHouse have ever both responded. Until then, the operator creates nothing in either.
	// +optional
	StoresReached bool `json:"storesReached,omitempty"`
	// The retention period in effect. Absent while events are kept forever.
	// +optional
	Retention Days `json:"retention,omitempty"`
}

// Endpoints holds the in-cluster URLs of a Project's Services.
type Endpoints struct {
	// The URL to which clients send events.
	// +optional
	Ingest string `json:"ingest,omitempty"`
	// The URL of the api worker.
	// +optional
	API string `json:"api,omitempty"`
}

// Project connects a namespace to Kafka and ClickHouse. A namespace has one Project, and every other Footfall object in
// the namespace belongs to it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Database",type=string,JSONPath=`.status.database`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lag`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Project struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the Project.
	Spec ProjectSpec `json:"spec"`
	// The observed state of the Project, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status ProjectStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (p *Project) CommonStatus() *Status { return &p.Status.Status }

// Suspended reports whether spec.suspend is true.
func (p *Project) Suspended() bool { return p.Spec.Suspend }

// ProjectList is a list of Projects.
//
// +kubebuilder:object:root=true
type ProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Project `json:"items"`
}
