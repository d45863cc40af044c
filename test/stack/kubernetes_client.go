package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"footfall.dev/footfall/test/assert"
)

// kubernetesClient reads and writes objects by the resource names that kubectl accepts. Tests poll with it, because a
// kubectl process for each poll would take the CPU from the system under test.
type kubernetesClient struct {
	dynamic   *dynamic.DynamicClient
	discovery *discovery.DiscoveryClient

	mu sync.Mutex
	// resources is the result of the last discovery, with Group and Version set.
	resources []metav1.APIResource
}

// kubernetesClientCache holds the client for the current content of a kubeconfig file, which a restart of the sandbox
// rewrites.
type kubernetesClientCache struct {
	mu         sync.Mutex
	kubeconfig []byte
	client     *kubernetesClient
}

// getClient returns the cached client, or a new one if the file at kubeconfigPath has changed.
func (c *kubernetesClientCache) getClient(kubeconfigPath string) (*kubernetesClient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	kubeconfig, err := os.ReadFile(kubeconfigPath)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if c.client != nil && bytes.Equal(kubeconfig, c.kubeconfig) {
		return c.client, nil
	}
	client, err := newKubernetesClient(kubeconfigPath)
	if err != nil {
		return nil, fmt.Errorf("creating a client from %s: %w", kubeconfigPath, err)
	}
	c.kubeconfig = kubeconfig
	c.client = client
	return client, nil
}

func newKubernetesClient(kubeconfigPath string) (*kubernetesClient, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfigPath)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // Disables client-side rate limiting.
	config.Timeout = assert.DefaultTimeout
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &kubernetesClient{dynamic: dynamicClient, discovery: discoveryClient}, nil
}

// resolveResources returns a client in namespace for the resource whose plural, singular or short name is name, or for
// every resource of the category name. It repeats discovery for an unknown name, since a test may install CRDs.
func (c *kubernetesClient) resolveResources(namespace, name string) ([]dynamic.ResourceInterface, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	matches := matchResources(c.resources, name)
	if len(matches) == 0 {
		if err := c.discoverResources(); err != nil {
			return nil, err
		}
		matches = matchResources(c.resources, name)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("the API server has no resource or category named %q", name)
	}
	clients := make([]dynamic.ResourceInterface, len(matches))
	for i, resource := range matches {
		client := c.dynamic.Resource(schema.GroupVersionResource{
			Group: resource.Group, Version: resource.Version, Resource: resource.Name,
		})
		clients[i] = client
		if resource.Namespaced {
			clients[i] = client.Namespace(namespace)
		}
	}
	return clients, nil
}

// discoverResources replaces c.resources. The caller must hold c.mu.
func (c *kubernetesClient) discoverResources() error {
	lists, err := c.discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return fmt.Errorf("discovering API resources: %w", err)
	}
	c.resources = nil
	for _, list := range lists {
		groupVersion, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return fmt.Errorf("parsing API version %q: %w", list.GroupVersion, err)
		}
		for _, resource := range list.APIResources {
			resource.Group = groupVersion.Group
			resource.Version = groupVersion.Version
			c.resources = append(c.resources, resource)
		}
	}
	return nil
}

// matchResources returns the first resource that is called qualifiedName or, if there is none, every resource in the
// category of that name. qualifiedName may end with a dot and an API group, as in the output of `kubectl get -o name`.
func matchResources(resources []metav1.APIResource, qualifiedName string) []metav1.APIResource {
	name, group, hasGroup := strings.Cut(qualifiedName, ".")
	var inCategory []metav1.APIResource
	for _, resource := range resources {
		if hasGroup && resource.Group != group {
			continue
		}
		if name == resource.Name || name == resource.SingularName || slices.Contains(resource.ShortNames, name) {
			return []metav1.APIResource{resource}
		}
		if slices.Contains(resource.Categories, name) {
			inCategory = append(inCategory, resource)
		}
	}
	return inCategory
}

// getObjects returns the objects in namespace that reference selects, as `kubectl get` would. reference is either
// "resource/name", or a comma-separated list of resources and categories, which labelSelector then filters.
func (c *kubernetesClient) getObjects(
	ctx context.Context, namespace, reference, labelSelector string,
) ([]unstructured.Unstructured, error) {
	resourceNames, objectName, hasName := strings.Cut(reference, "/")
	var clients []dynamic.ResourceInterface
	for resourceName := range strings.SplitSeq(resourceNames, ",") {
		resolved, err := c.resolveResources(namespace, resourceName)
		if err != nil {
			return nil, err
		}
		clients = append(clients, resolved...)
	}
	if hasName {
		object, err := clients[0].Get(ctx, objectName, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("getting %s in namespace %q: %w", reference, namespace, err)
		}
		return []unstructured.Unstructured{*object}, nil
	}
	var objects []unstructured.Unstructured
	for _, client := range clients {
		list, err := client.List(ctx, metav1.ListOptions{LabelSelector: labelSelector})
		if err != nil {
			return nil, fmt.Errorf("listing %s in namespace %q: %w", reference, namespace, err)
		}
		objects = append(objects, list.Items...)
	}
	return objects, nil
}
