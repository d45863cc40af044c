package controllers

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/test/assert"
)

var updateGolden = flag.Bool("update", false, "rewrite testdata/children.golden.yaml")

// newPublishedConfigMap returns a ConfigMap, in the namespace shop, that carries the spec of an object of kind to the
// workers.
func newPublishedConfigMap(kind, entryJSON string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:      strings.ToLower(kind),
			Namespace: "shop",
			Labels:    map[string]string{"footfall.dev/config": kind},
		},
		Data: map[string]string{"config.json": entryJSON},
	}
}

// TestGolden_Children pins every object that the operator applies for a Project. Selectors are immutable, and a
// changed revision annotation restarts the Pods of existing installations.
func TestGolden_Children(t *testing.T) {
	const goldenPath = "testdata/children.golden.yaml"
	manifest, err := os.ReadFile("testdata/project.yaml")
	assert.NoError(t, err)
	object := &v1alpha1.Project{}
	assert.NoError(t, yaml.UnmarshalStrict(manifest, object))

	var applied []string
	recordApply := func(
		_ context.Context, _ client.WithWatch, child runtime.ApplyConfiguration, _ ...client.ApplyOption,
	) error {
		document, err := yaml.Marshal(child)
		applied = append(applied, string(document))
		return err
	}
	fakeClient := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{Apply: recordApply}).WithObjects(
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "credentials", Namespace: "shop", UID: "secret-uid"},
			Data:       map[string][]byte{"username": []byte("u"), "password": []byte("p"), "ca": []byte("c")},
		},
		newPublishedConfigMap("CEPRule", `{"name":"cart","spec":{"runOn":"Server"}}`),
		newPublishedConfigMap("Destination",
			`{"name":"crm","spec":{"webhook":{"signingSecretRef":{"name":"credentials","key":"password"}}}}`),
	).Build()
	p := &projectScope{
		operator: &operator{
			Options:   Options{Image: "footfall:golden"},
			client:    fakeClient,
			apiReader: fakeClient,
			recorder:  &events.FakeRecorder{},
		},
		object: object,
	}
	assert.NoError(t, p.resolveSettings(t.Context()))
	assert.NoError(t, p.publishProjectSpec(t.Context()))
	assert.NoError(t, p.applyRBAC(t.Context()))
	assert.NoError(t, p.applyWorkers(t.Context()))
	assert.NoError(t, p.startJob(t.Context(), "footfall-build-2026-06-01-00000000", "2026-06-01"))

	actual := strings.Join(applied, "---\n")
	if *updateGolden {
		assert.NoError(t, os.WriteFile(goldenPath, []byte(actual), 0o600))
	}
	expected, err := os.ReadFile(goldenPath)
	assert.NoError(t, err)
	assert.DeepEqual(t, "applied objects", actual, string(expected))
}

// The name of an object's ConfigMap, including the hash in a long name, must not change between versions.
func TestGolden_ConfigMapName(t *testing.T) {
	tag := &v1alpha1.TagDefinition{ObjectMeta: metav1.ObjectMeta{Name: "spend"}}
	assert.Equal(t, "short name", getConfigMapName(tag), "footfall-tagdefinition-spend")
	tag.Name = strings.Repeat("a", 253)
	assert.Equal(t, "end of a long name", getConfigMapName(tag)[230:], "1ebb748996fcf376a7e7f4f")
}

// The name of the build Job for a given plan must not change between versions.
func TestGolden_JobName(t *testing.T) {
	step := &plan.Step{Definition: &plan.Definition{}}
	step.Version = "v1"
	step.Requests = []string{"r1"}
	planned := buildPlan{scheduledDate: "2026-06-01"}
	assert.Equal(t, "nothing due", planned.formatJobName(), "footfall-build-2026-06-01-db407f11")
	planned.dueSteps = []*plan.Step{step}
	assert.Equal(t, "one step due", planned.formatJobName(), "footfall-build-2026-06-01-ee5d9ac1")
}

// The code that acknowledges a change of retention must not change between versions.
func TestGolden_RetentionCode(t *testing.T) {
	since := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, "code", formatRetentionCode(400, "namespace-uid", since), "400d-d7be8c")
}

// The names of the finalizer, the Lease and the field managers must not change between versions.
func TestGolden_ClusterIdentifiers(t *testing.T) {
	assert.Equal(t, "finalizer", dropDataFinalizer, "footfall.dev/drop-data")
	assert.Equal(t, "Lease", leaseName, "footfall-operator")
	assert.Equal(t, "field manager", fieldOwner, "footfall")
	assert.Equal(t, "handover field manager", handoverFieldOwner, "footfall-handover")
}
