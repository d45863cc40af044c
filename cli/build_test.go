package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// newFakeKubeClient returns a client of a namespace with the Project shop, the tag spend and the segment vip.
func newFakeKubeClient(t *testing.T) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	assert.NoError(t, v1alpha1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(
		&v1alpha1.Project{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop"}},
		&v1alpha1.TagDefinition{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "spend"}},
		&v1alpha1.Segment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "vip"}},
	).Build()
}

// getBuildRequests returns the build-request annotation of each object that has one, by the object's name.
func getBuildRequests(t *testing.T, kube client.Client) map[string]string {
	t.Helper()
	snapshot, err := loadProjectSnapshot(t.Context(), kube)
	assert.NoError(t, err)
	requests := map[string]string{}
	objects := []metav1.Object{snapshot.project, snapshot.objects["tag/spend"], snapshot.objects["segment/vip"]}
	for _, object := range objects {
		if request := object.GetAnnotations()[v1alpha1.AnnotationBuildRequest]; request != "" {
			requests[object.GetName()] = request
		}
	}
	return requests
}

func TestRequestBuild_AnnotatesNamedObjectOrProject(t *testing.T) {
	for _, test := range []struct {
		args              []string
		expectedKeys      []string
		expectedAnnotated string
	}{
		{expectedKeys: []string{"segment/vip", "tag/spend"}, expectedAnnotated: "shop"},
		{args: []string{"Segment/vip"}, expectedKeys: []string{"segment/vip"}, expectedAnnotated: "vip"},
		{
			args:              []string{"tagdefinitions.footfall.dev/spend"},
			expectedKeys:      []string{"tag/spend"},
			expectedAnnotated: "spend",
		},
	} {
		t.Run(test.expectedAnnotated, func(t *testing.T) {
			kube := newFakeKubeClient(t)
			keys, err := requestBuild(t.Context(), kube, test.args, false)
			assert.NoError(t, err)
			assert.DeepEqual(t, "keys", keys, test.expectedKeys)
			annotated := slices.Collect(maps.Keys(getBuildRequests(t, kube)))
			assert.DeepEqual(t, "annotated objects", annotated, []string{test.expectedAnnotated})
		})
	}
}

func TestRequestBuild_UnknownNameAnnotatesNothing(t *testing.T) {
	kube := newFakeKubeClient(t)
	_, err := requestBuild(t.Context(), kube, []string{"segment/vip", "tag/spent"}, false)
	assert.Contains(t, err, `"tag/spent" is not tag/NAME`, `did you mean "tag/spend"?`)
	assert.DeepEqual(t, "requests", getBuildRequests(t, kube), map[string]string{})
}

func TestRequestBuild_PrefixesFullRequest(t *testing.T) {
	for _, isFull := range []bool{false, true} {
		kube := newFakeKubeClient(t)
		_, err := requestBuild(t.Context(), kube, []string{"tag/spend"}, isFull)
		assert.NoError(t, err)
		timestamp, hasPrefix := strings.CutPrefix(getBuildRequests(t, kube)["spend"], "full:")
		assert.Equal(t, "has the prefix", hasPrefix, isFull)
		_, err = time.Parse(time.RFC3339Nano, timestamp)
		assert.NoError(t, err)
	}
}

// newBuiltSnapshot returns a snapshot and its only object, the segment vip. The segment is Ready and Fresh, and has
// handled request, which is the Project's build-request annotation.
func newBuiltSnapshot(request string) (*projectSnapshot, *v1alpha1.Segment) {
	project := &v1alpha1.Project{}
	project.Annotations = map[string]string{v1alpha1.AnnotationBuildRequest: request}
	segment := &v1alpha1.Segment{}
	segment.GetBuildStatus().HandledRequests = []string{request}
	segment.CommonStatus().Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue},
		{Type: v1alpha1.ConditionFresh, Status: metav1.ConditionTrue},
	}
	return &projectSnapshot{project: project, objects: map[string]v1alpha1.Buildable{"segment/vip": segment}}, segment
}

// The state of a requested build follows from the object's conditions, generation, suspension and handled requests.
func TestGetBuildResult_States(t *testing.T) {
	for _, test := range []struct {
		name string
		// falseCondition, if set, is the type of a condition that is false with reason.
		falseCondition, reason string
		isUnhandled            bool
		isUnobserved           bool
		isSuspended            bool
		expected               buildState
	}{
		{name: "built", expected: buildSucceeded},
		{name: "request not handled", isUnhandled: true, expected: buildPending},
		{name: "generation not observed", isUnobserved: true, expected: buildPending},
		{name: "suspended", isSuspended: true, isUnhandled: true, expected: buildSuspended},
		{name: "building", falseCondition: "Ready", reason: v1alpha1.ReasonBuilding, expected: buildPending},
		{name: "build failed", falseCondition: "Ready", reason: v1alpha1.ReasonBuildFailed, expected: buildFailed},
		{
			name:           "earlier build failed",
			falseCondition: "Ready",
			reason:         v1alpha1.ReasonBuildFailed,
			isUnhandled:    true,
			expected:       buildPending,
		},
		{name: "invalid spec", falseCondition: "Ready", reason: "Invalid", isUnhandled: true, expected: buildFailed},
		{name: "rebuild failed", falseCondition: "Fresh", reason: v1alpha1.ReasonBuildFailed, expected: buildFailed},
		{
			name:           "Job failed",
			falseCondition: "Fresh",
			reason:         v1alpha1.ReasonJobFailed,
			isUnhandled:    true,
			expected:       buildFailed,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			snapshot, segment := newBuiltSnapshot("request")
			segment.Spec.Suspend = test.isSuspended
			if test.isUnhandled {
				segment.GetBuildStatus().HandledRequests = nil
			}
			if test.isUnobserved {
				segment.Generation++
			}
			if test.falseCondition != "" {
				condition := meta.FindStatusCondition(segment.CommonStatus().Conditions, test.falseCondition)
				condition.Status = metav1.ConditionFalse
				condition.Reason = test.reason
			}
			assert.Equal(t, "state", snapshot.getBuildResult("segment/vip", false).State, test.expected)
		})
	}
}

// A request for a full build (one that reads every event again) is reported as failed if a later, incremental request
// replaced it.
func TestGetBuildResult_FullBuild(t *testing.T) {
	snapshot, _ := newBuiltSnapshot("full:2026-11-01T10:00:00Z")
	assert.Equal(t, "state after a full build", snapshot.getBuildResult("segment/vip", true).State, buildSucceeded)

	snapshot, _ = newBuiltSnapshot("2026-11-01T10:00:01Z")
	result := snapshot.getBuildResult("segment/vip", true)
	assert.Equal(t, "state after an incremental build", result.State, buildFailed)
	assert.Contains(t, result.Message, "a later request replaced the request for a full build")
}

func TestListWithDependents_IsTransitive(t *testing.T) {
	snapshot := &projectSnapshot{objects: map[string]v1alpha1.Buildable{}}
	for key, dependencies := range map[string][]string{
		"segment/a": {"segment/b", "tag/spend"},
		"segment/b": {"tag/spend"},
		"segment/c": {"segment/b"},
		"segment/d": {"tag/other"},
	} {
		snapshot.objects[key] = &v1alpha1.Segment{}
		snapshot.objects[key].GetBuildStatus().DependsOn = dependencies
	}
	expected := []string{"tag/spend", "segment/a", "segment/b", "segment/c"}
	assert.DeepEqual(t, "keys", snapshot.listWithDependents("tag/spend"), expected)
}

func TestPrintBuildResults_FailsIfAnyBuildFailed(t *testing.T) {
	results := []buildResult{
		{Name: "tag/a", State: buildSucceeded, People: new(int64(1))},
		{Name: "tag/b", State: buildFailed, Message: "out of memory"},
	}
	for asJSON, expected := range map[bool]string{
		false: "tag/a  built  1 person\ntag/b  failed\n",
		true: `{"builds":[{"name":"tag/a","state":"built","people":1},` +
			`{"name":"tag/b","state":"failed","message":"out of memory"}]}` + "\n",
	} {
		var out strings.Builder
		assert.Contains(t, printBuildResults(&out, results, asJSON), "tag/b: out of memory")
		assert.Equal(t, "output", out.String(), expected)
	}
}
