package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/internal/base/stage"
)

const (
	// failureFetchTimeout bounds the requests for one stage's errors to all of a worker's Pods.
	failureFetchTimeout = 2 * time.Second
	// exitMessagePrefix starts the last line that a worker logs when it exits with an error.
	exitMessagePrefix = "footfall: "
)

// readStageFailure returns the reason why the stage name, which runs in the Pods of role, makes no progress. It is the
// error that a Pod reports or, failing that, why a Pod is not running. If the Pods cannot be listed, it logs the error
// and returns the zero value.
func (p *projectScope) readStageFailure(ctx context.Context, name stage.Name, role string) stageFailure {
	pods, err := p.listPods(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot read the error of a stage", "stage", name, "error", err)
		return stageFailure{}
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		isOfLatestJob := p.latestJob != nil && pod.Labels[batchv1.JobNameLabel] == p.latestJob.Name
		isCurrent := pod.DeletionTimestamp == nil && (role != roleBuild || isOfLatestJob)
		return pod.Labels[labelComponent] != role || !isCurrent
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })

	// A build Job serves no metrics port.
	if role != roleBuild {
		if message := fetchReportedError(ctx, pods, name); message != "" {
			return stageFailure{message: message}
		}
	}
	hasRunningPod := slices.ContainsFunc(pods, isContainerRunning)
	for _, pod := range pods {
		// A finished Pod that has been replaced is no longer a cause.
		if hasRunningPod && pod.Status.Phase == corev1.PodFailed {
			continue
		}
		if cause := describePodFailure(pod, p.Clock.Now()); cause != "" {
			return stageFailure{message: fmt.Sprintf("a %s Pod %s", role, cause)}
		}
	}
	if !hasRunningPod {
		return stageFailure{message: fmt.Sprintf("no %s Pod is running", role), isGeneric: true}
	}
	return stageFailure{}
}

// fetchReportedError returns the error of the stage name in the first running Pod of pods that reports one, or "". It
// ignores a Pod that does not respond.
func fetchReportedError(ctx context.Context, pods []corev1.Pod, name stage.Name) string {
	ctx, cancel := context.WithTimeout(ctx, failureFetchTimeout)
	defer cancel()
	messages := make([]string, len(pods))
	var requests sync.WaitGroup
	for i, pod := range pods {
		if !isContainerRunning(pod) || pod.Status.PodIP == "" {
			continue
		}
		requests.Go(func() {
			var failures map[stage.Name]stage.Failure
			if err := fetchPodJSON(ctx, pod.Status.PodIP, stage.FailuresPath, &failures); err == nil {
				messages[i] = stage.RedactError(failures[name].Message)
			}
		})
	}
	requests.Wait()
	return cmp.Or(messages...)
}

// isContainerRunning reports whether the worker's container in pod is running, whether or not it is ready.
func isContainerRunning(pod corev1.Pod) bool {
	return getWorkerContainerStatus(pod).State.Running != nil
}

// getWorkerContainerStatus returns the status of the worker's container in pod, which may also have injected sidecars.
// It returns the zero value if there is none yet.
func getWorkerContainerStatus(pod corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == pod.Labels[labelComponent] {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// describePodFailure returns text such as "cannot start: ImagePullBackOff" if pod cannot run, or if its container has
// crashed within failureTTL before now. Otherwise it returns "".
func describePodFailure(pod corev1.Pod, now time.Time) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return "cannot be scheduled"
		}
	}
	status := getWorkerContainerStatus(pod)
	termination := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	hasCrashed := termination != nil && termination.ExitCode != 0
	if hasCrashed && (status.State.Running == nil || now.Sub(termination.FinishedAt.Time) < failureTTL) {
		return describeTermination(termination)
	}
	if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" {
		return "cannot start: " + waiting.Reason
	}
	return ""
}

// describeTermination returns the exit code and reason of termination, and the worker's final error if it logged one.
// The rest of the termination message is the tail of the log, which may hold users' data.
func describeTermination(termination *corev1.ContainerStateTerminated) string {
	description := fmt.Sprintf("exited with code %d (%s)", termination.ExitCode, cmp.Or(termination.Reason, "Error"))
	_, finalError, hasFinalError := strings.Cut("\n"+termination.Message, "\n"+exitMessagePrefix)
	if !hasFinalError {
		return description
	}
	return description + ": " + stage.RedactError(strings.TrimSpace(finalError))
}
