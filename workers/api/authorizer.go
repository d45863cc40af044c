package api

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const (
	// grantTTL is how long a granted permission is cached, and so how long it can still work after it is revoked.
	grantTTL = 10 * time.Second
	// maxCachedGrants is the capacity of that cache.
	maxCachedGrants = 4096
)

// authorizer asks the Kubernetes API server what a caller may do. It sends self-subject reviews with the caller's own
// bearer token, so the worker's ServiceAccount needs no permission for it.
type authorizer struct {
	// client has no credentials of its own.
	client    rest.Interface
	namespace string
	// grants caches the permissions that were allowed. A denial is not cached.
	grants *expirable.LRU[grantKey, struct{}]
}

// grantKey identifies one permission of one token. It holds a hash, so that the cache retains no token.
type grantKey struct {
	tokenHash  [sha256.Size]byte
	permission rbac.Permission
}

// newAuthorizer returns an authorizer for the Project in namespace. It ignores the credentials in restConfig.
func newAuthorizer(restConfig *rest.Config, namespace string) (*authorizer, error) {
	client, err := authorizationclient.NewForConfig(rest.AnonymousClientConfig(restConfig))
	if err != nil {
		return nil, fmt.Errorf("creating the Kubernetes authorization client: %w", err)
	}
	return &authorizer{
		client:    client.RESTClient(),
		namespace: namespace,
		grants:    expirable.NewLRU[grantKey, struct{}](maxCachedGrants, nil, grantTTL),
	}, nil
}

// checkPermission returns nil if the bearer token of r has permission. Otherwise it returns a *wire.Error with status
// 401 for a missing or invalid token, 403 for a denial, or 503 if the API server does not respond. A grant is cached
// for grantTTL, so a permission that was just revoked can still pass.
func (a *authorizer) checkPermission(r *http.Request, permission rbac.Permission) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || strings.TrimSpace(token) == "" {
		return newUnauthenticatedError()
	}
	key := grantKey{tokenHash: sha256.Sum256([]byte(token)), permission: permission}
	if _, ok := a.grants.Get(key); ok {
		return nil
	}

	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace:   a.namespace,
		Verb:        permission.Verb,
		Group:       v1alpha1.GroupVersion.Group,
		Resource:    "projects",
		Subresource: permission.Subresource,
	}
	err := a.client.Post().
		Resource("selfsubjectaccessreviews").
		SetHeader("Authorization", "Bearer "+token).
		Body(review).
		Do(r.Context()).
		Into(review)
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return newUnauthenticatedError()
	case err != nil:
		return newHTTPError(http.StatusServiceUnavailable, "unavailable",
			"the token cannot be checked, because the Kubernetes API server is unavailable")
	case !review.Status.Allowed:
		return newForbiddenError("this token may not %s in namespace %s", permission, a.namespace)
	}
	a.grants.Add(key, struct{}{})
	return nil
}

// hasPermission is checkPermission for an optional permission: a denial returns false instead of an error.
func (a *authorizer) hasPermission(r *http.Request, permission rbac.Permission) (bool, error) {
	err := a.checkPermission(r, permission)
	if httpErr, ok := errors.AsType[*wire.Error](err); ok && httpErr.Status == http.StatusForbidden {
		return false, nil
	}
	return err == nil, err
}

// getUsername returns the Kubernetes user name of the caller of r, which must have passed checkPermission.
func (a *authorizer) getUsername(r *http.Request) (string, error) {
	body, err := a.client.Post().
		AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").
		SetHeader("Authorization", r.Header.Get("Authorization")).
		SetHeader("Content-Type", "application/json").
		SetHeader("Accept", "application/json").
		Body([]byte("{}")).
		DoRaw(r.Context())
	if err != nil {
		return "", fmt.Errorf("creating a SelfSubjectReview: %w", err)
	}
	var review authenticationv1.SelfSubjectReview
	if err := json.Unmarshal(body, &review); err != nil {
		return "", fmt.Errorf("decoding a SelfSubjectReview: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}

// newUnauthenticatedError returns an error with status 401.
func newUnauthenticatedError() error {
	return newHTTPError(http.StatusUnauthorized, "unauthenticated",
		"send a valid Kubernetes token as Authorization: Bearer TOKEN")
}
