package stack

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/test/assert"
)

// In this file, a reference selects objects as an argument of `kubectl get` does: "tag/spend" is one object, and
// "pods", "tags,segments" and the category "footfall" are lists. Requests use context.Background, because the test's
// context is already canceled when its cleanup functions run.

// fieldManager is the name under which the API server records this package's writes.
const fieldManager = "footfall-test"

func (p *Project) getKubernetesClient() *kubernetesClient {
	p.t.Helper()
	client, err := p.kubernetes.getClient(p.Env("KUBECONFIG"))
	assert.NoError(p.t, err)
	return client
}

// getResourceClient returns a client in the namespace for resource, which is any name that kubectl accepts.
func (p *Project) getResourceClient(resource string) dynamic.ResourceInterface {
	p.t.Helper()
	clients, err := p.getKubernetesClient().resolveResources(p.Namespace, resource)
	assert.NoError(p.t, err)
	return clients[0]
}

// getObjects returns the objects that reference selects. labelSelector filters a list, and may be empty.
func (p *Project) getObjects(reference, labelSelector string) []unstructured.Unstructured {
	p.t.Helper()
	objects, err := p.getKubernetesClient().getObjects(context.Background(), p.Namespace, reference, labelSelector)
	assert.NoError(p.t, err)
	return objects
}

// createCoreObject creates an object of API version v1, with fields as its top-level fields.
func (p *Project) createCoreObject(kind, name string, fields map[string]any) {
	p.t.Helper()
	object := &unstructured.Unstructured{Object: fields}
	object.SetAPIVersion("v1")
	object.SetKind(kind)
	object.SetName(name)
	options := metav1.CreateOptions{FieldManager: fieldManager}
	if _, err := p.getResourceClient(strings.ToLower(kind)).Create(context.Background(), object, options); err != nil {
		p.t.Fatalf("creating %s %q: %v", kind, name, err)
	}
}

// SetSecret creates the Secret name, or replaces its data. Each item of entries has the form key=value.
func (p *Project) SetSecret(name string, entries ...string) {
	p.t.Helper()
	data := map[string]any{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secrets := p.getResourceClient("secrets")
	secret, err := secrets.Get(context.Background(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		p.createCoreObject("Secret", name, map[string]any{"data": data})
		return
	}
	assert.NoError(p.t, err)
	secret.Object["data"] = data
	_, err = secrets.Update(context.Background(), secret, metav1.UpdateOptions{FieldManager: fieldManager})
	assert.NoError(p.t, err)
}

// Patch merges the YAML spec into the spec of the object that reference names.
func (p *Project) Patch(reference, spec string) {
	p.t.Helper()
	p.sendMergePatch(reference, nestUnderSpec(spec))
}

// Annotate sets the annotation key to value on the object that reference names.
func (p *Project) Annotate(reference, key, value string) {
	p.t.Helper()
	p.sendMergePatch(reference, fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, value))
}

func (p *Project) sendMergePatch(reference, patchYAML string) {
	p.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(patchYAML))
	assert.NoError(p.t, err)
	resource, name, _ := strings.Cut(reference, "/")
	options := metav1.PatchOptions{FieldManager: fieldManager}
	_, err = p.getResourceClient(resource).Patch(context.Background(), name, types.MergePatchType, patch, options)
	if err != nil {
		p.t.Fatalf("patching %s with %s: %v", reference, patch, err)
	}
}

// GetJSONPath returns what `kubectl get reference -o jsonpath=template` prints, without surrounding space.
func (p *Project) GetJSONPath(reference, template string) string {
	p.t.Helper()
	objects := p.getObjects(reference, "")
	if strings.Contains(reference, "/") {
		return p.executeJSONPath(template, objects[0].Object)
	}
	return p.executeJSONPath(template, wrapInList(objects))
}

// WaitForJSONPath waits until GetJSONPath returns expected.
func (p *Project) WaitForJSONPath(reference, template, expected string) {
	p.t.Helper()
	assert.WaitUntilEqual(p.t, expected, func() string { return p.GetJSONPath(reference, template) })
}

// executeJSONPath returns the output of the JSONPath template for data, without surrounding space.
func (p *Project) executeJSONPath(template string, data map[string]any) string {
	p.t.Helper()
	path := jsonpath.New("template").AllowMissingKeys(true)
	if err := path.Parse(template); err != nil {
		p.t.Fatalf("parsing JSONPath template %q: %v", template, err)
	}
	var output strings.Builder
	if err := path.Execute(&output, data); err != nil {
		p.t.Fatalf("executing JSONPath template %q: %v", template, err)
	}
	return strings.TrimSpace(output.String())
}

// wrapInList returns the content of a List whose items are objects.
func wrapInList(objects []unstructured.Unstructured) map[string]any {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	return map[string]any{"items": items}
}

// WaitForCondition waits until the condition conditionType of an object has the expected status and reason, written as
// in "False/Cycle". It returns the condition's message.
func (p *Project) WaitForCondition(reference, conditionType, expected string) (message string) {
	p.t.Helper()
	template := fmt.Sprintf(`{range .status.conditions[?(@.type==%q)]}{.status}/{.reason} {.message}{end}`,
		conditionType)
	assert.WaitUntilEqual(p.t, expected, func() (actual string) {
		actual, message, _ = strings.Cut(p.GetJSONPath(reference, template), " ")
		return actual
	})
	return message
}

// Pod describes a Pod of a worker, a build Job or the operator.
type Pod struct {
	Name, IP, Phase string
	// PID is the id of the Pod's process in a sandbox, or 0 if it has none.
	PID int
}

// FormatRoleSelector returns the label selector for the Pods of role, such as ingest or build.
func FormatRoleSelector(role string) string {
	return "app.kubernetes.io/component=" + role
}

// ListPods returns the Pods of role, terminating ones included, in order of name.
func (p *Project) ListPods(role string) []Pod {
	p.t.Helper()
	var pods []Pod
	for _, object := range p.getObjects("pods", FormatRoleSelector(role)) {
		pod := Pod{Name: object.GetName()}
		pod.IP, _, _ = unstructured.NestedString(object.Object, "status", "podIP")
		pod.Phase, _, _ = unstructured.NestedString(object.Object, "status", "phase")
		pod.PID, _ = strconv.Atoi(object.GetAnnotations()["sandbox.footfall.dev/pid"])
		pods = append(pods, pod)
	}
	return pods
}

// GetFirstPod returns the first Pod of ListPods, and stops the test if role has none.
func (p *Project) GetFirstPod(role string) Pod {
	p.t.Helper()
	pods := p.ListPods(role)
	if len(pods) == 0 {
		p.t.Fatalf("namespace %q has no %s Pod", p.Namespace, role)
	}
	return pods[0]
}

// GetPodsJSONPath is GetJSONPath for the list of the Pods of role.
func (p *Project) GetPodsJSONPath(role, template string) string {
	p.t.Helper()
	return p.executeJSONPath(template, wrapInList(p.getObjects("pods", FormatRoleSelector(role))))
}

// WaitForPodCount waits until role has exactly expected Pods, terminating ones included.
func (p *Project) WaitForPodCount(role string, expected int) {
	p.t.Helper()
	assert.WaitUntilEqual(p.t, expected, func() int { return len(p.ListPods(role)) })
}
