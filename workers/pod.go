// Package workers holds what all worker processes share: loading the Project, connecting to its stores, and serving
// HTTP, metrics and probes. Each role (ingest, window, build, rules, dispatch and api) has a package below this one.
package workers

import (
	"context"
	"fmt"
	"os"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// credentialCheckTimeout is how long an unresponsive store can delay the start of a worker.
const credentialCheckTimeout = 5 * time.Second

// Pod holds the configuration and the Kubernetes clients of a worker process. It never changes: the operator replaces
// the Pod when a connection setting or a credential changes.
type Pod struct {
	// Project holds the settings of the Project as the operator had published them in a ConfigMap when the Pod started.
	Project *project.Settings
	// RESTConfig is the connection to the Kubernetes API server.
	RESTConfig *rest.Config
	// ConfigMaps is the client for the Pod's namespace, where the operator publishes each object's spec.
	ConfigMaps corev1client.ConfigMapInterface

	kafkaConfig kafka.Config
}

// LoadPod connects to Kubernetes, and loads the Project of the Pod's namespace. It fails if Kafka rejects the Project's
// credentials.
func LoadPod(ctx context.Context) (*Pod, error) {
	loadingRules := clientcmd.NewDefaultClientConfigLoadingRules()
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules, nil)
	restConfig, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the Kubernetes client configuration: %w", err)
	}
	restConfig.QPS = -1 // No client-side rate limit.
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("finding the Pod's namespace: %w", err)
	}
	coreClient, err := corev1client.NewForConfig(restConfig)
	if err != nil {
		return nil, fmt.Errorf("creating a Kubernetes client: %w", err)
	}
	pod := &Pod{RESTConfig: restConfig, ConfigMaps: coreClient.ConfigMaps(namespace)}

	config, err := configwatch.Load(ctx, pod.ConfigMaps, v1alpha1.KindProject)
	if err != nil {
		return nil, fmt.Errorf("loading the Project of namespace %s: %w", namespace, err)
	}
	if len(config.Projects) == 0 {
		return nil, fmt.Errorf("no Project is published in namespace %s", namespace)
	}
	pod.Project, err = project.Resolve(namespace, config.Projects[0].Spec)
	if err != nil {
		return nil, err
	}
	pod.kafkaConfig, err = pod.Project.KafkaConfig(os.Getenv)
	if err != nil {
		return nil, err
	}

	client := pod.NewKafkaClient()
	defer client.Close()
	if err := checkCredentials(ctx, "Kafka", pod.Project.ListKafkaSecretRefs(), client.CheckTopic); err != nil {
		return nil, err
	}
	return pod, nil
}

// NewKafkaClient returns a client for the Project's topic. The caller must close it.
func (p *Pod) NewKafkaClient() *kafka.Client { return kafka.NewClient(p.kafkaConfig) }

// OpenClickHouse returns a pool for the Project's database, which the caller must close. It fails if ClickHouse rejects
// the Project's credentials.
func (p *Pod) OpenClickHouse() (*clickhouse.DB, error) {
	config, err := p.Project.ClickHouseConfig(os.Getenv)
	if err != nil {
		return nil, err
	}
	db, err := clickhouse.Open(config)
	if err != nil {
		return nil, err
	}
	secretRefs := p.Project.ListClickHouseSecretRefs()
	if err := checkCredentials(context.Background(), "ClickHouse", secretRefs, db.Ping); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// checkCredentials calls ping, and returns an error if the TLS handshake or the login fails. It returns nil if the
// store is unreachable, and does not call ping if secrets is empty. The error makes the worker exit, so that it reads
// its Secrets again when it restarts. Otherwise a Pod that started while a Secret was briefly wrong would keep the
// wrong value.
func checkCredentials(
	ctx context.Context, storeName string, secrets project.SecretRefs, ping func(context.Context) error,
) error {
	if len(secrets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, credentialCheckTimeout)
	defer cancel()
	if handshakeErr := project.AsHandshakeError(ping(ctx)); handshakeErr != nil {
		return fmt.Errorf("%s: %w", storeName, handshakeErr)
	}
	return nil
}
