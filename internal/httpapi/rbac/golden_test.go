package rbac

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Users bind their own subjects to these roles and write these verbs and subresources in their own RBAC rules.
func TestRoles_Golden(t *testing.T) {
	const (
		counts = "get projects.footfall.dev --subresource=counts"
		people = "get projects.footfall.dev --subresource=people"
	)
	actual := map[string][]string{}
	for _, role := range Roles {
		for _, permission := range role.Permissions {
			actual[role.Name] = append(actual[role.Name], permission.String())
		}
	}
	assert.DeepEqual(t, "permissions by role", actual, map[string][]string{
		"footfall-viewer":  {counts},
		"footfall-analyst": {counts, people},
		"footfall-admin": {
			counts,
			people,
			"create projects.footfall.dev --subresource=events",
			"create projects.footfall.dev --subresource=sends",
			"create projects.footfall.dev --subresource=removals",
			"get projects.footfall.dev --subresource=exports",
		},
	})
}
