package api

import (
	"testing"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/openapi"
)

func TestOpenAPI_ListsEveryRouteWithItsPermission(t *testing.T) {
	spec, err := openapi.Parse(openAPIDocument)
	assert.NoError(t, err)
	expected := map[string]rbac.Permission{}
	for pattern, operation := range spec.Operations {
		expected[pattern] = operation.Permission
	}
	actual := map[string]rbac.Permission{}
	for _, route := range new(server).listRoutes() {
		actual[route.pattern] = route.permission
	}
	assert.DeepEqual(t, "permission by route", actual, expected)
}
