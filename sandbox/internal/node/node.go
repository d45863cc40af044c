// Package node is the sandbox's only Kubernetes node. It replaces the scheduler, the kubelet and kube-proxy: it binds
// every Pod to itself, and runs the Pod's one container as a local process of the footfall binary.
package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

const (
	nodeName = "sandbox"
	hostIP   = "127.0.0.1"
)

// Config holds the dependencies of a Node.
type Config struct {
	Client kubernetes.Interface
	// ProgramPath is the executable that runs for every container, whatever its image.
	ProgramPath string
	// PodsDirectory receives a subdirectory for each Pod, with its logs and its kubeconfig.
	PodsDirectory string
	// Addr is the kubelet address, at which the API server requests logs and port-forwards. TLSConfig authenticates it.
	Addr      string
	TLSConfig *tls.Config
	// WriteKubeconfig writes the kubeconfig with which a Pod reaches the API server.
	WriteKubeconfig func(path, namespace, token string) error
}

// Node is the sandbox's Kubernetes node. It watches all Pods, and has a podRunner for each, which runs its process.
type Node struct {
	Config
	addresses     *addressPool
	informers     informers.SharedInformerFactory
	pods          listers.PodLister
	services      listers.ServiceLister
	kubeletServer *http.Server
	// cancel stops the informers and the runners. goroutines tracks the runners and the removal of their files.
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	runners map[types.UID]*podRunner
}

// Start registers the node, and starts the existing Pods and every later one.
func Start(ctx context.Context, config Config) (*Node, error) {
	addr, err := netip.ParseAddrPort(config.Addr)
	if err != nil {
		return nil, err
	}
	if err := registerNode(ctx, config.Client, addr); err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(config.Client, 0)
	n := &Node{
		Config:    config,
		addresses: newAddressPool(addr.Port()),
		informers: factory,
		pods:      factory.Core().V1().Pods().Lister(),
		services:  factory.Core().V1().Services().Lister(),
		runners:   map[types.UID]*podRunner{},
	}
	if err := n.startKubeletServer(); err != nil {
		return nil, err
	}
	ctx, n.cancel = context.WithCancel(ctx)
	if err := n.startInformers(ctx); err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

// Stop stops every Pod's process. The Pod objects and their status remain, as after a node failure.
func (n *Node) Stop() {
	n.cancel()
	n.informers.Shutdown()
	n.goroutines.Wait()
	_ = n.kubeletServer.Close() // An error means that its listener has failed already.
}

// registerNode creates the Node object, with addr as its kubelet address, unless it exists.
func registerNode(ctx context.Context, client kubernetes.Interface, addr netip.AddrPort) error {
	kubeletEndpoint := corev1.DaemonEndpoint{Port: int32(addr.Port())}
	_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: addr.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: kubeletEndpoint},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating Node %s: %w", nodeName, err)
	}
	return nil
}

// startInformers starts to watch Pods and Services, and waits until the existing ones have been handled.
func (n *Node) startInformers(ctx context.Context) error {
	registration, err := n.informers.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { n.handlePodChange(ctx, object.(*corev1.Pod)) },
		UpdateFunc: func(oldObject, newObject any) {
			oldPod := oldObject.(*corev1.Pod)
			newPod := newObject.(*corev1.Pod)
			if oldPod.UID != newPod.UID {
				// The watch missed the deletion of an earlier Pod with this name.
				n.handlePodRemoval(oldPod)
			}
			n.handlePodChange(ctx, newPod)
		},
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			n.handlePodRemoval(object.(*corev1.Pod))
		},
	})
	if err != nil {
		return fmt.Errorf("watching Pods: %w", err)
	}
	n.informers.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), registration.HasSynced, n.informers.Core().V1().Services().Informer().HasSynced)
	return ctx.Err()
}

// handlePodChange starts a runner for pod if it is new, and starts its graceful termination if it is being deleted. It
// ignores a Pod that is bound to another node.
func (n *Node) handlePodChange(ctx context.Context, pod *corev1.Pod) {
	if pod.Spec.NodeName != "" && pod.Spec.NodeName != nodeName {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	runner, exists := n.runners[pod.UID]
	if !exists {
		runner = newPodRunner(n, pod)
		n.runners[pod.UID] = runner
	}
	// This precedes run, so that a Pod that is first seen while being deleted starts no process.
	if pod.DeletionTimestamp != nil {
		runner.terminate(secondsToDuration(*pod.DeletionGracePeriodSeconds))
	}
	if !exists {
		n.goroutines.Go(func() { runner.run(ctx) })
	}
}

// handlePodRemoval kills the process of pod, which no longer exists in the API, and deletes its directory. It returns
// at once. The directory is deleted in the background, and a failure to delete it is only logged.
func (n *Node) handlePodRemoval(pod *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	runner, exists := n.runners[pod.UID]
	if !exists {
		return
	}
	delete(n.runners, pod.UID)
	runner.terminate(0)
	n.goroutines.Go(func() {
		<-runner.done
		if err := os.RemoveAll(runner.directory); err != nil {
			slog.Warn("cannot remove a Pod's files", "error", err)
		}
	})
}

// getRunner returns the runner of the Pod with uid, or nil.
func (n *Node) getRunner(uid types.UID) *podRunner {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.runners[uid]
}

// LongRunningPod is the node's own view of a Pod whose restart policy is Always. Just after the node starts, the Pod's
// status in the API is stale.
type LongRunningPod struct {
	Namespace string
	Ready     bool
	// ExitCount is the number of times that the Pod's process has exited since the node started.
	ExitCount int32
	// PreviousLogPath is the log of the process that exited last.
	PreviousLogPath string
}

// ListLongRunningPods returns the Pods whose restart policy is Always, except those that are being deleted.
func (n *Node) ListLongRunningPods() []LongRunningPod {
	n.mu.Lock()
	runners := slices.Collect(maps.Values(n.runners))
	n.mu.Unlock()

	var pods []LongRunningPod
	for _, runner := range runners {
		if runner.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || runner.deletionCtx.Err() != nil {
			continue
		}
		state := runner.copyState()
		pods = append(pods, LongRunningPod{
			Namespace:       runner.pod.Namespace,
			Ready:           state.Ready,
			ExitCount:       state.exitCount,
			PreviousLogPath: runner.getLogPath(state.previousRunIndex()),
		})
	}
	return pods
}
