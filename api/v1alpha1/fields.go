package v1alpha1

// Expression is a condition or a value in Footfall's subset of CEL, of at most 8192 characters.
//
// +kubebuilder:validation:MaxLength=8192
// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="is empty; quote an expression that starts with !, or YAML drops it"
type Expression string

// Duration is a positive whole number followed by s, m, h or d, such as 30d.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,8}[smhd]$')",message="must be a whole number of up to nine digits and one of s, m, h and d, such as 30d"
type Duration string

// Date is a calendar day in the Project's time zone, such as "2026-12-31".
//
// +kubebuilder:validation:MaxLength=32
type Date string

// Refresh determines when a tag or a segment is updated.
//
// +kubebuilder:validation:Enum=Daily;Live
type Refresh string

// The values of Refresh.
const (
	Daily Refresh = "Daily"
	Live  Refresh = "Live"
)

// SecretRef refers to a Secret in the same namespace.
type SecretRef struct {
	// The name of a Secret in the same namespace. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// SecretKeyRef refers to one key of a Secret in the same namespace.
type SecretKeyRef struct {
	// The name of a Secret in the same namespace. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The key in the Secret's data. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}
