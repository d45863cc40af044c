package project

import (
	"errors"
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

func parseSpec(t *testing.T, specYAML string) v1alpha1.ProjectSpec {
	t.Helper()
	var spec v1alpha1.ProjectSpec
	assert.NoError(t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return spec
}

func TestResolveWorker_MergesResourcesWithDefaults(t *testing.T) {
	// Each expected value is "CPU request to limit, memory request to limit".
	for resourcesYAML, expected := range map[string]string{
		"{}":                                     "100m to 2, 256Mi to 2Gi",
		"{requests: {memory: 1Gi}}":              "100m to 2, 1Gi to 2Gi",
		"{requests: {cpu: 3, memory: 8Gi}}":      "3 to 3, 8Gi to 8Gi",
		"{limits: {cpu: 50m, memory: 100Mi}}":    "50m to 50m, 100Mi to 100Mi",
		"{requests: {cpu: 3}, limits: {cpu: 0}}": "3 to 0, 256Mi to 2Gi",
	} {
		settings := Settings{ProjectSpec: parseSpec(t, "rules: {resources: "+resourcesYAML+"}")}
		r := settings.ResolveWorker("rules").Resources
		actual := fmt.Sprintf("%s to %s, %s to %s", r.Requests.Cpu(), r.Limits.Cpu(), r.Requests.Memory(),
			r.Limits.Memory())
		assert.Equal(t, resourcesYAML, actual, expected)
	}
}

func TestCheckPodSettings_NamesInvalidField(t *testing.T) {
	tests := []struct{ specYAML, expectedErr string }{
		{
			specYAML:    "api: {resources: {limits: {memory: 512m}}}",
			expectedErr: "spec.api.resources.limits.memory: 512m is less than the minimum, 32Mi",
		},
		{
			specYAML:    "builds: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}",
			expectedErr: "spec.builds.resources.limits.cpu: 1 is less than the request, 2",
		},
		{
			specYAML:    "placement: {nodeSelector: {pool: big ones}}",
			expectedErr: `spec.placement.nodeSelector: Invalid value: "big ones"`,
		},
		{specYAML: "window: {placement: {spreadAcross: [a b]}}", expectedErr: "spec.window.placement.spreadAcross[0]"},
		{specYAML: "ingest: {ingress: {host: a, annotations: {a b: c}}}",
			expectedErr: "spec.ingest.ingress.annotations"},
	}
	for _, test := range tests {
		t.Run(test.specYAML, func(t *testing.T) {
			spec := parseSpec(t, test.specYAML)
			assert.Contains(t, errors.Join(checkPodSettings(&spec)...), test.expectedErr)
		})
	}
}
