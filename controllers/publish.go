package controllers

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/spec/configstore"
)

// publishEntry writes entry, which holds the spec of owner, to the ConfigMap of owner, from which the workers read it.
// This is called publishing the spec. Callers publish only a valid spec, so after an invalid edit the last valid spec
// stays in effect.
func publishEntry[Spec any](
	ctx context.Context, o *operator, owner v1alpha1.Object, entry configstore.Entry[Spec],
) error {
	data, err := entry.EncodeConfigMapData()
	if err != nil {
		return err
	}
	configMap := corev1ac.ConfigMap(getConfigMapName(owner), owner.GetNamespace()).
		WithLabels(map[string]string{configstore.KindLabel: getKind(owner)}).
		WithData(data)
	_, err = applyChild(ctx, o, owner, configMap, corev1ac.ExtractConfigMap)
	return err
}

// getConfigMapName returns the name of the ConfigMap of owner. A name that would be too long is truncated and ends
// with a hash, which keeps it unique.
func getConfigMapName(owner v1alpha1.Object) string {
	name := "footfall-" + strings.ToLower(getKind(owner)) + "-" + owner.GetName()
	if len(name) < k8svalidation.DNS1123SubdomainMaxLength {
		return name
	}
	hash := digest.HashJSON(name)
	return name[:k8svalidation.DNS1123SubdomainMaxLength-len(hash)] + hash
}

// readPublishedKind returns the published specs of one kind in namespace.
func (o *operator) readPublishedKind(ctx context.Context, namespace, kind string) (*configstore.Config, error) {
	return o.readPublished(ctx, namespace, client.MatchingLabels{configstore.KindLabel: kind})
}

// readAllPublished returns the published specs of every kind in namespace.
func (o *operator) readAllPublished(ctx context.Context, namespace string) (*configstore.Config, error) {
	return o.readPublished(ctx, namespace, client.HasLabels{configstore.KindLabel})
}

// readPublished parses the cached ConfigMaps in namespace that match labelSelector.
func (o *operator) readPublished(
	ctx context.Context, namespace string, labelSelector client.ListOption,
) (*configstore.Config, error) {
	var configMaps corev1.ConfigMapList
	err := o.client.List(ctx, &configMaps, client.InNamespace(namespace), labelSelector, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing published ConfigMaps: %w", err)
	}
	return configstore.Parse(configMaps.Items)
}
