package node

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/sandbox/internal/process"
)

const (
	// pidAnnotation holds the id of a Pod's process while it runs, so that fault tests can signal it.
	pidAnnotation = "sandbox.footfall.dev/pid"
	// sigkillExitCode is 128 plus the number of SIGKILL.
	sigkillExitCode = 137
)

// podState is the node's record of a Pod and its only container. A run is one start of the container's process. Updates
// replace pointers and never modify what they point to, so a shallow copy is safe to read.
type podState struct {
	corev1.ContainerStatus
	phase corev1.PodPhase
	podIP string
	// process is nil unless the container is running.
	process *process.Process
	// exitCount is the number of runs that have ended since the node started.
	exitCount int32
}

// restorePodState returns the state in pod's status. A container that the status shows as running was killed when the
// node last stopped, so the result shows it as terminated by SIGKILL.
func restorePodState(pod *corev1.Pod) podState {
	container := pod.Spec.Containers[0]
	state := podState{
		ContainerStatus: corev1.ContainerStatus{Name: container.Name, Image: container.Image},
		phase:           pod.Status.Phase,
	}
	if len(pod.Status.ContainerStatuses) > 0 {
		state.ContainerStatus = pod.Status.ContainerStatuses[0]
	}
	if state.State.Running != nil {
		state.setTerminated(sigkillExitCode, "the sandbox stopped while this Pod was running", metav1.Now())
		state.exitCount = 0
	}
	return state
}

func isTerminalPhase(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// lastTermination describes the latest run that has ended. It is nil if none has.
func (s *podState) lastTermination() *corev1.ContainerStateTerminated {
	return cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
}

// isRunAllowed reports whether policy allows a new run. The first run is always allowed.
func (s *podState) isRunAllowed(policy corev1.RestartPolicy) bool {
	last := s.lastTermination()
	if last == nil || policy == corev1.RestartPolicyAlways {
		return true
	}
	return policy == corev1.RestartPolicyOnFailure && last.ExitCode != 0
}

// nextRunIndex returns the 0-based index of the run that is about to start.
func (s *podState) nextRunIndex() int32 {
	if s.lastTermination() == nil {
		return 0
	}
	return s.RestartCount + 1
}

// previousRunIndex returns the index of the run that kubectl logs --previous shows. It is negative if there is none.
func (s *podState) previousRunIndex() int32 {
	if s.State.Waiting != nil {
		return s.nextRunIndex() - 1
	}
	return s.RestartCount - 1
}

// setWaiting records that the container is waiting for its next run, and keeps the termination of the last one.
func (s *podState) setWaiting(reason, message string) {
	s.LastTerminationState.Terminated = s.lastTermination()
	s.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// setRunning records that p has started as the next run.
func (s *podState) setRunning(p *process.Process, ready bool) {
	s.RestartCount = s.nextRunIndex()
	s.LastTerminationState.Terminated = s.lastTermination()
	s.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	s.Ready = ready
	s.Started = new(true)
	s.phase = corev1.PodRunning
	s.process = p
}

// setTerminated records the end of the current run.
func (s *podState) setTerminated(exitCode int32, message string, finishedAt metav1.Time) {
	reason := "Completed"
	if exitCode != 0 {
		reason = "Error"
	}
	s.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode:   exitCode,
		Reason:     reason,
		Message:    message,
		StartedAt:  s.State.Running.StartedAt,
		FinishedAt: finishedAt,
	}}
	s.Ready = false
	s.Started = new(false)
	s.process = nil
	s.exitCount++
}

// setTerminalPhase sets the phase to Succeeded if the container is terminated with exit code 0, and otherwise to
// Failed. The Job controller waits for one of those phases, even for a deleted Pod.
func (s *podState) setTerminalPhase() {
	s.phase = corev1.PodFailed
	if terminated := s.State.Terminated; terminated != nil && terminated.ExitCode == 0 {
		s.phase = corev1.PodSucceeded
	}
}

// applyToPod writes the state to pod's status and to its pidAnnotation.
func (s *podState) applyToPod(pod *corev1.Pod, now metav1.Time) {
	status := &pod.Status
	status.Phase = s.phase
	status.HostIP = hostIP
	status.ObservedGeneration = pod.Generation
	status.StartTime = cmp.Or(status.StartTime, &now)
	status.ContainerStatuses = []corev1.ContainerStatus{s.ContainerStatus}
	if s.podIP != "" {
		status.PodIP = s.podIP
		status.PodIPs = []corev1.PodIP{{IP: s.podIP}}
	}
	setPodCondition(status, corev1.PodInitialized, true, now)
	setPodCondition(status, corev1.ContainersReady, s.Ready, now)
	setPodCondition(status, corev1.PodReady, s.Ready, now)

	delete(pod.Annotations, pidAnnotation)
	if s.process != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, pidAnnotation, strconv.Itoa(s.process.PID()))
	}
}

// setPodCondition adds or updates a condition in status. Its transition time changes only if its value does.
func setPodCondition(status *corev1.PodStatus, conditionType corev1.PodConditionType, isTrue bool, now metav1.Time) {
	desired := corev1.PodCondition{Type: conditionType, Status: corev1.ConditionFalse, LastTransitionTime: now}
	if isTrue {
		desired.Status = corev1.ConditionTrue
	}
	index := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	switch {
	case index < 0:
		status.Conditions = append(status.Conditions, desired)
	case status.Conditions[index].Status != desired.Status:
		status.Conditions[index] = desired
	}
}
