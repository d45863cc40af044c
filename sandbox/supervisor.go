package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/controlplane"
	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/sandbox/internal/node"
	"footfall.dev/footfall/sandbox/internal/process"
)

const (
	operatorNamespace = "footfall-system"
	pollInterval      = 100 * time.Millisecond

	operatorStartTimeout = 2 * time.Minute
	// maxOperatorExits is the number of exits after which the operator's start has failed.
	maxOperatorExits   = 3
	workerStartTimeout = 20 * time.Second
)

// supervisor is the owner of the components of a running Sandbox. Each component is nil until it has been started.
type supervisor struct {
	*Sandbox
	// footfallPath is the binary that Pods run.
	footfallPath string
	// ready is closed once start has succeeded.
	ready chan struct{}

	settings     *settings
	controlPlane *controlplane.ControlPlane
	client       kubernetes.Interface
	kafka        *process.Server
	clickhouse   clickhouse.Cluster
	node         *node.Node
	listeners    serviceListeners
}

// start starts the servers and the node, and waits for the operator. The caller must call stop, even after an error. It
// also installs any missing tools, loads or creates the settings, and writes the env file.
func (s *supervisor) start(ctx context.Context) error {
	tools, err := fetchTools(ctx, s.progress)
	if err != nil {
		return err
	}
	s.settings, err = s.loadOrCreateSettings()
	if err != nil {
		return err
	}
	kubectlPath := filepath.Join(tools.kubernetesDirectory, "kubectl")
	if err := s.writeEnvFile(s.settings, kubectlPath, s.footfallPath); err != nil {
		return err
	}
	s.printProgress("Starting Kubernetes, Kafka and ClickHouse in %s", s.directory)
	if err := s.startServers(ctx, tools); err != nil {
		return err
	}

	s.printProgress("Starting the operator")
	s.node, err = node.Start(ctx, node.Config{
		Client:          s.client,
		ProgramPath:     s.footfallPath,
		PodsDirectory:   s.joinPath("pods"),
		Addr:            s.settings.Node,
		TLSConfig:       s.controlPlane.NodeTLSConfig(),
		WriteKubeconfig: s.controlPlane.WriteKubeconfig,
	})
	if err != nil {
		return fmt.Errorf("starting the node: %w", err)
	}
	if err := s.restoreServiceListeners(); err != nil {
		return err
	}
	if err := s.waitForOperator(ctx); err != nil {
		return err
	}
	s.waitForWorkers(ctx)
	return ctx.Err()
}

// startServers starts Kubernetes, Kafka and ClickHouse concurrently.
func (s *supervisor) startServers(ctx context.Context, tools toolPaths) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.startKubernetes(ctx, tools.kubernetesDirectory) })
	group.Go(func() error {
		var err error
		logPath := s.joinPath("logs", "kafka.log")
		s.kafka, err = kafka.Start(ctx, tools.kafkaJVM, s.joinPath("kafka"), logPath, s.settings.Kafka)
		return err
	})
	group.Go(func() error {
		var err error
		shards := slices.Concat([]clickhouse.Settings{s.settings.ClickHouse}, s.settings.ExtraShards)
		logDirectory := s.joinPath("logs")
		s.clickhouse, err = clickhouse.StartCluster(ctx, tools.clickHouseLibrary, s.directory, logDirectory, shards)
		return err
	})
	return group.Wait()
}

// startKubernetes starts the control plane from the executables in binDirectory, and installs the CRDs and the
// operator.
func (s *supervisor) startKubernetes(ctx context.Context, binDirectory string) error {
	s.controlPlane = &controlplane.ControlPlane{
		Settings:       s.settings.Kubernetes,
		BinDirectory:   binDirectory,
		DataDirectory:  s.joinPath("kubernetes"),
		LogDirectory:   s.joinPath("logs"),
		KubeconfigPath: s.joinPath("kubeconfig"),
	}
	if err := s.controlPlane.StartAPI(ctx); err != nil {
		return err
	}
	manifests, err := readEmbeddedManifests("crd", "manager", "rbac")
	if err != nil {
		return err
	}
	err = s.runKubectl(ctx, manifests,
		"apply", "--server-side", "--force-conflicts", "--field-manager=footfall-sandbox", "--filename=-")
	if err != nil {
		return err
	}
	s.client, err = s.controlPlane.NewAdminClient()
	if err != nil {
		return err
	}
	return s.controlPlane.StartControllers(ctx)
}

// waitForOperator waits until the operator's Deployment is available. After maxOperatorExits it fails early, with the
// end of the operator's log.
func (s *supervisor) waitForOperator(ctx context.Context) error {
	isReady := func(context.Context) (bool, error) {
		for _, pod := range s.node.ListLongRunningPods() {
			if pod.Namespace != operatorNamespace {
				continue
			}
			if pod.ExitCount >= maxOperatorExits {
				return false, process.WithLogTail(errors.New("it keeps exiting"), pod.PreviousLogPath)
			}
			if pod.Ready {
				return true, nil
			}
		}
		return false, nil
	}
	err := wait.PollUntilContextTimeout(ctx, pollInterval, operatorStartTimeout, true, isReady)
	if wait.Interrupted(err) {
		err = fmt.Errorf("it is not ready after %v; its log is under %s", operatorStartTimeout, s.joinPath("pods"))
	}
	if err != nil {
		return fmt.Errorf("the operator did not start: %w", err)
	}
	return s.runKubectl(ctx, "",
		"wait", "--namespace="+operatorNamespace, "--for=condition=Available", "deployment/footfall-operator")
}

// waitForWorkers waits up to workerStartTimeout for the Pods of an earlier start of the sandbox to become ready again.
// It asks the node, because their stale status in the API already says Ready. A timeout only prints a message: the user
// needs a running sandbox to fix a broken Pod.
func (s *supervisor) waitForWorkers(ctx context.Context) {
	allReady := func(context.Context) (bool, error) {
		isNotReady := func(pod node.LongRunningPod) bool { return !pod.Ready }
		return !slices.ContainsFunc(s.node.ListLongRunningPods(), isNotReady), nil
	}
	err := wait.PollUntilContextTimeout(ctx, pollInterval, workerStartTimeout, true, allReady)
	if err != nil && ctx.Err() == nil {
		s.printProgress("Some Pods are not ready yet: see kubectl get pods --all-namespaces")
	}
}

// stop stops every component that was started. The Pods stop first, so that they can flush to Kafka and ClickHouse.
func (s *supervisor) stop() {
	if s.node != nil {
		s.node.Stop()
	}
	s.listeners.closeAll()
	var servers sync.WaitGroup
	if s.controlPlane != nil {
		servers.Go(s.controlPlane.Stop)
	}
	if s.kafka != nil {
		servers.Go(s.kafka.Stop)
	}
	servers.Go(s.clickhouse.Stop)
	servers.Wait()
}
