package configstore

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// SuspendEntry marks the object whose spec configMap carries as suspended, which tells the workers to stop running it.
// configMap holds an Entry of any kind as JSON. SuspendEntry sets that entry's spec.suspend to true, and clears its
// Since (the time at which a rule took effect), because a rule with a zero Since does not run.
//
// It modifies configMap.Data in memory, and the caller must write the ConfigMap to the cluster. changed is false if the
// entry is already suspended or has no spec.
func SuspendEntry(configMap *corev1.ConfigMap) (changed bool, err error) {
	var entry Entry[map[string]json.RawMessage]
	if err := json.Unmarshal([]byte(configMap.Data[dataKey]), &entry); err != nil {
		return false, fmt.Errorf("reading ConfigMap %s: %w", configMap.Name, err)
	}
	if entry.Spec == nil || string(entry.Spec["suspend"]) == "true" {
		return false, nil
	}
	entry.Spec["suspend"] = json.RawMessage("true")
	entry.Since = time.Time{}
	data, err := entry.EncodeConfigMapData()
	if err != nil {
		return false, err
	}
	configMap.Data = data
	return true, nil
}
