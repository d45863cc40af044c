package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EventDefinitionSpec gives an event name to the captured clicks on a set of elements. Set exactly one of web and app.
//
// +kubebuilder:validation:XValidation:rule="has(self.web) != has(self.app)",message="needs exactly one of web and app"
type EventDefinitionSpec struct {
	// The event name, which can be used wherever the name of a tracked event can. Several definitions may share a name,
	// and events that clients send under that name match too. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Event string `json:"event"`

	Elements `json:",inline"`
	// Makes the definition match nothing. Objects that use its event name are rebuilt without it. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Elements selects elements of a site or of an app.
type Elements struct {
	// Selects elements of a site. A click must match every attribute that is set, and at least one must be set.
	// +optional
	Web *WebElements `json:"web,omitempty"`
	// Selects elements of an app. A click must match every attribute that is set, and at least one must be set.
	// +optional
	App *AppElements `json:"app,omitempty"`
}

// Glob is a pattern that must match a whole string. In it, * matches any characters and \* matches an asterisk.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=2048
type Glob string

// ElementPath is the path from the root to an element, such as /html/body/ul/li/a. A step matches at any position among
// its siblings, * matches any one name, and // matches any number of steps.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=4096
type ElementPath string

// WebElements matches the attributes that the browser SDK captures with each click.
type WebElements struct {
	// A pattern for the page's host name, without a port, such as shop.example or "*.shop.example". An asterisk matches
	// any characters.
	// +optional
	Domain Glob `json:"domain,omitempty"`
	// A pattern for the page's URL path, such as /item/*.
	// +optional
	Path Glob `json:"path,omitempty"`
	// A pattern for the page's query string as captured. It contains only the values that the TrackingConfig's
	// allowedQuery keeps.
	// +optional
	Query Glob `json:"query,omitempty"`
	// The path of tag names from the root to the element, such as /html/body/ul/li/a, without positions. In it, *
	// matches any one name, and // matches any number of steps.
	// +optional
	XPath ElementPath `json:"xpath,omitempty"`
	// A pattern for the element's text.
	// +optional
	Value Glob `json:"value,omitempty"`
	// The element's position in its list, starting at 1.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Index *int32 `json:"index,omitempty"`
	// A pattern for the URL that the element links to.
	// +optional
	Link Glob `json:"link,omitempty"`
}

// AppElements matches the attributes that an app sends with each click.
type AppElements struct {
	// A pattern for the screen name. An asterisk matches any characters.
	// +optional
	AppPage Glob `json:"appPage,omitempty"`
	// The path of views from the root to the element. A step may have a position, as in /List/Row[2]. In it, * matches
	// any one name, and // matches any number of steps.
	// +optional
	ElemPath ElementPath `json:"elemPath,omitempty"`
	// A pattern for the element's text.
	// +optional
	Value Glob `json:"value,omitempty"`
	// The element's position in its list. At least 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Index *int32 `json:"index,omitempty"`
}

// EventDefinitionStatus counts the recent clicks that the current spec matches.
type EventDefinitionStatus struct {
	Status `json:",inline"`
	// The number of matching clicks in the last seven days, excluding bots.
	// +optional
	Matches *int64 `json:"matches,omitempty"`
	// The time of the latest matching click in the last seven days.
	// +optional
	LastMatchAt *metav1.Time `json:"lastMatchAt,omitempty"`
}

// EventDefinition gives an event name to captured clicks, including those that are already stored.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall,shortName=eventdef;eventdefs
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Event",type=string,JSONPath=`.spec.event`
// +kubebuilder:printcolumn:name="Matches",type=integer,JSONPath=`.status.matches`
// +kubebuilder:printcolumn:name="Last match",type=date,JSONPath=`.status.lastMatchAt`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EventDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the EventDefinition.
	Spec EventDefinitionSpec `json:"spec"`
	// The observed state of the EventDefinition, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status EventDefinitionStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (d *EventDefinition) CommonStatus() *Status { return &d.Status.Status }

// Suspended reports whether spec.suspend is true.
func (d *EventDefinition) Suspended() bool { return d.Spec.Suspend }

// EventDefinitionList is a list of EventDefinitions.
//
// +kubebuilder:object:root=true
type EventDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EventDefinition `json:"items"`
}
