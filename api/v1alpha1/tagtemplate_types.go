package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TagTemplateSpec defines a parameterized SQL query that computes tag values.
type TagTemplateSpec struct {
	// The parameters that a TagDefinition can set. The SQL refers to each as {name:Type}, with a ClickHouse type. At
	// most 32 items.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Parameters []Parameter `json:"parameters,omitempty"`
	// One SELECT statement that returns the column `value` and either `person` or `user_id`. The parameter {asOf:Date}
	// is the day that the tag is built for. At most 65536 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	SQL string `json:"sql"`
	// Tables that must contain the last whole day before the SQL runs: yesterday, or the tag's asOf day. Until then,
	// the tag reports WaitingForData. At most 16 items.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	WaitFor []DailyTable `json:"waitFor,omitempty"`
	// The time and memory limits of one execution of the SQL.
	// +optional
	Limits QueryLimits `json:"limits,omitzero"`
}

// ParameterType is the type of a template parameter.
//
// +kubebuilder:validation:Enum=String;Integer;Number;Boolean;Date
type ParameterType string

// Parameter declares a parameter of a TagTemplate.
type Parameter struct {
	// The name by which the SQL refers to the parameter: a letter followed by letters, digits and underscores. At most
	// 64 characters.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][A-Za-z0-9_]*$')",message="must be a letter, and then letters, digits and underscores"
	Name string `json:"name"`
	// The type of the value: String, Integer, Number, Boolean or Date.
	Type ParameterType `json:"type"`
	// The value for a tag that sets none, as a quoted string. Without a default, every tag must set the parameter.
	// +optional
	Default *ParameterValue `json:"default,omitempty"`
}

// ParameterValue is a parameter value of any type, written as a string: "30", "0.5", "true" or "2026-12-31".
//
// +kubebuilder:validation:MaxLength=4096
type ParameterValue string

// DailyTable is a ClickHouse table that an external process loads one day at a time.
type DailyTable struct {
	// The name of the table, as DATABASE.TABLE. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Table string `json:"table"`
	// The table's date or time column. A day counts as loaded once the table has a row for that day or a later one. At
	// most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Column string `json:"column"`
}

// QueryLimits bounds the resources of one query.
type QueryLimits struct {
	// The maximum execution time, up to 6h. Defaults to 10m.
	// +optional
	Time Duration `json:"time,omitempty"`
	// The maximum ClickHouse memory, as a Kubernetes quantity. Defaults to 4Gi.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// TagTemplateStatus reports whether tags can use the template.
type TagTemplateStatus struct {
	Status `json:",inline"`
	// The parameters with their types and defaults, such as days:Integer=30.
	// +optional
	Parameters string `json:"parameters,omitempty"`
}

// TagTemplate is parameterized SQL from which tags are built. No other kind contains SQL, so RBAC can restrict SQL to
// administrators.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Parameters",type=string,JSONPath=`.status.parameters`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TagTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the TagTemplate.
	Spec TagTemplateSpec `json:"spec"`
	// The observed state of the TagTemplate, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status TagTemplateStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (t *TagTemplate) CommonStatus() *Status { return &t.Status.Status }

// Suspended returns false. A TagTemplate cannot be suspended, because only the tags that use it run it.
func (*TagTemplate) Suspended() bool { return false }

// TagTemplateList is a list of TagTemplates.
//
// +kubebuilder:object:root=true
type TagTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TagTemplate `json:"items"`
}
