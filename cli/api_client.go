package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// apiClient makes HTTP requests to a Project's api worker. A response other than 200 is returned as a *wire.Error.
type apiClient struct {
	baseURL string
	// token is a Kubernetes ServiceAccount token. The api worker derives the caller's permissions from it.
	token string
}

// connectAPI returns a client whose token has the given permission. Its port-forward, if any, stays open until ctx
// ends.
func (g *globalFlags) connectAPI(ctx context.Context, permission rbac.Permission) (*apiClient, error) {
	return g.connectAPIWithRoles(ctx, rbac.ListRolesWithPermission(permission))
}

// connectAPIWithRoles is connectAPI with the first element of roles for which the user may create a token.
func (g *globalFlags) connectAPIWithRoles(ctx context.Context, roles []rbac.Role) (*apiClient, error) {
	config, namespace, err := g.loadKubeconfig()
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("creating a Kubernetes client: %w", err)
	}
	token, err := createRoleToken(ctx, core, namespace, roles)
	if err != nil {
		return nil, err
	}
	baseURL := strings.TrimSuffix(g.apiURL, "/")
	if baseURL == "" {
		baseURL, err = forwardToAPIPod(ctx, config, core, namespace)
		if err != nil {
			return nil, err
		}
	}
	return &apiClient{baseURL: baseURL, token: token}, nil
}

// connectAPIForCounts returns a client with rbac.ReadPeople, which gets exact counts. If the user may not have that
// permission, it falls back to rbac.ReadCounts, which gets rounded ones.
func (g *globalFlags) connectAPIForCounts(ctx context.Context) (*apiClient, error) {
	api, err := g.connectAPI(ctx, rbac.ReadPeople)
	if apierrors.IsForbidden(err) {
		return g.connectAPI(ctx, rbac.ReadCounts)
	}
	return api, err
}

// stream sends a request with body, which may be nil, and passes the body of a 200 response to readResponse.
func (c *apiClient) stream(
	ctx context.Context, method, path string, body io.Reader, readResponse func(io.Reader) error,
) error {
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Cache-Control", "no-cache")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("the api worker did not answer: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return readResponse(response.Body)
	}
	apiErr := &wire.Error{Status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(apiErr); err != nil {
		apiErr.Message = "the api worker answered " + response.Status
	}
	return apiErr
}

// call sends an HTTP request with body, which may be nil, and decodes the JSON response into result.
func (c *apiClient) call(ctx context.Context, method, path string, body []byte, result any) error {
	return c.stream(ctx, method, path, bytes.NewReader(body), func(response io.Reader) error {
		return json.NewDecoder(response).Decode(result)
	})
}

// getJSON sends a GET request, and decodes the JSON response into result.
func (c *apiClient) getJSON(ctx context.Context, path string, result any) error {
	return c.call(ctx, http.MethodGet, path, nil, result)
}

// postJSON sends request as the JSON body of a POST request, and decodes the JSON response into result.
func (c *apiClient) postJSON(ctx context.Context, path string, request, result any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encoding the request to %s: %w", path, err)
	}
	return c.call(ctx, http.MethodPost, path, body, result)
}

// download sends a GET request, and copies the response to out.
func (c *apiClient) download(ctx context.Context, path string, out io.Writer) error {
	return c.stream(ctx, http.MethodGet, path, nil, func(response io.Reader) error {
		if _, err := io.Copy(out, response); err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		return nil
	})
}

// hasHTTPStatus reports whether err is a response of the api worker with the HTTP status code status.
func hasHTTPStatus(err error, status int) bool {
	apiErr, ok := errors.AsType[*wire.Error](err)
	return ok && apiErr.Status == status
}

// retryWhileUnavailable repeats call, for about a minute, while the api worker answers 503 because it cannot reach
// Kafka or ClickHouse.
func retryWhileUnavailable(call func() error) error {
	backoff := wait.Backoff{Steps: 7, Duration: time.Second, Factor: 2}
	isUnavailable := func(err error) bool { return hasHTTPStatus(err, http.StatusServiceUnavailable) }
	return retry.OnError(backoff, isUnavailable, call)
}

// fetchAndPrintCounts sends a request that needs only the permission to read counts (aggregate statistics). It prints
// the response as JSON, or as a table of the tab-separated lines that formatLines returns.
func fetchAndPrintCounts[Response any](
	cmd *cobra.Command, globals *globalFlags, method, path string, body []byte, formatLines func(Response) []string,
) error {
	api, err := globals.connectAPIForCounts(cmd.Context())
	if err != nil {
		return err
	}
	var response Response
	if err := api.call(cmd.Context(), method, path, body, &response); err != nil {
		return err
	}
	printWarnings(cmd.ErrOrStderr(), response)
	if globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), response)
	}
	return printTable(cmd.OutOrStdout(), formatLines(response))
}

// escapeObjectName returns the name in arg, which is NAME or kind/NAME, escaped for use in a URL's path.
func escapeObjectName(kind, arg string) string {
	return url.PathEscape(strings.TrimPrefix(arg, kind+"/"))
}

// formatSegmentPath returns the API path of the segment that arg names as NAME or segment/NAME.
func formatSegmentPath(arg string) string { return "/v1/segments/" + escapeObjectName("segment", arg) }
