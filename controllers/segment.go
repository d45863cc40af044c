package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

func (o *operator) setUpSegmentController(mgr manager.Manager) error {
	return o.newBuildableControllerBuilder(mgr, &v1alpha1.Segment{}, &v1alpha1.SegmentList{}, expr.InputSegment).
		Complete(reconciler[*v1alpha1.Segment]{operator: o, reconcileObject: o.reconcileSegment})
}

// reconcileSegment writes the spec of segment to the ConfigMap that the build Jobs read, and copies the member counts
// of its last successful build to its status.
func (o *operator) reconcileSegment(ctx context.Context, segment *v1alpha1.Segment, result *reconcileResult) error {
	setStats := func(build buildstore.Result) {
		segment.Status.SegmentStats = *build.SegmentStats.DeepCopy()
		segment.Status.Warnings = build.ListWarnings()
	}
	return reconcileBuildable(ctx, o, segment, segment.Spec, result, plan.CompileSegment, setStats)
}
