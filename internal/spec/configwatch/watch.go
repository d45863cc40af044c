// Package configwatch reads the specs that the operator has published in ConfigMaps, through the Kubernetes API.
// Package configstore defines their format, and needs no Kubernetes client.
package configwatch

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"footfall.dev/footfall/internal/spec/configstore"
)

const (
	// After each reload, Watch pauses for reloadDelayFactor times the reload's duration, up to maxReloadDelay. So
	// reloads take a small fraction of a worker's time, even while a thousand objects are being applied.
	reloadDelayFactor = 50
	maxReloadDelay    = time.Second
)

// buildLabelSelector returns the label selector for the ConfigMaps in which the operator publishes the specs of the
// given kinds. If kinds is empty, it selects every kind.
func buildLabelSelector(kinds []string) string {
	if len(kinds) == 0 {
		return configstore.KindLabel
	}
	return configstore.KindLabel + " in (" + strings.Join(kinds, ",") + ")"
}

// Load returns the currently published entries of the given kinds, or of every kind if kinds is empty.
func Load(
	ctx context.Context, configMaps corev1client.ConfigMapInterface, kinds ...string,
) (*configstore.Config, error) {
	list, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: buildLabelSelector(kinds)})
	if err != nil {
		return nil, fmt.Errorf("listing published ConfigMaps: %w", err)
	}
	return configstore.Parse(list.Items)
}

// Watch calls onChange with the published entries of the given kinds, or of every kind if kinds is empty. It makes the
// first call before it returns, and later calls from one goroutine after each change, until ctx ends. While the API
// server is unavailable or a ConfigMap cannot be parsed, it makes no call, so the previous Config stays in effect. A
// parse error is returned from the first load, and only logged after that.
func Watch(
	ctx context.Context, configMaps corev1client.ConfigMapInterface, onChange func(*configstore.Config), kinds ...string,
) error {
	// The buffer of one coalesces the changes that arrive during a reload.
	changed := make(chan struct{}, 1)
	store, informer := newInformer(configMaps, buildLabelSelector(kinds), func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return ctx.Err()
	}

	reload := func() error {
		config, err := parseStore(store)
		if err != nil {
			return err
		}
		onChange(config)
		return nil
	}
	if err := reload(); err != nil {
		return err
	}
	go runReloadLoop(ctx, changed, reload)
	return nil
}

// newInformer returns an informer of the ConfigMaps that match labelSelector. It calls notify after each change.
func newInformer(
	configMaps corev1client.ConfigMapInterface, labelSelector string, notify func(),
) (cache.Store, cache.Controller) {
	return cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { notify() },
			UpdateFunc: func(_, _ any) { notify() },
			DeleteFunc: func(any) { notify() },
		},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = labelSelector
				return configMaps.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = labelSelector
				return configMaps.Watch(ctx, options)
			},
		},
	})
}

// parseStore parses the ConfigMaps in an informer's store.
func parseStore(store cache.Store) (*configstore.Config, error) {
	var configMaps []corev1.ConfigMap
	for _, item := range store.List() {
		configMaps = append(configMaps, *item.(*corev1.ConfigMap))
	}
	return configstore.Parse(configMaps)
}

// runReloadLoop calls reload after each signal on changed, until ctx ends. It logs errors, and pauses after each call
// as reloadDelayFactor describes.
func runReloadLoop(ctx context.Context, changed <-chan struct{}, reload func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		start := time.Now()
		if err := reload(); err != nil {
			slog.Error("cannot reload the published config; keeping the previous one", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(reloadDelayFactor*time.Since(start), maxReloadDelay)):
		}
	}
}
