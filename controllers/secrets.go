package controllers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/spec/project"
)

// maxEnvValueBytes is just below Linux's limit of 128 KiB for one environment variable.
const maxEnvValueBytes = 127 << 10

// secretValue is the value of one key of a Secret. Its JSON encoding is hashed into annotationRevision.
type secretValue struct {
	Value string `json:"Value"`
	// UID is the UID of the Secret. It salts that hash, so that a reader of the annotation cannot guess Value from it.
	UID types.UID `json:"UID"`
}

// secretValues holds the value of each entry of a project.SecretRefs, keyed by environment variable.
type secretValues map[string]secretValue

// getValue returns the value for variable, or "" if there is none.
func (v secretValues) getValue(variable string) string {
	return v[variable].Value
}

// readSecrets returns the values of refs, or a waiting error (see conditionError) if a Secret or a key is missing. It
// reads from the API server, because an informer would keep every Secret of the cluster in memory.
func (o *operator) readSecrets(ctx context.Context, namespace string, refs project.SecretRefs) (secretValues, error) {
	values := secretValues{}
	secretsByName := map[string]*corev1.Secret{}
	for _, variable := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[variable]
		secret := secretsByName[ref.Name]
		if secret == nil {
			secret = &corev1.Secret{}
			err := o.apiReader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, secret)
			if apierrors.IsNotFound(err) {
				return nil, newWaitingError("MissingSecret", "there is no Secret named %q", ref.Name)
			}
			if err != nil {
				return nil, fmt.Errorf("getting Secret %q: %w", ref.Name, err)
			}
			secretsByName[ref.Name] = secret
		}
		value, ok := secret.Data[ref.Key]
		if !ok {
			hint := suggest.FormatHint(ref.Key, slices.Sorted(maps.Keys(secret.Data)))
			return nil, newWaitingError("MissingSecret", "Secret %q has no key %q%s", ref.Name, ref.Key, hint)
		}
		values[variable] = secretValue{Value: string(value), UID: secret.UID}
	}
	return values, nil
}

// readEnvSecrets returns the values of refs, for use as environment variables. It returns a waiting error if one is
// missing. It returns a stalled error, one that only the user can resolve, for a value with which no container could
// start: one that has a NUL byte or exceeds maxEnvValueBytes.
func (o *operator) readEnvSecrets(
	ctx context.Context, namespace string, refs project.SecretRefs,
) (secretValues, error) {
	values, err := o.readSecrets(ctx, namespace, refs)
	if err != nil {
		return nil, err
	}
	for _, variable := range slices.Sorted(maps.Keys(refs)) {
		value := values.getValue(variable)
		if len(value) > maxEnvValueBytes || strings.ContainsRune(value, 0) {
			return nil, newInvalidCredentialsError(fmt.Errorf(
				"key %q of Secret %q must be text of at most %d KiB; certificates and keys go in PEM",
				refs[variable].Key, refs[variable].Name, maxEnvValueBytes>>10))
		}
	}
	return values, nil
}

// newInvalidCredentialsError returns a stalled error for a Secret value that cannot be used.
func newInvalidCredentialsError(cause error) error {
	return newStalledError("InvalidCredentials", cause)
}
