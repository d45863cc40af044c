package v1alpha1

import "reflect"

// AnnotationSuspended has the effect of spec.suspend when its value is "true". `footfall suspend` sets the annotation
// instead of the field because the annotation is not in Git, so a GitOps sync does not revert it.
const AnnotationSuspended = "footfall.dev/suspended"

// SuspendField returns a pointer to object.Spec.Suspend, the flag that pauses the object, so that the caller can read
// or set it without knowing the object's kind. It returns nil if the kind has no such field. It does not modify object.
func SuspendField(object Object) *bool {
	field := reflect.ValueOf(object).Elem().FieldByName("Spec").FieldByName("Suspend")
	if !field.IsValid() {
		return nil
	}
	return field.Addr().Interface().(*bool)
}

// ApplySuspendAnnotation sets spec.suspend if object has AnnotationSuspended. It changes only the in-memory object.
func ApplySuspendAnnotation(object Object) {
	if field := SuspendField(object); field != nil && object.GetAnnotations()[AnnotationSuspended] == "true" {
		*field = true
	}
}
