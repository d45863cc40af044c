package api

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/openapi"
	"footfall.dev/footfall/workers"
)

const testNamespace = "shop"

// The tokens that newFakeKubernetes accepts by default.
const (
	viewerToken = "footfall-viewer"
	adminToken  = "footfall-admin"
)

// fakeKubernetes serves the self-subject reviews of the Kubernetes API. A token is also its user's name.
type fakeKubernetes struct {
	httpServer *httptest.Server
	// permissionsByToken must not change after the first request.
	permissionsByToken map[string][]rbac.Permission
	accessReviewCount  atomic.Int64
}

// newFakeKubernetes returns a fake Kubernetes API server, and an authorizer that calls it. The fake accepts the name of
// any role in rbac.Roles as a token with that role's permissions.
func newFakeKubernetes(t *testing.T) (*fakeKubernetes, *authorizer) {
	fake := &fakeKubernetes{permissionsByToken: map[string][]rbac.Permission{}}
	for _, role := range rbac.Roles {
		fake.permissionsByToken[role.Name] = role.Permissions
	}
	fake.httpServer = httptest.NewServer(fake)
	t.Cleanup(fake.httpServer.Close)
	// The worker's own token has every permission, and must never be used on a caller's behalf.
	restConfig := &rest.Config{Host: fake.httpServer.URL, BearerToken: adminToken, QPS: -1}
	authorizer, err := newAuthorizer(restConfig, testNamespace)
	assert.NoError(t, err)
	return fake, authorizer
}

// ServeHTTP responds to a SelfSubjectReview or a SelfSubjectAccessReview, and counts the latter in accessReviewCount.
func (f *fakeKubernetes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	permissions, isKnown := f.permissionsByToken[token]
	if !isKnown {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if strings.HasSuffix(r.URL.Path, "/selfsubjectreviews") {
		var review authenticationv1.SelfSubjectReview
		review.Status.UserInfo.Username = token
		workers.WriteJSON(w, http.StatusCreated, review)
		return
	}
	f.accessReviewCount.Add(1)
	var review authorizationv1.SelfSubjectAccessReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	attributes := review.Spec.ResourceAttributes
	isProject := attributes.Namespace == testNamespace && attributes.Group == "footfall.dev" &&
		attributes.Resource == "projects"
	requested := rbac.Permission{Verb: attributes.Verb, Subresource: attributes.Subresource}
	review.Status.Allowed = isProject && slices.Contains(permissions, requested)
	workers.WriteJSON(w, http.StatusCreated, review)
}

// newTestRequest returns an in-process request. pattern is a method and a path, whose wildcards are replaced by "x".
func newTestRequest(pattern, authorization string) *http.Request {
	method, path, _ := strings.Cut(pattern, " ")
	request := httptest.NewRequest(method, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x"), nil)
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return request
}

// The routes and their permissions come from openapi.yaml. The server has no stores, so a handler that ran would panic.
func TestRoutes_RejectCallerWithoutPermission(t *testing.T) {
	spec, err := openapi.Parse(openAPIDocument)
	assert.NoError(t, err)
	fake, authorizer := newFakeKubernetes(t)
	getTokenWithout := func(permission rbac.Permission) string { return "all-but-" + permission.Subresource }
	for _, missing := range rbac.Permissions {
		isMissing := func(permission rbac.Permission) bool { return permission == missing }
		fake.permissionsByToken[getTokenWithout(missing)] = slices.DeleteFunc(slices.Clone(rbac.Permissions), isMissing)
	}
	handler := (&server{authorizer: authorizer}).newHandler()

	assert.AtLeast(t, "operation count", len(spec.Operations), 43)
	for pattern, operation := range spec.Operations {
		t.Run(pattern, func(t *testing.T) {
			insufficientToken := getTokenWithout(operation.Permission)
			tests := []struct {
				authorization  string
				expectedStatus int
				expectedBody   string
			}{
				{"", http.StatusUnauthorized, `"unauthenticated"`},
				{"Bearer ", http.StatusUnauthorized, `"unauthenticated"`},
				{"Bearer unknown", http.StatusUnauthorized, `"unauthenticated"`},
				{"Basic " + adminToken, http.StatusUnauthorized, `"unauthenticated"`},
				{"Bearer " + insufficientToken, http.StatusForbidden, operation.Permission.String()},
			}
			for _, test := range tests {
				response := httptest.NewRecorder()
				handler.ServeHTTP(response, newTestRequest(pattern, test.authorization))
				assert.Equal(t, "status for "+strconv.Quote(test.authorization), response.Code, test.expectedStatus)
				assert.Contains(t, response.Body.String(), test.expectedBody)
			}
		})
	}
}

func TestAuthorizer_CachesOnlyGrants(t *testing.T) {
	fake, authorizer := newFakeKubernetes(t)
	tests := []struct {
		name       string
		token      string
		permission rbac.Permission
		expected   bool
		// expectedReviewCount is the total after this check.
		expectedReviewCount int64
	}{
		{"first grant", adminToken, rbac.ReadPeople, true, 1},
		{"cached grant", adminToken, rbac.ReadPeople, true, 1},
		{"other permission", viewerToken, rbac.ReadCounts, true, 2},
		{"denial after grants to the same token and of the same permission", viewerToken, rbac.ReadPeople, false, 3},
		{"repeated denial", viewerToken, rbac.ReadPeople, false, 4},
	}
	for _, test := range tests {
		allowed, err := authorizer.hasPermission(newTestRequest("GET /", "Bearer "+test.token), test.permission)
		assert.NoError(t, err)
		assert.Equal(t, test.name, allowed, test.expected)
		assert.Equal(t, "review count after "+test.name, fake.accessReviewCount.Load(), test.expectedReviewCount)
	}
}

// TestRoutes_KubernetesUnavailable checks that a route responds with status 503 and Retry-After if the caller's token
// cannot be checked.
func TestRoutes_KubernetesUnavailable(t *testing.T) {
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer failing.Close()
	authorizer, err := newAuthorizer(&rest.Config{Host: failing.URL}, testNamespace)
	assert.NoError(t, err)

	response := httptest.NewRecorder()
	handler := (&server{authorizer: authorizer}).newHandler()
	handler.ServeHTTP(response, newTestRequest("GET /v1/openapi.yaml", "Bearer "+adminToken))

	assert.Equal(t, "status", response.Code, http.StatusServiceUnavailable)
	assert.Equal(t, "Retry-After", response.Header().Get("Retry-After"), "1")
}
