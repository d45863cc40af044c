package controllers

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/rbac"
)

// workerServiceAccount is the ServiceAccount of every worker and build Job. It can only read ConfigMaps.
const workerServiceAccount = "footfall-worker"

// applyRBAC applies workerServiceAccount, and a ServiceAccount for each of the roles by which the api worker
// authorizes its clients.
func (p *projectScope) applyRBAC(ctx context.Context) error {
	readConfigMaps := rbacv1ac.PolicyRule().
		WithAPIGroups("").
		WithResources("configmaps").
		WithVerbs("get", "list", "watch")
	if err := p.applyServiceAccount(ctx, workerServiceAccount, readConfigMaps); err != nil {
		return err
	}
	for _, role := range rbac.Roles {
		var rules []*rbacv1ac.PolicyRuleApplyConfiguration
		for _, permission := range role.Permissions {
			rule := rbacv1ac.PolicyRule().
				WithAPIGroups(v1alpha1.GroupVersion.Group).
				WithResources("projects/" + permission.Subresource).
				WithVerbs(permission.Verb)
			rules = append(rules, rule)
		}
		if err := p.applyServiceAccount(ctx, role.Name, rules...); err != nil {
			return err
		}
	}
	return nil
}

// applyServiceAccount applies a ServiceAccount, a Role that has rules, and a RoleBinding of the two, all called name.
func (p *projectScope) applyServiceAccount(
	ctx context.Context, name string, rules ...*rbacv1ac.PolicyRuleApplyConfiguration,
) error {
	namespace := p.object.Namespace
	account := corev1ac.ServiceAccount(name, namespace)
	if _, err := applyChild(ctx, p.operator, p.object, account, corev1ac.ExtractServiceAccount); err != nil {
		return err
	}
	role := rbacv1ac.Role(name, namespace).WithRules(rules...)
	if _, err := applyChild(ctx, p.operator, p.object, role, rbacv1ac.ExtractRole); err != nil {
		return err
	}
	binding := rbacv1ac.RoleBinding(name, namespace).
		WithRoleRef(rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(name)).
		WithSubjects(rbacv1ac.Subject().WithKind("ServiceAccount").WithName(name).WithNamespace(namespace))
	_, err := applyChild(ctx, p.operator, p.object, binding, rbacv1ac.ExtractRoleBinding)
	return err
}
