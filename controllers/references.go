package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// getProject returns the Project of namespace. If there are several, the oldest one is the namespace's Project. If
// there is none, it returns a waiting error (see conditionError).
func (o *operator) getProject(ctx context.Context, namespace string) (*v1alpha1.Project, error) {
	var projects v1alpha1.ProjectList
	if err := o.client.List(ctx, &projects, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing Projects in namespace %s: %w", namespace, err)
	}
	if len(projects.Items) == 0 {
		return nil, newWaitingError("NoProject", "waiting for a Project in namespace %s", namespace)
	}
	oldest := slices.MinFunc(projects.Items, func(a, b v1alpha1.Project) int {
		return cmp.Or(
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			// Creation times have a resolution of one second. In a tie, a Project that is already in use comes first.
			cmp.Compare(b.Status.Database, a.Status.Database),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return &oldest, nil
}

// checkProjectReady returns a waiting error if one of stages is stuck, or if the Project of namespace is not Ready. It
// ignores any other stuck stage, and a retention that is not acknowledged.
func (o *operator) checkProjectReady(ctx context.Context, namespace string, stages ...stage.Name) error {
	parent, err := o.getProject(ctx, namespace)
	if err != nil {
		return err
	}
	if err := checkStages(parent, stages...); err != nil {
		return err
	}
	ready := getReadyCondition(parent)
	isIgnored := ready.Reason == reasonRetentionNotAcknowledged || ready.Reason == v1alpha1.ReasonStageStuck
	if ready.Status == metav1.ConditionTrue || isIgnored {
		return nil
	}
	message := cmp.Or(ready.Message, "it has not been reconciled yet")
	return newWaitingError(v1alpha1.ReasonProjectNotReady, "waiting for Project %s: %s", parent.Name, message)
}

// checkWorkerReady returns a waiting error unless checkProjectReady succeeds and parent has deployed the worker of
// role. It is for the rules and dispatch workers, which are deployed only while an object needs them.
func (o *operator) checkWorkerReady(
	ctx context.Context, parent *v1alpha1.Project, role string, stages ...stage.Name,
) error {
	if err := o.checkProjectReady(ctx, parent.Namespace, stages...); err != nil {
		return err
	}
	if parent.Status.Workers[role] == "" {
		return newWaitingError(v1alpha1.ReasonProjectNotReady, "waiting for the %s worker", role)
	}
	return nil
}

// checkReferences returns a waiting error unless every referenced source (TrackingConfig) and Destination is published
// (has a valid spec in its ConfigMap), and every referenced tag and segment is built. Objects that send messages must
// wait for this: without its tag, an audience such as tag('tier') != 'high' would match everyone. An audience is the
// condition that a person must satisfy to fire a rule or to get a message.
func (o *operator) checkReferences(ctx context.Context, namespace string, references []plan.Reference) error {
	for _, reference := range references {
		usableByName, err := o.listReferenceTargets(ctx, namespace, reference.Kind)
		if err != nil {
			return err
		}
		isUsable, exists := usableByName[reference.Name]
		if !exists {
			hint := suggest.FormatHint(reference.Name, slices.Sorted(maps.Keys(usableByName)))
			return newWaitingError(string(plan.BlockMissingReference),
				"%s: there is no %s named %q%s", reference.Location, reference.Kind, reference.Name, hint)
		}
		if !isUsable {
			return newWaitingError(string(plan.BlockUpstream),
				"%s: waiting for %s to be built", reference.Location, reference.Ref)
		}
	}
	return nil
}

// listReferenceTargets maps the name of each object of kind in namespace to whether it is usable. A tag or a segment
// is usable once it is built. A source or a destination is listed, and usable, once it is published.
func (o *operator) listReferenceTargets(
	ctx context.Context, namespace string, kind expr.InputKind,
) (map[string]bool, error) {
	var list client.ObjectList = &corev1.ConfigMapList{}
	options := []client.ListOption{client.InNamespace(namespace), client.UnsafeDisableDeepCopy}
	switch kind {
	case expr.InputTag:
		list = &v1alpha1.TagDefinitionList{}
	case expr.InputSegment:
		list = &v1alpha1.SegmentList{}
	case plan.KindSource:
		options = append(options, client.MatchingLabels{configstore.KindLabel: v1alpha1.KindTrackingConfig})
	case plan.KindDestination:
		options = append(options, client.MatchingLabels{configstore.KindLabel: v1alpha1.KindDestination})
	}
	if err := o.client.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("listing objects of kind %s: %w", kind, err)
	}

	usableByName := map[string]bool{}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if buildable, ok := item.(v1alpha1.Buildable); ok {
			usableByName[buildable.GetName()] = buildable.GetBuildStatus().BuiltAt != nil
			return nil
		}
		// The owner of a published ConfigMap is the object whose spec it holds.
		for _, owner := range item.(client.Object).GetOwnerReferences() {
			usableByName[owner.Name] = true
		}
		return nil
	})
	return usableByName, err
}
