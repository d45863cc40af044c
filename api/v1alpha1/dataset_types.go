package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatasetSpec defines an experiment table with one row for each day, person and bucket.
type DatasetSpec struct {
	// The name of the TrackingConfig whose Page Report events are the exposures: the events that put a person in a
	// bucket. Optional with `exposure`, where it defaults to any source. At most 253 characters.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Source string `json:"source,omitempty"`
	// The name of one of the source's pages, to use only that page's reports. Defaults to every page. At most 253
	// characters.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Page string `json:"page,omitempty"`
	// The events to use as exposures instead of Page Report events.
	// +optional
	Exposure *Selection `json:"exposure,omitempty"`
	// A table or view of your own to read instead of events. It must be in the Project's database, have a name that
	// starts with supplied_, and have the columns date, user_id and bucket_id, and one column for each index and tag.
	// At most 200 characters.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Table string `json:"table,omitempty"`
	// The period that the dataset covers.
	Range Range `json:"range"`
	// An expression for the experiment bucket (variant) of an exposure, such as properties.bucket. An exposure for
	// which it has no value is excluded. Required for `analysis`.
	// +optional
	Bucket Expression `json:"bucket,omitempty"`
	// The names of the source's indexes to sum, one column each. With `exposure`, these are numeric properties of the
	// exposure events. At most 32 items, each of at most 253 characters.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Indexes []string `json:"indexes,omitempty"`
	// Additional index columns, computed from each person's events from their first exposure onwards. At most 16 items.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Events []EventIndex `json:"events,omitempty"`
	// The names of tags to include, one column each, with the value from before the person's first exposure. At most 32
	// items, each of at most 253 characters.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Tags []string `json:"tags,omitempty"`
	// Compares each bucket with a control bucket, with the person as the unit. By default, no analysis runs.
	// +optional
	Analysis *Analysis `json:"analysis,omitempty"`
	// Stops building the dataset, which keeps its last rows and statistics. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// EventIndex is a metric of a Dataset: a number for each person, computed from their events.
type EventIndex struct {
	// The name of the column. At most 253 characters.
	// +kubebuilder:validation:MaxLength=253
	Name      string `json:"name"`
	Selection `json:",inline"`
	// An expression for the number that each event adds, such as properties.total. Defaults to 1, which counts the
	// events.
	// +optional
	Of Expression `json:"of,omitempty"`
}

// Analysis configures the comparison of an experiment's buckets.
type Analysis struct {
	// The bucket that the other buckets are compared with. At most 200 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	Control string `json:"control"`
	// The name of the index on which to search for tag groups that a bucket affects differently. At most 253
	// characters.
	// +kubebuilder:validation:MaxLength=253
	Goal string `json:"goal"`
	// The planned weight of each bucket, such as {A: 90, B: 10}. Status warns if the observed split departs from it. It
	// must include the control. Defaults to equal weights. At most 20 keys.
	// +kubebuilder:validation:MaxProperties=20
	// +optional
	Split map[string]int32 `json:"split,omitempty"`
}

// DatasetStatus describes the dataset's last successful build.
type DatasetStatus struct {
	Status       `json:",inline"`
	BuildStatus  `json:",inline"`
	DatasetStats `json:",inline"`
}

// Dataset is a table, rebuilt daily, of what the people in an experiment did, with an optional analysis.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Rows",type=integer,JSONPath=`.status.rows`
// +kubebuilder:printcolumn:name="Headline",type=string,JSONPath=`.status.headline`
// +kubebuilder:printcolumn:name="Built For",type=string,JSONPath=`.status.builtFor`
// +kubebuilder:printcolumn:name="Fresh",type=string,JSONPath=`.status.conditions[?(@.type=="Fresh")].status`
// +kubebuilder:printcolumn:name="Table",type=string,JSONPath=`.status.table`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Dataset struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the Dataset.
	Spec DatasetSpec `json:"spec"`
	// The observed state of the Dataset, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status DatasetStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (d *Dataset) CommonStatus() *Status { return &d.Status.Status }

// Suspended reports whether spec.suspend is true.
func (d *Dataset) Suspended() bool { return d.Spec.Suspend }

// GetBuildStatus returns the status fields that describe the last successful build.
func (d *Dataset) GetBuildStatus() *BuildStatus { return &d.Status.BuildStatus }

// PeopleCount returns the number of people in the last successful build, or nil if it is unknown.
func (d *Dataset) PeopleCount() *int64 { return d.Status.People }

// DatasetList is a list of Datasets.
//
// +kubebuilder:object:root=true
type DatasetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Dataset `json:"items"`
}
