package controllers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// fieldOwner is the operator's field manager for server-side apply, and the value of labelManagedBy.
	fieldOwner = "footfall"

	labelManagedBy = "app.kubernetes.io/managed-by"
	labelName      = "app.kubernetes.io/name"
	labelComponent = "app.kubernetes.io/component"
)

// applyConfiguration is implemented by client-go's apply configuration A of any kind.
type applyConfiguration[A any] interface {
	runtime.ApplyConfiguration
	GetName() *string
	WithLabels(map[string]string) A
	WithOwnerReferences(...*metav1ac.OwnerReferenceApplyConfiguration) A
}

// applyChild applies desired by server-side apply, with owner as its controller. It skips the request if the fields
// that fieldOwner manages already equal desired; extract is client-go's function that returns those fields for the
// kind. It returns the child as it is after the change, so the caller can detect that the child's status describes an
// older generation. It modifies desired, to which it adds labelManagedBy and the owner reference. If the API server
// rejects the child as invalid, the error is an InvalidSpec conditionError.
func applyChild[O client.Object, A applyConfiguration[A]](
	ctx context.Context, o *operator, owner v1alpha1.Object, desired A, extract func(O, string) (A, error),
) (O, error) {
	desired.WithLabels(map[string]string{labelManagedBy: fieldOwner})
	desired.WithOwnerReferences(metav1ac.OwnerReference().
		WithAPIVersion(v1alpha1.GroupVersion.String()).
		WithKind(getKind(owner)).
		WithName(owner.GetName()).
		WithUID(owner.GetUID()).
		WithController(true))

	key := client.ObjectKey{Namespace: owner.GetNamespace(), Name: *desired.GetName()}
	current := newObject[O]()
	if err := o.client.Get(ctx, key, current); err == nil {
		owned, err := extract(current, fieldOwner)
		if err == nil && isEqualJSON(owned, desired) {
			return current, nil
		}
	}

	if err := o.client.Apply(ctx, desired, client.FieldOwner(fieldOwner), client.ForceOwnership); err != nil {
		err = fmt.Errorf("applying %s %s: %w", getKind(current), key.Name, err)
		if apierrors.IsInvalid(err) {
			return current, newInvalidSpecError(err)
		}
		return current, err
	}
	// Apply has decoded the server's response into desired.
	applied := newObject[O]()
	if err := convertViaJSON(desired, applied); err != nil {
		return current, fmt.Errorf("decoding applied %s %s: %w", getKind(current), key.Name, err)
	}
	return applied, nil
}

// isEqualJSON reports whether a and b have the same JSON encoding.
func isEqualJSON(a, b any) bool {
	aJSON, aErr := json.Marshal(a)
	bJSON, bErr := json.Marshal(b)
	return aErr == nil && bErr == nil && bytes.Equal(aJSON, bJSON)
}

// convertViaJSON encodes the value from as JSON, and decodes the result into the pointer to. It converts between an API
// type and its apply configuration, which have the same JSON encoding.
func convertViaJSON(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}
