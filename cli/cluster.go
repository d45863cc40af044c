package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/spec/project"
)

// apiPodSelector selects the Pods of a Project's api worker.
const apiPodSelector = "app.kubernetes.io/name=footfall,app.kubernetes.io/component=api"

// loadKubeconfig returns the cluster and the namespace that kubectl would use with the same flags.
func (g *globalFlags) loadKubeconfig() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = g.kubeconfigPath
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &g.kubeOverrides)
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; set KUBECONFIG, or for a sandbox source its env file")
	}
	if err != nil {
		return nil, "", fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.QPS = -1 // Disables client-side rate limiting.
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}

// newKubeClient returns a Kubernetes client for Footfall's kinds in the selected namespace.
func (g *globalFlags) newKubeClient() (client.Client, error) {
	config, namespace, err := g.loadKubeconfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	kube, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("creating a Kubernetes client: %w", err)
	}
	return client.NewNamespacedClient(kube, namespace), nil
}

// createRoleToken returns a short-lived token for the ServiceAccount of the first element of roles that the user may
// use. If the user may use none, the error names the first role and satisfies apierrors.IsForbidden.
func createRoleToken(
	ctx context.Context, core *corev1client.CoreV1Client, namespace string, roles []rbac.Role,
) (string, error) {
	accounts := core.ServiceAccounts(namespace)
	var forbiddenErr error
	for _, role := range roles {
		created, err := accounts.CreateToken(ctx, role.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		switch {
		case err == nil:
			return created.Status.Token, nil
		case apierrors.IsNotFound(err):
			return "", fmt.Errorf("namespace %s has no Project that is running; name another with -n", namespace)
		case !apierrors.IsForbidden(err):
			return "", fmt.Errorf("creating a token for ServiceAccount %s: %w", role.Name, err)
		case forbiddenErr == nil:
			forbiddenErr = fmt.Errorf("this command needs the right to create a token for ServiceAccount %s: %w",
				role.Name, err)
		}
	}
	return "", forbiddenErr
}

// findReadyAPIPod returns the name of a Pod of the api worker that is ready and is not being deleted.
func findReadyAPIPod(ctx context.Context, core *corev1client.CoreV1Client, namespace string) (string, error) {
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: apiPodSelector})
	if err != nil {
		return "", fmt.Errorf("listing the api Pods in namespace %s: %w", namespace, err)
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			continue
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				return pod.Name, nil
			}
		}
	}
	return "", fmt.Errorf("no api Pod is ready; `kubectl get project -n %s` says why", namespace)
}

// forwardToAPIPod forwards a free loopback port to a ready api Pod until ctx ends, and returns the local URL. It also
// discards all further klog output of the process.
func forwardToAPIPod(
	ctx context.Context, config *rest.Config, core *corev1client.CoreV1Client, namespace string,
) (string, error) {
	podName, err := findReadyAPIPod(ctx, core, namespace)
	if err != nil {
		return "", err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return "", fmt.Errorf("creating the port-forward transport: %w", err)
	}
	request := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(podName).SubResource("portforward")
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, request.URL())

	// The forwarder logs every connection that closes early. A real failure is reported by the request that it affects.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	ready := make(chan struct{})
	portMappings := []string{fmt.Sprintf("0:%d", project.HTTPPort)}
	loopback := []string{"127.0.0.1"}
	forwarder, err := portforward.NewOnAddresses(dialer, loopback, portMappings, ctx.Done(), ready, nil, nil)
	if err != nil {
		return "", fmt.Errorf("forwarding a port to Pod %s: %w", podName, err)
	}
	forwardErr := make(chan error, 1)
	go func() { forwardErr <- forwarder.ForwardPorts() }()
	select {
	case err := <-forwardErr:
		return "", fmt.Errorf("forwarding a port to Pod %s: %w", podName, err)
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", fmt.Errorf("getting the port forwarded to Pod %s: %w", podName, err)
	}
	return fmt.Sprintf("http://127.0.0.1:%d", ports[0].Local), nil
}
