package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
)

func (o *operator) setUpDatasetController(mgr manager.Manager) error {
	return o.newBuildableControllerBuilder(mgr, &v1alpha1.Dataset{}, &v1alpha1.DatasetList{}, plan.KindDataset).
		Complete(reconciler[*v1alpha1.Dataset]{operator: o, reconcileObject: o.reconcileDataset})
}

// reconcileDataset writes the spec of dataset to the ConfigMap that the build Jobs read, and copies the statistics of
// its last successful build to its status.
func (o *operator) reconcileDataset(ctx context.Context, dataset *v1alpha1.Dataset, result *reconcileResult) error {
	setStats := func(build buildstore.Result) {
		dataset.Status.DatasetStats = *build.Dataset.DeepCopy()
	}
	return reconcileBuildable(ctx, o, dataset, dataset.Spec, result, plan.CompileDataset, setStats)
}
