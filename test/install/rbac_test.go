//go:build slow

package install

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/tools/clientcmd"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/test/assert"
)

// accessChecker asks the API server whether a user is authorized for a request.
type accessChecker struct {
	t       *testing.T
	reviews authorizationclient.SubjectAccessReviewInterface
}

// assertAccess checks that user is allowed to use verb on resourcePath if expected is true, and is denied otherwise.
// resourcePath is "resource" or "resource/subresource".
func (a accessChecker) assertAccess(expected bool, user, namespace, verb, group, resourcePath string) {
	a.t.Helper()
	resource, subresource, _ := strings.Cut(resourcePath, "/")
	request := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource,
		},
	}}
	review, err := a.reviews.Create(a.t.Context(), request, metav1.CreateOptions{})
	assert.NoError(a.t, err)
	description := fmt.Sprintf("whether %s may %s %s in %s", user, verb, resourcePath, namespace)
	assert.Equal(a.t, description, review.Status.Allowed, expected)
}

// checkRBAC checks what Footfall's three roles, the built-in roles that aggregate them, and the operator may do.
func (c *clusterFixture) checkRBAC() {
	restConfig, err := clientcmd.BuildConfigFromFlags("", c.Env("KUBECONFIG"))
	assert.NoError(c.t, err)
	restConfig.QPS = -1
	access := accessChecker{t: c.t, reviews: authorizationclient.NewForConfigOrDie(restConfig).SubjectAccessReviews()}

	// rbac.Roles is in the same order: viewer, analyst, admin.
	for i, builtInRole := range []string{"view", "edit", "admin"} {
		role := rbac.Roles[i]
		c.checkClusterRole(access, role.Name, role)
		c.checkClusterRole(access, builtInRole, role)
		access.assertAccess(false, role.Name, c.Namespace, "get", "", "secrets")
	}
	access.assertAccess(false, "view", c.Namespace, "create", "", "pods/portforward")

	assert.Contains(c.t, c.Footfall("preview", "segment('best')", "--as", "footfall-viewer"),
		"10 of 40 people", "rounded down")
	_, err = c.TryFootfall("members", "best", "--as", "footfall-viewer")
	assert.Contains(c.t, err, "footfall-analyst")
	assert.Contains(c.t, c.Footfall("members", "best", "--as", "footfall-analyst"), "u40")

	const operator = "system:serviceaccount:" + chartNamespace + ":footfall-operator"
	access.assertAccess(true, operator, c.Namespace, "get", "", "secrets")
	access.assertAccess(false, operator, c.Namespace, "list", "", "secrets")
	access.assertAccess(false, operator, "kube-system", "get", "", "secrets")
	access.assertAccess(false, operator, chartNamespace, "create", "apps", "deployments")
}

// checkClusterRole binds clusterRole to a user of the same name, and checks that the user has the permissions of role.
func (c *clusterFixture) checkClusterRole(access accessChecker, clusterRole string, role rbac.Role) {
	const group = "footfall.dev"
	user := clusterRole
	c.Kubectl("create", "rolebinding", "as-"+user, "--clusterrole", clusterRole, "--user", user)
	assert.WaitUntilEqual(c.t, nil, func() error {
		_, err := c.TryCommand("", "kubectl", "-n", c.Namespace, "get", "segments", "--as", user)
		return err
	})
	for _, plural := range listCRDPlurals(c.t) {
		isAdminOnly := slices.Contains([]string{"projects", "tagtemplates", "trackingconfigs", "destinations"}, plural)
		canPatch := role.Name == "footfall-admin" || role.Name == "footfall-analyst" && !isAdminOnly
		access.assertAccess(true, user, c.Namespace, "list", group, plural)
		access.assertAccess(false, user, "default", "list", group, plural)
		access.assertAccess(canPatch, user, c.Namespace, "patch", group, plural)
		access.assertAccess(false, user, c.Namespace, "update", group, plural+"/status")
	}
	for _, permission := range rbac.Permissions {
		resourcePath := "projects/" + permission.Subresource
		access.assertAccess(role.HasPermission(permission), user, c.Namespace, permission.Verb, group, resourcePath)
	}
}
