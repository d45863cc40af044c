package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
)

func (o *operator) setUpInsightController(mgr manager.Manager) error {
	return o.newBuildableControllerBuilder(mgr, &v1alpha1.Insight{}, &v1alpha1.InsightList{}, plan.KindInsight).
		Complete(reconciler[*v1alpha1.Insight]{operator: o, reconcileObject: o.reconcileInsight})
}

// reconcileInsight writes the spec of insight to the ConfigMap that the build Jobs read, and copies the result of its
// last successful build to its status.
func (o *operator) reconcileInsight(ctx context.Context, insight *v1alpha1.Insight, result *reconcileResult) error {
	setStats := func(build buildstore.Result) {
		insight.Status.InsightStats = *build.Insight.DeepCopy()
		insight.Status.Warnings = build.ListWarnings()
	}
	return reconcileBuildable(ctx, o, insight, insight.Spec, result, plan.CompileInsight, setStats)
}
