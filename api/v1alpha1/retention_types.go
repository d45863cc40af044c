package v1alpha1

const (
	// AnnotationAcknowledgeRetention confirms that a shorter spec.retention may delete events. Its value must be
	// the code in the message of the Project's Ready condition.
	AnnotationAcknowledgeRetention = "footfall.dev/acknowledge-retention"
	// AnnotationRestoring stops all use of a Project's database while its value is "true". Only ingest keeps running.
	AnnotationRestoring = "footfall.dev/restoring"
)

// Days is a positive whole number of days followed by d, such as 400d.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,8}d$')",message="must be a whole number of days, such as 400d"
type Days string

// DeletionPolicy determines what happens to a Project's data when the Project is deleted.
//
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The values of DeletionPolicy.
const (
	Retain DeletionPolicy = "Retain"
	Delete DeletionPolicy = "Delete"
)
