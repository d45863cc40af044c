package node

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"footfall.dev/footfall/sandbox/internal/process"
)

// initialProbeInterval applies until a container is first ready. Unlike a kubelet, the node does not wait for the
// probe's period, which makes rollouts faster.
const initialProbeInterval = 100 * time.Millisecond

// probeClient ignores proxies and follows no redirect, so that a probe reaches only the Pod.
var probeClient = &http.Client{
	Transport:     &http.Transport{},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// startReadinessProbe probes container at podIP until ctx ends. It returns a channel that receives each change of
// readiness, or nil if container has no probe.
func startReadinessProbe(ctx context.Context, container *corev1.Container, podIP string) <-chan bool {
	probe := container.ReadinessProbe
	if probe == nil {
		return nil
	}
	endpoint := resolveEndpoint(container, podIP, probe.HTTPGet.Port)
	check := process.NewHTTPCheck(probeClient, "http://"+endpoint+"/"+strings.TrimPrefix(probe.HTTPGet.Path, "/"))
	changes := make(chan bool)
	go func() {
		var tracker readinessTracker
		interval := initialProbeInterval
		for ctx.Err() == nil {
			checkCtx, cancel := context.WithTimeout(ctx, secondsToDuration(probe.TimeoutSeconds))
			err := check(checkCtx)
			cancel()
			hasChanged := tracker.recordResult(err == nil, probe)
			if hasChanged {
				interval = secondsToDuration(probe.PeriodSeconds)
				select {
				case changes <- tracker.ready:
				case <-ctx.Done():
				}
			}
			time.Sleep(interval)
		}
	}()
	return changes
}

// readinessTracker applies a probe's success and failure thresholds to its results.
type readinessTracker struct {
	ready bool
	// contraryCount is the number of consecutive results that differ from the field ready.
	contraryCount int32
}

// recordResult counts one result of probe, and reports whether it changed t.ready.
func (t *readinessTracker) recordResult(passed bool, probe *corev1.Probe) bool {
	if passed == t.ready {
		t.contraryCount = 0
		return false
	}
	threshold := probe.FailureThreshold
	if passed {
		threshold = probe.SuccessThreshold
	}
	t.contraryCount++
	if t.contraryCount < threshold {
		return false
	}
	*t = readinessTracker{ready: passed}
	return true
}

// resolveEndpoint returns podIP:port, where port is a number or the name of one of container's ports. An unknown name
// gives port 0, on which nothing listens.
func resolveEndpoint(container *corev1.Container, podIP string, port intstr.IntOrString) string {
	portNumber := port.IntVal
	for _, declared := range container.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			portNumber = declared.ContainerPort
		}
	}
	return net.JoinHostPort(podIP, strconv.Itoa(int(portNumber)))
}
