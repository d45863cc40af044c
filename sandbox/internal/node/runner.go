package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/sandbox/internal/process"
)

const (
	minRestartBackoff = 250 * time.Millisecond
	maxRestartBackoff = 5 * time.Second
	// backoffResetThreshold is how long a process must run for the back-off to return to minRestartBackoff.
	backoffResetThreshold = 2 * time.Second
	// maxShutdownGracePeriod limits a Pod's grace period when the whole node stops.
	maxShutdownGracePeriod = 10 * time.Second

	// These are a kubelet's limits on a termination message that comes from a log.
	maxTerminationMessageLines = 80
	maxTerminationMessageBytes = 2048
)

// podRunner is the manager of one Pod, from its binding to its deletion. Each start of the Pod's process is a run, and
// runs are numbered from 0.
type podRunner struct {
	node *Node
	// pod is the object as it was first seen. Its spec is immutable.
	pod *corev1.Pod
	// directory is the process's working directory, and holds its logs.
	directory string
	// done is closed when run returns.
	done chan struct{}

	// deletionCtx is cancelled when the Pod's deletion starts, and graceCtx when its grace period ends.
	deletionCtx    context.Context
	startDeletion  context.CancelFunc
	graceCtx       context.Context
	endGracePeriod context.CancelFunc

	mu    sync.Mutex
	state podState
}

func newPodRunner(n *Node, pod *corev1.Pod) *podRunner {
	r := &podRunner{
		node:      n,
		pod:       pod,
		directory: filepath.Join(n.PodsDirectory, fmt.Sprintf("%s_%.100s_%s", pod.Namespace, pod.Name, pod.UID)),
		done:      make(chan struct{}),
		state:     restorePodState(pod),
	}
	r.deletionCtx, r.startDeletion = context.WithCancel(context.Background())
	r.graceCtx, r.endGracePeriod = context.WithCancel(context.Background())
	return r
}

// terminate starts the Pod's deletion, and returns at once. superviseProcess then sends SIGTERM to the process, and
// SIGKILL after gracePeriod. A later call can shorten the period.
func (r *podRunner) terminate(gracePeriod time.Duration) {
	r.startDeletion()
	time.AfterFunc(gracePeriod, r.endGracePeriod)
}

func (r *podRunner) getLogPath(runIndex int32) string {
	return filepath.Join(r.directory, fmt.Sprintf("%d.log", runIndex))
}

// copyState returns a copy of r.state that the caller can read without a lock.
func (r *podRunner) copyState() *podState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return new(r.state)
}

// updateState calls update with r.state, under the lock.
func (r *podRunner) updateState(update func(*podState)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.state)
}

// updateStateAndStatus calls update with r.state, and then writes the Pod's status. Only the goroutine that executes
// podRunner.run calls it, which keeps the writes in order.
func (r *podRunner) updateStateAndStatus(ctx context.Context, update func(*podState)) {
	r.updateState(update)
	r.updatePodStatus(ctx)
}

// run binds the Pod, runs its container until that finishes, and completes the Pod's deletion when that is requested.
// It returns early if ctx ends.
func (r *podRunner) run(ctx context.Context) {
	defer close(r.done)
	r.bindPod(ctx)
	if !isTerminalPhase(r.pod.Status.Phase) {
		r.runWithRestarts(ctx)
		r.node.addresses.release(r.copyState().podIP)
		if ctx.Err() != nil {
			return
		}
		r.updateStateAndStatus(ctx, (*podState).setTerminalPhase)
	}
	select {
	case <-r.deletionCtx.Done():
		r.deletePod(ctx)
	case <-ctx.Done():
	}
}

// runWithRestarts runs the container, with exponential back-off between runs, for as long as shouldRun is true.
func (r *podRunner) runWithRestarts(ctx context.Context) {
	backoff := minRestartBackoff
	for r.shouldRun(ctx) {
		startTime := time.Now()
		p, err := r.startProcess(ctx)
		if err != nil {
			r.reportWaiting(ctx, "CreateContainerConfigError", err.Error())
		} else {
			r.superviseProcess(ctx, p)
			if !r.shouldRun(ctx) {
				return
			}
			r.reportWaiting(ctx, "CrashLoopBackOff", "restarting the process, which exited")
		}

		if time.Since(startTime) > backoffResetThreshold {
			backoff = minRestartBackoff
		}
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxRestartBackoff)
		case <-r.deletionCtx.Done():
		case <-ctx.Done():
		}
	}
}

// shouldRun reports whether the node is running, the Pod is not being deleted, and its restart policy allows a new run.
func (r *podRunner) shouldRun(ctx context.Context) bool {
	return ctx.Err() == nil && r.deletionCtx.Err() == nil && r.copyState().isRunAllowed(r.pod.Spec.RestartPolicy)
}

// reportWaiting sets the container's state to Waiting, in r.state and in the Pod's status.
func (r *podRunner) reportWaiting(ctx context.Context, reason, message string) {
	r.updateStateAndStatus(ctx, func(state *podState) { state.setWaiting(reason, message) })
}

// startProcess starts the next run. It allocates the Pod's IP address if it has none.
func (r *podRunner) startProcess(ctx context.Context) (*process.Process, error) {
	if r.copyState().podIP == "" {
		podIP, err := r.node.addresses.allocate()
		if err != nil {
			return nil, err
		}
		r.updateState(func(state *podState) { state.podIP = podIP })
	}
	state := r.copyState()
	cmd, err := r.newCommand(ctx, state.podIP)
	if err != nil {
		return nil, err
	}
	// Like a kubelet, keep only the logs of this run and the previous one.
	runIndex := state.nextRunIndex()
	if err := os.RemoveAll(r.getLogPath(runIndex - 2)); err != nil {
		return nil, err
	}
	return process.Start(cmd, r.getLogPath(runIndex))
}

// superviseProcess blocks until p exits, and writes each change of its readiness to the Pod's status. It signals p when
// the Pod is deleted or ctx ends. It records the exit only in r.state, so the caller must write the status.
func (r *podRunner) superviseProcess(ctx context.Context, p *process.Process) {
	// The signals are sent from other goroutines, because this one blocks while the API server is unavailable.
	cancelSIGTERM := context.AfterFunc(r.deletionCtx, func() { p.Signal(syscall.SIGTERM) })
	defer cancelSIGTERM()
	cancelSIGKILL := context.AfterFunc(r.graceCtx, func() { p.Signal(syscall.SIGKILL) })
	defer cancelSIGKILL()
	cancelShutdown := context.AfterFunc(ctx, func() {
		p.Stop(min(maxShutdownGracePeriod, secondsToDuration(*r.pod.Spec.TerminationGracePeriodSeconds)))
	})
	defer cancelShutdown()

	container := &r.pod.Spec.Containers[0]
	r.updateStateAndStatus(ctx, func(state *podState) { state.setRunning(p, container.ReadinessProbe == nil) })
	probeCtx, stopProbe := context.WithCancel(ctx)
	defer stopProbe()
	readinessChanges := startReadinessProbe(probeCtx, container, r.copyState().podIP)
	for {
		select {
		case ready := <-readinessChanges:
			r.updateStateAndStatus(ctx, func(state *podState) { state.Ready = ready })
		case <-p.Done():
			exitCode := p.ExitCode()
			message := r.readTerminationMessage(exitCode)
			r.updateState(func(state *podState) { state.setTerminated(int32(exitCode), message, metav1.Now()) })
			return
		}
	}
}

// readTerminationMessage returns the end of the current run's log if exitCode is not 0 and the container's policy is
// FallbackToLogsOnError. Otherwise it returns "". If the log cannot be read, it returns that error's message.
func (r *podRunner) readTerminationMessage(exitCode int) string {
	policy := r.pod.Spec.Containers[0].TerminationMessagePolicy
	if exitCode == 0 || policy != corev1.TerminationMessageFallbackToLogsOnError {
		return ""
	}
	content, err := os.ReadFile(r.getLogPath(r.copyState().RestartCount))
	if err != nil {
		return err.Error()
	}
	tail := process.GetLastLines(content, maxTerminationMessageLines)
	tail = tail[max(0, len(tail)-maxTerminationMessageBytes):]
	return strings.ToValidUTF8(string(tail), "")
}

func secondsToDuration[Integer int32 | int64](seconds Integer) time.Duration {
	return time.Duration(seconds) * time.Second
}
