package configstore

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// goldenEntryJSON is the ConfigMap data of goldenEntry. Workers of the previous release read it during an upgrade.
const goldenEntryJSON = `{"name":"vip","uid":"u1","generation":3,"buildRequest":"r1","keyHash":"k1",` +
	`"since":"2026-06-01T12:00:00.123Z","revision":"v1","held":true,"spec":{"match":"true"}}`

var goldenEntry = Entry[v1alpha1.SegmentSpec]{
	Name:         "vip",
	UID:          "u1",
	Generation:   3,
	BuildRequest: "r1",
	KeyHash:      "k1",
	Since:        time.Date(2026, 6, 1, 12, 0, 0, 123e6, time.UTC),
	Revision:     "v1",
	Blocked:      true,
	Spec:         v1alpha1.SegmentSpec{Match: "true"},
}

// newConfigMap returns a ConfigMap like the one that the operator writes for an object of the given kind.
func newConfigMap(kind, entryJSON string) corev1.ConfigMap {
	return corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"footfall.dev/config": kind}},
		Data:       map[string]string{"config.json": entryJSON},
	}
}

// The JSON of an Entry in its ConfigMap must not change between versions, and must decode to the same Entry.
func TestGolden_EntryJSON(t *testing.T) {
	data, err := goldenEntry.EncodeConfigMapData()
	assert.NoError(t, err)
	assert.DeepEqual(t, "encoded", data, map[string]string{"config.json": goldenEntryJSON})

	config, err := Parse([]corev1.ConfigMap{newConfigMap("Segment", goldenEntryJSON)})
	assert.NoError(t, err)
	assert.DeepEqual(t, "decoded", config.Segments, []Entry[v1alpha1.SegmentSpec]{goldenEntry})
}

// Each value of the kind label must keep selecting the same list of Config.
func TestGolden_KindLabels(t *testing.T) {
	var configMaps []corev1.ConfigMap
	kinds := []string{
		"Project", "TrackingConfig", "EventDefinition", "TagDefinition", "TagTemplate",
		"Segment", "CEPRule", "Insight", "Dataset", "Destination",
	}
	for _, kind := range kinds {
		configMaps = append(configMaps, newConfigMap(kind, `{"name":"`+kind+`"}`))
	}
	config, err := Parse(configMaps)
	assert.NoError(t, err)
	assert.DeepEqual(t, "entry names", []string{
		config.Projects[0].Name, config.Sources[0].Name, config.Events[0].Name, config.Tags[0].Name,
		config.Templates[0].Name, config.Segments[0].Name, config.Rules[0].Name, config.Insights[0].Name,
		config.Datasets[0].Name, config.Destinations[0].Name,
	}, kinds)
}

// The version hash of an Entry and the hash of a write key must not change between releases.
func TestGolden_Hashes(t *testing.T) {
	assert.Equal(t, "version", goldenEntry.Version(), "a7e625a8a1ed4bba74940f760cc61ec1")
	assert.Equal(t, "key hash", HashWriteKey([]byte("key")),
		"2c70e12b7a0646f92279f427c7b38e7334d8e5389cff167a1dc30e73f826b683")
}

// SuspendEntry sets spec.suspend, drops the field since, and keeps the rest of the JSON.
func TestGolden_SuspendedEntry(t *testing.T) {
	configMap := newConfigMap("Segment", goldenEntryJSON)
	changed, err := SuspendEntry(&configMap)
	assert.NoError(t, err)
	assert.Equal(t, "changed", changed, true)
	assert.Equal(t, "data", configMap.Data["config.json"],
		`{"name":"vip","uid":"u1","generation":3,"buildRequest":"r1","keyHash":"k1",`+
			`"revision":"v1","held":true,"spec":{"match":"true","suspend":true}}`)
}
