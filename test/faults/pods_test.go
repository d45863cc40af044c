//go:build slow

package faults

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// listRunningPods returns the Pods of role that have a process.
func (f *fixture) listRunningPods(role string) []stack.Pod {
	return slices.DeleteFunc(f.ListPods(role), func(pod stack.Pod) bool { return pod.PID == 0 || pod.IP == "" })
}

// waitForRunningPod returns the first Pod of role that has a process, once there is one.
func (f *fixture) waitForRunningPod(role string) stack.Pod {
	f.t.Helper()
	var pods []stack.Pod
	stack.WaitUntilGreater(f.t, 0, func() int {
		pods = f.listRunningPods(role)
		return len(pods)
	})
	return pods[0]
}

// scaleWindowWorkers sets the number of window workers, which copy events from Kafka to ClickHouse, and waits until
// exactly that many are running.
func (f *fixture) scaleWindowWorkers(replicas int) {
	f.t.Helper()
	f.Patch("project/shop", fmt.Sprintf("window: {replicas: %d}", replicas))
	assert.WaitUntilEqual(f.t, replicas, func() int { return len(f.listRunningPods("window")) })
}

func (f *fixture) sendSignal(signal syscall.Signal, pods ...stack.Pod) {
	f.t.Helper()
	for _, pod := range pods {
		assert.NoError(f.t, syscall.Kill(pod.PID, signal))
	}
}

// scrapeMetrics returns the value of each series that pod serves, or nil if it does not respond.
func scrapeMetrics(pod stack.Pod) map[string]float64 {
	client := http.Client{Timeout: assert.DefaultTimeout}
	response, err := client.Get("http://" + net.JoinHostPort(pod.IP, strconv.Itoa(project.MetricsPort)) + "/metrics")
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	metrics := map[string]float64{}
	scanner := bufio.NewScanner(response.Body)
	for scanner.Scan() {
		series, sample, _ := strings.Cut(scanner.Text(), " ")
		if value, err := strconv.ParseFloat(sample, 64); err == nil {
			metrics[series] = value
		}
	}
	return metrics
}

// readResidentBytes returns the resident set size of pod. It stops the test if the process has exited.
func (f *fixture) readResidentBytes(pod stack.Pod) int {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pod.PID))
	assert.NoError(f.t, err)
	var totalPages, residentPages int
	_, err = fmt.Sscan(string(statm), &totalPages, &residentPages)
	assert.NoError(f.t, err)
	return residentPages * os.Getpagesize()
}
