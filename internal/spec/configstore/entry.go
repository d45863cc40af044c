package configstore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
)

// Entry is one object's last valid spec, with its metadata, as the operator publishes it to the workers in a ConfigMap.
// Workers of the previous release read its JSON during an upgrade.
type Entry[Spec any] struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	// BuildRequest is the value of the object's v1alpha1.AnnotationBuildRequest.
	BuildRequest string `json:"buildRequest,omitempty"`
	// KeyHash is HashWriteKey of a TrackingConfig's write key.
	KeyHash string `json:"keyHash,omitempty"`
	// Since is when Revision of a CEPRule took effect. It is zero while the rule must not run.
	Since time.Time `json:"since,omitzero"`
	// Revision is a digest of a CEPRule's pattern.
	Revision string `json:"revision,omitempty"`
	// Blocked is true if a Destination must not deliver, because a Secret is unusable or an object that its audience
	// refers to is not built. A Destination's audience is the condition that a person must satisfy to get a message.
	Blocked bool `json:"held,omitempty"`
	// CreatedAt is the creation timestamp of a Destination.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	Spec      Spec      `json:"spec"`
}

// NewEntry returns the entry of object, whose spec is spec. The caller sets the fields that are specific to a kind.
func NewEntry[Spec any](object v1alpha1.Object, spec Spec) Entry[Spec] {
	return Entry[Spec]{
		Name:         object.GetName(),
		UID:          object.GetUID(),
		Generation:   object.GetGeneration(),
		BuildRequest: object.GetAnnotations()[v1alpha1.AnnotationBuildRequest],
		Spec:         spec,
	}
}

// Version returns a hash that changes when the object's spec is edited, it is recreated, or its write key changes.
func (e Entry[Spec]) Version() string {
	return digest.HashJSON(e.UID, e.Generation, e.KeyHash)
}

// EncodeConfigMapData encodes the entry as the data of a ConfigMap.
func (e Entry[Spec]) EncodeConfigMapData() (map[string]string, error) {
	entryJSON, err := json.Marshal(e)
	if err != nil {
		return nil, fmt.Errorf("encoding the entry of %s: %w", e.Name, err)
	}
	return map[string]string{dataKey: string(entryJSON)}, nil
}

// ListEntryNames returns the names of the given entries, in the same order.
func ListEntryNames[Spec any](entries []Entry[Spec]) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// HashWriteKey returns the hexadecimal SHA-256 of key. Publishing the hash keeps secret write keys out of ConfigMaps.
func HashWriteKey(key []byte) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:])
}
