//go:build slow

package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestWriteKeys_PublicSecretAndDuplicate checks that only events sent with a secret write key are marked as trusted,
// that the secret key appears in no ConfigMap or Footfall object, and that two sources (TrackingConfigs) cannot share a
// key.
func TestWriteKeys_PublicSecretAndDuplicate(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatSource("server", "writeKeySecretRef: {name: keys, key: server}"),
		formatSource("copy", "writeKey: web"))
	assert.Contains(t, p.WaitForCondition("source/server", "Ready", "False/MissingSecret"), `"keys"`)
	assert.Contains(t, p.WaitForCondition("source/copy", "Stalled", "True/KeyInUse"), `"web"`)

	p.SetSecret("keys", "server=s3cret\n")
	p.WaitUntilReady("source/server")
	p.SendBatch("s3cret", formatTrack("a", "Refunded", "{}"))
	p.SendBatch("web", formatTrack("a", "Paid", "{}"))
	p.WaitForSQL("SELECT source, trusted FROM events ORDER BY source", "server\ttrue\nweb\tfalse")
	assertNotContains(t, p.Kubectl("get", "configmaps,footfall", "-o", "yaml"), "s3cret")
	assert.Equal(t, "status for an unknown key", postEmptyBatch(p, "guess"), http.StatusUnauthorized)
}

func TestAPI_EveryRouteRequiresItsPermission(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatSegment("all", "true"))
	other := sandbox.CreateNamespace(t)
	other.Kubectl("create", "serviceaccount", "footfall-admin")
	p.WaitUntilReady("segment/all")

	api := p.NewAPIClient("footfall-admin")
	for caller, c := range map[string]struct {
		token        string
		granted      []rbac.Permission
		deniedStatus int
	}{
		"no token":          {deniedStatus: http.StatusUnauthorized},
		"invalid token":     {token: "abc", deniedStatus: http.StatusUnauthorized},
		"another namespace": {token: other.CreateToken("footfall-admin"), deniedStatus: http.StatusForbidden},
		"worker":            {token: p.CreateToken("footfall-worker"), deniedStatus: http.StatusForbidden},
		"viewer": {
			token:        p.CreateToken("footfall-viewer"),
			granted:      []rbac.Permission{rbac.ReadCounts},
			deniedStatus: http.StatusForbidden,
		},
		"analyst": {
			token:        p.CreateToken("footfall-analyst"),
			granted:      []rbac.Permission{rbac.ReadCounts, rbac.ReadPeople},
			deniedStatus: http.StatusForbidden,
		},
		"admin": {
			token:        p.CreateToken("footfall-admin"),
			granted:      rbac.Roles[len(rbac.Roles)-1].Permissions,
			deniedStatus: http.StatusForbidden,
		},
	} {
		t.Run(caller, func(t *testing.T) {
			checkRouteAccess(t, api.WithTest(t).WithToken(c.token), c.granted, c.deniedStatus)
		})
	}

	f := newFixture(t, p)
	f.assertFootfallFails("needs the right to create a token for ServiceAccount footfall-analyst",
		"members", "all", "--as", "guest")
	allowGuestToken(p, "footfall-analyst")
	p.Footfall("members", "all", "--as", "guest", "--api-url", p.WorkerURL("api"))
	f.assertFootfallFails(`did you mean "all"?`, "members", "al")
}

// checkRouteAccess calls every route of the OpenAPI file. A route whose permission is not in granted must respond with
// deniedStatus.
func checkRouteAccess(t *testing.T, client *stack.APIClient, granted []rbac.Permission, deniedStatus int) {
	pathParameter := regexp.MustCompile(`{\w+}`)
	for route, operation := range client.Operations {
		method, path, _ := strings.Cut(pathParameter.ReplaceAllString(route, "all"), " ")
		if !slices.Contains(granted, operation.Permission) {
			status, _ := client.Call(method, path, "")
			assert.Equal(t, "status of "+route, status, deniedStatus)
			continue
		}
		// Some responses are endless streams, and some requests lack a parameter, so only authorization is checked.
		response := client.OpenStream(method, path, "")
		if !slices.Contains([]int{http.StatusOK, http.StatusBadRequest, http.StatusNotFound}, response.StatusCode) {
			t.Errorf("%s: expected status 200, 400 or 404, got %s", route, response.Status)
		}
		_ = response.Body.Close()
	}
}
