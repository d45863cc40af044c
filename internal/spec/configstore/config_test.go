package configstore

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"footfall.dev/footfall/test/assert"
)

// Parse sorts entries by name and ignores an unknown kind. A write key that two TrackingConfigs (Sources) share belongs
// to the first.
func TestParse_SortsByNameAndResolvesSharedKeys(t *testing.T) {
	config, err := Parse([]corev1.ConfigMap{
		newConfigMap("TrackingConfig", `{"name":"web","keyHash":"shared"}`),
		newConfigMap("TrackingConfig", `{"name":"app","keyHash":"shared"}`),
		newConfigMap("TrackingConfig", `{"name":"server","keyHash":"unique"}`),
		newConfigMap("KindOfALaterRelease", `not JSON`),
	})
	assert.NoError(t, err)
	assert.DeepEqual(t, "names", ListEntryNames(config.Sources), []string{"app", "server", "web"})
	assert.Equal(t, "owner of the shared key", config.SourcesByKeyHash()["shared"].Name, "app")
}

// Invalid JSON fails with an error that names the ConfigMap.
func TestParse_MalformedEntry(t *testing.T) {
	configMap := newConfigMap("Segment", "{")
	configMap.Name = "footfall-segment-vip"
	_, err := Parse([]corev1.ConfigMap{configMap})
	assert.Contains(t, err, "reading ConfigMap footfall-segment-vip")
}

// Only a server rule, a trigger, or a tag or segment that is updated between builds needs the rules worker.
func TestConfig_NeedsRulesWorker(t *testing.T) {
	tests := []struct {
		kind, specJSON string
		expected       bool
	}{
		{kind: "CEPRule", specJSON: `{"runOn":"Server"}`, expected: true},
		{kind: "CEPRule", specJSON: `{"runOn":"Device"}`, expected: false},
		{kind: "TagDefinition", specJSON: `{"refresh":"Live"}`, expected: true},
		{kind: "TagDefinition", specJSON: `{}`, expected: false},
		{kind: "Segment", specJSON: `{"refresh":"Live"}`, expected: true},
		{kind: "Segment", specJSON: `{"onExit":[{"destination":"crm"}]}`, expected: true},
		{kind: "Segment", specJSON: `{}`, expected: false},
	}
	for _, test := range tests {
		config, err := Parse([]corev1.ConfigMap{newConfigMap(test.kind, `{"spec":`+test.specJSON+`}`)})
		assert.NoError(t, err)
		assert.Equal(t, test.kind+" "+test.specJSON, config.NeedsRulesWorker(), test.expected)
	}
}
