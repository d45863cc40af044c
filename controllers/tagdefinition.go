package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

func (o *operator) setUpTagDefinitionController(mgr manager.Manager) error {
	emptyList := &v1alpha1.TagDefinitionList{}
	return o.newBuildableControllerBuilder(mgr, &v1alpha1.TagDefinition{}, emptyList, expr.InputTag).
		Complete(reconciler[*v1alpha1.TagDefinition]{operator: o, reconcileObject: o.reconcileTagDefinition})
}

// reconcileTagDefinition writes the spec of tag to the ConfigMap that the build Jobs read, and copies the statistics of
// its last successful build to its status. It also sets the full names of the tag and of its top values, which derive
// from spec.path.
func (o *operator) reconcileTagDefinition(
	ctx context.Context, tag *v1alpha1.TagDefinition, result *reconcileResult,
) error {
	setStats := func(build buildstore.Result) {
		tag.Status.TagStats = *build.TagStats.DeepCopy()
		tag.Status.Warnings = build.ListWarnings()
		tag.Status.Name = tag.Spec.FullName()
		for i, topValue := range tag.Status.TopValues {
			tag.Status.TopValues[i].Name = tag.Spec.FullName(topValue.Value)
		}
	}
	return reconcileBuildable(ctx, o, tag, tag.Spec, result, plan.CompileTag, setStats)
}
