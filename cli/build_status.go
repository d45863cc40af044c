package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
)

// buildState is the progress of a requested build of one object.
type buildState string

const (
	buildPending   buildState = "pending"
	buildSucceeded buildState = "built"
	buildFailed    buildState = "failed"
	buildSuspended buildState = "suspended"
)

// buildResult is what `footfall build` reports for one object.
type buildResult struct {
	// Name is the object's key in projectSnapshot.objects.
	Name  string     `json:"name"`
	State buildState `json:"state"`
	// People is the number of people in a built object, if its kind has one.
	People *int64 `json:"people,omitempty"`
	// Message explains buildPending or buildFailed.
	Message string `json:"message,omitempty"`
}

var (
	// transientReasons are the reasons of a false Ready condition that resolve without the user's action.
	transientReasons = []string{v1alpha1.ReasonBuilding, v1alpha1.ReasonProjectNotReady, v1alpha1.ReasonRetrying}
	// lastBuildReasons are the reasons that describe the latest build. The next build may clear them.
	lastBuildReasons = []string{v1alpha1.ReasonBuildFailed, v1alpha1.ReasonWaitingForData}
)

// projectSnapshot is a namespace's Project and its buildable objects, as listed at one time.
type projectSnapshot struct {
	project *v1alpha1.Project
	// objects is keyed by tag/NAME, segment/NAME, insight/NAME or dataset/NAME.
	objects map[string]v1alpha1.Buildable
}

// loadProjectSnapshot lists the objects in kube's namespace. Their Suspended methods reflect the suspend annotation.
func loadProjectSnapshot(ctx context.Context, kube client.Client) (*projectSnapshot, error) {
	project, err := findActiveProject(ctx, kube)
	if err != nil {
		return nil, err
	}
	v1alpha1.ApplySuspendAnnotation(project)
	snapshot := &projectSnapshot{project: project, objects: map[string]v1alpha1.Buildable{}}
	for kind, list := range map[string]client.ObjectList{
		"tag":     &v1alpha1.TagDefinitionList{},
		"segment": &v1alpha1.SegmentList{},
		"insight": &v1alpha1.InsightList{},
		"dataset": &v1alpha1.DatasetList{},
	} {
		if err := kube.List(ctx, list); err != nil {
			return nil, fmt.Errorf("listing %ss: %w", kind, err)
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(v1alpha1.Buildable)
			v1alpha1.ApplySuspendAnnotation(object)
			snapshot.objects[kind+"/"+object.GetName()] = object
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// findActiveProject returns the Project in kube's namespace. If there are several, the operator serves only one, which
// alone has a database in its status.
func findActiveProject(ctx context.Context, kube client.Client) (*v1alpha1.Project, error) {
	var projects v1alpha1.ProjectList
	if err := kube.List(ctx, &projects); err != nil {
		return nil, fmt.Errorf("listing Projects: %w", err)
	}
	var active *v1alpha1.Project
	for _, project := range projects.Items {
		if active == nil || project.Status.Database != "" {
			active = &project
		}
	}
	if active == nil {
		return nil, errors.New("this namespace has no Project; name another with -n")
	}
	return active, nil
}

func (s *projectSnapshot) sortedKeys() []string { return slices.Sorted(maps.Keys(s.objects)) }

// listWithDependents returns key, followed by the keys of all objects that depend on it directly or transitively.
func (s *projectSnapshot) listWithDependents(key string) []string {
	allKeys := s.sortedKeys()
	found := []string{key}
	for i := 0; i < len(found); i++ {
		for _, candidate := range allKeys {
			isDependent := slices.Contains(s.objects[candidate].GetBuildStatus().DependsOn, found[i])
			if isDependent && !slices.Contains(found, candidate) {
				found = append(found, candidate)
			}
		}
	}
	return found
}

// getBuildResult derives the state of the requested build from the status of the object with key.
// isFull says whether the request was for a full build, which reads every event again.
func (s *projectSnapshot) getBuildResult(key string, isFull bool) buildResult {
	object := s.objects[key]
	if object == nil {
		return buildResult{Name: key, State: buildFailed, Message: "it was deleted"}
	}
	isHandled := s.hasHandledRequests(object)
	status := object.CommonStatus()
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	fresh := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionFresh)
	switch {
	case object.Suspended():
		return buildResult{Name: key, State: buildSuspended}
	case ready == nil || status.ObservedGeneration != object.GetGeneration():
		return buildResult{Name: key, State: buildPending, Message: "the operator has not seen it"}
	case isFinalFailure(ready, isHandled), fresh != nil && fresh.Reason == v1alpha1.ReasonJobFailed:
		return buildResult{Name: key, State: buildFailed, Message: ready.Message}
	case !isHandled || fresh == nil || ready.Status != metav1.ConditionTrue:
		const message = "it is not built yet; `kubectl get project,jobs` says why"
		return buildResult{Name: key, State: buildPending, Message: message}
	case fresh.Status != metav1.ConditionTrue:
		return buildResult{Name: key, State: buildFailed, Message: fresh.Message}
	case isFull && !slices.ContainsFunc(object.GetBuildStatus().HandledRequests, plan.IsFullBuildRequest):
		// Another request overwrote the annotation before the build Job read it.
		const message = "a later request replaced the request for a full build; run the command again"
		return buildResult{Name: key, State: buildFailed, Message: message}
	}
	return buildResult{Name: key, State: buildSucceeded, People: object.PeopleCount()}
}

// hasHandledRequests reports whether a build of object has handled the current build-request annotations of object and
// of the Project. Another command may have overwritten this command's request, but a build that handles the newer
// request also started after this command's.
func (s *projectSnapshot) hasHandledRequests(object v1alpha1.Buildable) bool {
	for _, annotated := range []client.Object{object, s.project} {
		request := annotated.GetAnnotations()[v1alpha1.AnnotationBuildRequest]
		if request != "" && !slices.Contains(object.GetBuildStatus().HandledRequests, request) {
			return false
		}
	}
	return true
}

// isFinalFailure reports whether the Ready condition ready is false for a reason that waiting will not resolve.
// isHandled says whether the requested build has run.
func isFinalFailure(ready *metav1.Condition, isHandled bool) bool {
	if ready.Status == metav1.ConditionTrue || slices.Contains(transientReasons, ready.Reason) {
		return false
	}
	return isHandled || !slices.Contains(lastBuildReasons, ready.Reason)
}
