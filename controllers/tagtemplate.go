package controllers

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
)

func (o *operator) setUpTagTemplateController(mgr manager.Manager) error {
	return o.newDependentControllerBuilder(mgr, &v1alpha1.TagTemplate{}, &v1alpha1.TagTemplateList{}).
		Owns(&corev1.ConfigMap{}).
		Complete(reconciler[*v1alpha1.TagTemplate]{operator: o, reconcileObject: o.reconcileTagTemplate})
}

// reconcileTagTemplate validates template, writes it to the ConfigMap that the build Jobs read, and sets
// status.parameters. The results and errors of running its SQL appear in the status of each tag that uses it.
func (o *operator) reconcileTagTemplate(
	ctx context.Context, template *v1alpha1.TagTemplate, result *reconcileResult,
) error {
	if _, err := plan.CompileTemplate(template.Spec); err != nil {
		return newInvalidSpecError(err)
	}
	if err := publishEntry(ctx, o, template, configstore.NewEntry(template, template.Spec)); err != nil {
		return err
	}
	template.Status.Parameters = formatParameters(template.Spec.Parameters)
	result.readyMessage = "tags can use it"
	_, err := o.getProject(ctx, template.Namespace)
	return err
}

// formatParameters returns parameters in the form "days:Integer=30, brand:String".
func formatParameters(parameters []v1alpha1.Parameter) string {
	declarations := make([]string, len(parameters))
	for i, parameter := range parameters {
		declarations[i] = parameter.Name + ":" + string(parameter.Type)
		if parameter.Default != nil {
			declarations[i] += "=" + string(*parameter.Default)
		}
	}
	return strings.Join(declarations, ", ")
}
