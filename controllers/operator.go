// Package controllers is the Kubernetes operator. It has one controller for each kind in api/v1alpha1, all built on
// the generic reconciler in reconciler.go.
//
// Each controller validates its object's spec and publishes it: it writes the spec to a ConfigMap that the workers
// watch (see internal/spec/configstore). The Project controller, in project*.go, also prepares the stores (the Kafka
// topic and the ClickHouse database), deploys the workers and starts the build Jobs. It shares its store connections
// and its query results with the other controllers through storePool, buildStatusCache and trafficCache.
package controllers

import (
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"footfall.dev/footfall/api/v1alpha1"
)

// maxConcurrentReconciles is the number of objects that each controller reconciles in parallel.
const maxConcurrentReconciles = 8

// Options configure the operator.
type Options struct {
	// Image is the container image of the workers and the build Jobs.
	Image string
	// MetricsAddress is the address on which metrics and health probes are served.
	MetricsAddress string
	// Namespaces restricts the operator to these namespaces. If it is empty, the operator watches all namespaces.
	Namespaces     []string
	LeaderElection LeaderElection
	// Clock drives the build schedule, requeue delays and condition timestamps.
	Clock clock.WithTicker
}

// operator holds the state that all the controllers share.
type operator struct {
	Options
	// client reads from the informer cache, and writes to the API server.
	client client.Client
	// apiReader reads from the API server, bypassing the cache.
	apiReader client.Reader
	recorder  events.EventRecorder
	// slowMigrationThreshold is the duration after which running migrations are reported in a Project's status. Like
	// a timeout, it is measured in real time and not by Clock.
	slowMigrationThreshold time.Duration

	storePool     storePool
	buildStatuses buildStatusCache
	traffic       trafficCache
	debouncer     debouncer
	// stageMonitors maps a namespace to the *stageMonitor of its Project.
	stageMonitors sync.Map
}

// New returns a manager that has all the controllers registered. The caller starts it.
func New(restConfig *rest.Config, options Options) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, fmt.Errorf("registering API types: %w", err)
	}
	managerOptions := manager.Options{
		Scheme: scheme,
		Cache:  newCacheOptions(options.Namespaces),
		Controller: runtimeconfig.Controller{
			MaxConcurrentReconciles: maxConcurrentReconciles,
			SkipNameValidation:      new(true),
		},
		Metrics: metricsserver.Options{BindAddress: options.MetricsAddress},
	}
	if err := options.LeaderElection.configure(restConfig, &managerOptions); err != nil {
		return nil, err
	}
	mgr, err := manager.New(restConfig, managerOptions)
	if err != nil {
		return nil, fmt.Errorf("creating the controller manager: %w", err)
	}

	o := &operator{
		Options:   options,
		client:    mgr.GetClient(),
		apiReader: mgr.GetAPIReader(),
		recorder:  mgr.GetEventRecorder(fieldOwner),

		slowMigrationThreshold: defaultSlowMigrationThreshold,
	}
	pingHandler := healthz.CheckHandler{Checker: healthz.Ping}
	return mgr, errors.Join(
		mgr.AddMetricsServerExtraHandler("/healthz", pingHandler),
		mgr.AddMetricsServerExtraHandler("/readyz", pingHandler),
		o.setUpProjectController(mgr),
		o.setUpTrackingConfigController(mgr),
		o.setUpEventDefinitionController(mgr),
		o.setUpTagDefinitionController(mgr),
		o.setUpTagTemplateController(mgr),
		o.setUpSegmentController(mgr),
		o.setUpCEPRuleController(mgr),
		o.setUpDestinationController(mgr),
		o.setUpInsightController(mgr),
		o.setUpDatasetController(mgr),
	)
}

// newScheme returns a scheme with Footfall's kinds and the built-in kinds that the operator reads or writes.
func newScheme() (*runtime.Scheme, error) {
	schemeBuilder := runtime.NewSchemeBuilder(
		v1alpha1.AddToScheme,
		appsv1.AddToScheme,
		autoscalingv2.AddToScheme,
		batchv1.AddToScheme,
		corev1.AddToScheme,
		networkingv1.AddToScheme,
		policyv1.AddToScheme,
		rbacv1.AddToScheme,
	)
	scheme := runtime.NewScheme()
	return scheme, schemeBuilder.AddToScheme(scheme)
}

// newCacheOptions limits the informer cache to namespaces, if there are any. For the built-in kinds, it caches only the
// objects that the operator created and the ingest Pods.
func newCacheOptions(namespaces []string) cache.Options {
	options := cache.Options{ByObject: map[client.Object]cache.ByObject{}}
	managedByOperator := labels.SelectorFromSet(labels.Set{labelManagedBy: fieldOwner})
	for _, childKind := range append(listProjectChildKinds(), &corev1.ConfigMap{}) {
		options.ByObject[childKind] = cache.ByObject{Label: managedByOperator}
	}
	options.ByObject[&corev1.Pod{}] = cache.ByObject{Label: labels.SelectorFromSet(newWorkerLabels(roleIngest))}

	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}
