package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"
)

// environment maps the names of a container's environment variables to their values.
type environment map[string]string

// addContainerVariables adds the env of pod's container to e. It resolves the variables in order, so that each can
// refer to earlier ones. An optional reference to something absent adds no variable.
func (e environment) addContainerVariables(
	ctx context.Context, core corev1client.CoreV1Interface, pod *corev1.Pod, podIP string,
) error {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.ValueFrom == nil {
			e[variable.Name] = e.expandReferences(variable.Value)
			continue
		}
		value, found, err := resolveValueFrom(ctx, core, pod, podIP, variable.ValueFrom)
		if err != nil {
			return fmt.Errorf("variable %s: %w", variable.Name, err)
		}
		if found {
			e[variable.Name] = value
		}
	}
	return nil
}

// referencePattern matches $$ and $(NAME).
var referencePattern = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expandReferences replaces $(NAME) in input by that variable's value, and $$ by $. An unknown name is left unchanged.
func (e environment) expandReferences(input string) string {
	return referencePattern.ReplaceAllStringFunc(input, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := e[match[len("$("):len(match)-len(")")]]; ok {
			return value
		}
		return match
	})
}

// toList returns the variables as NAME=value, sorted by name.
func (e environment) toList() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// resolveValueFrom returns the value that source refers to. found is false for an optional reference to something
// absent.
func resolveValueFrom(
	ctx context.Context, core corev1client.CoreV1Interface, pod *corev1.Pod, podIP string, source *corev1.EnvVarSource,
) (value string, found bool, err error) {
	if ref := source.SecretKeyRef; ref != nil {
		secret, err := core.Secrets(pod.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return "", false, ignoreNotFoundIfOptional(err, ref.Optional)
		}
		return getDataKey(secret.Data, "Secret "+ref.Name, ref.Key, ref.Optional)
	}
	if ref := source.ConfigMapKeyRef; ref != nil {
		configMap, err := core.ConfigMaps(pod.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return "", false, ignoreNotFoundIfOptional(err, ref.Optional)
		}
		return getDataKey(configMap.Data, "ConfigMap "+ref.Name, ref.Key, ref.Optional)
	}
	if ref := source.FieldRef; ref != nil {
		value, err := getPodField(pod, podIP, ref.FieldPath)
		return value, true, err
	}
	return "", false, errors.New("the sandbox reads only fieldRef, secretKeyRef and configMapKeyRef")
}

func ignoreNotFoundIfOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil
	}
	return err
}

// getDataKey returns data[key], where data belongs to the Secret or ConfigMap objectName. A missing key is an error
// unless optional is true.
func getDataKey[Value string | []byte](
	data map[string]Value, objectName, key string, optional *bool,
) (value string, found bool, err error) {
	stored, found := data[key]
	if !found && !ptr.Deref(optional, false) {
		return "", false, fmt.Errorf("%s has no key %q", objectName, key)
	}
	return string(stored), found, nil
}

// getPodField implements the downward API for fieldPath, such as metadata.name or metadata.labels['key'].
func getPodField(pod *corev1.Pod, podIP, fieldPath string) (string, error) {
	field, key, _ := strings.Cut(strings.TrimSuffix(fieldPath, "']"), "['")
	switch field {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "metadata.labels":
		return pod.Labels[key], nil
	case "metadata.annotations":
		return pod.Annotations[key], nil
	case "spec.nodeName":
		return nodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.podIP", "status.podIPs":
		return podIP, nil
	case "status.hostIP", "status.hostIPs":
		return hostIP, nil
	}
	return "", fmt.Errorf("the sandbox does not know the field %s", fieldPath)
}
