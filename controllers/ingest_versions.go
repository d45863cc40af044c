package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
)

const (
	// versionWaitTimeout is how long a reconcile waits for the ingest Pods to load the new version of a source (a
	// TrackingConfig). They rarely need a tenth of that time, so an edited source usually stays Ready, with a single
	// status update.
	versionWaitTimeout  = 2 * time.Second
	versionPollInterval = 25 * time.Millisecond
)

var (
	// podHTTPClient connects directly to Pods. Unlike the default client, it ignores proxy environment variables.
	podHTTPClient = &http.Client{Transport: &http.Transport{IdleConnTimeout: time.Minute}}

	errVersionNotLoaded = errors.New("the Pod has not loaded the revision yet")
	errPodUnreachable   = fmt.Errorf("the operator gets no response from the Pod's port %d", project.MetricsPort)
)

// ingestRollout counts the ingest Pods that serve one version of a source.
type ingestRollout struct {
	readyPods int
	// updatedPods is the number of readyPods that serve the version.
	updatedPods int
	// podErr is the error of one ready Pod that does not serve the version, or nil if all do.
	podErr error
}

// waitForIngestRollout waits up to versionWaitTimeout for every ready ingest Pod in namespace to serve version of the
// source sourceName. It queries each Pod directly, since the Service would route to only one. A timeout is reported in
// podErr, not as an error.
func (o *operator) waitForIngestRollout(
	ctx context.Context, namespace, sourceName, version string,
) (ingestRollout, error) {
	var pods corev1.PodList
	err := o.client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(newWorkerLabels(roleIngest)))
	if err != nil {
		return ingestRollout{}, fmt.Errorf("listing ingest Pods: %w", err)
	}
	readyPods := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !isPodServing(&pod) })

	ctx, cancel := context.WithTimeout(ctx, versionWaitTimeout)
	defer cancel()
	podErrs := make([]error, len(readyPods))
	var waitGroup sync.WaitGroup
	for i, pod := range readyPods {
		waitGroup.Go(func() {
			if err := waitForVersion(ctx, pod.Status.PodIP, sourceName, version); err != nil {
				podErrs[i] = fmt.Errorf("%s: %w", pod.Name, err)
			}
		})
	}
	waitGroup.Wait()

	rollout := ingestRollout{readyPods: len(readyPods)}
	for _, podErr := range podErrs {
		if podErr == nil {
			rollout.updatedPods++
		} else if rollout.podErr == nil || podErr.Error() < rollout.podErr.Error() {
			// The cache lists Pods in no fixed order. Choosing the message that sorts first keeps the status stable.
			rollout.podErr = podErr
		}
	}
	return rollout, nil
}

// isPodServing reports whether pod is Ready, has an address, and is not terminating.
func isPodServing(pod *corev1.Pod) bool {
	isReady := slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
	return isReady && pod.Status.PodIP != "" && pod.DeletionTimestamp == nil
}

// waitForVersion polls the ingest Pod at podIP until it serves version of the source sourceName. If ctx ends first, it
// returns errVersionNotLoaded, or errPodUnreachable if the Pod never responded.
func waitForVersion(ctx context.Context, podIP, sourceName, version string) error {
	timeoutErr := errPodUnreachable
	servesVersion := func(ctx context.Context) (bool, error) {
		// versions is keyed by source name.
		var versions map[string]string
		err := fetchPodJSON(ctx, podIP, configstore.VersionsPath, &versions)
		hasResponded := err == nil
		if hasResponded {
			timeoutErr = errVersionNotLoaded
		}
		return hasResponded && versions[sourceName] == version, nil
	}
	if err := wait.PollUntilContextCancel(ctx, versionPollInterval, true, servesVersion); err != nil {
		return timeoutErr
	}
	return nil
}

// fetchPodJSON requests path from the metrics port of the Pod at podIP, and decodes the response into target.
func fetchPodJSON(ctx context.Context, podIP, path string, target any) error {
	podURL := "http://" + net.JoinHostPort(podIP, strconv.Itoa(project.MetricsPort)) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, podURL, http.NoBody)
	if err != nil {
		return err
	}
	response, err := podHTTPClient.Do(request)
	if err != nil {
		return err
	}
	err = json.NewDecoder(response.Body).Decode(target)
	return errors.Join(err, response.Body.Close())
}
