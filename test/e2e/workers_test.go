//go:build slow

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

func TestIngest_StaysReadyWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	broker := sandboxtest.StartKafka(t)
	p := sandbox.CreateProject(t, fmt.Sprintf("kafka: {brokers: [%q], partitions: 1}", broker.Addr))
	broker.Kill()
	status, _ := postToIngest(p, "batch", formatSingleEventBatch(0))
	assert.Equal(t, "status of a batch", status, http.StatusServiceUnavailable)
	assert.Equal(t, "readiness of ingest", getProbeStatus(p, "ingest", "/readyz"), http.StatusOK)
	assert.Equal(t, "readiness of window", getProbeStatus(p, "window", "/readyz"), http.StatusServiceUnavailable)
}

// formatSingleEventBatch returns a request body for ingest, with one event from the user "u<userNumber>".
func formatSingleEventBatch(userNumber int64) string {
	return `{"writeKey":"web","batch":[` + formatTrack(fmt.Sprint("u", userNumber), "Paid", "{}") + "]}"
}

// sendUntilCanceled posts one event after another on a persistent connection, and counts them in sentCount. It returns
// at the first failure, without a retry.
func sendUntilCanceled(ctx context.Context, url string, sentCount *atomic.Int64) error {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for ctx.Err() == nil {
		batch := formatSingleEventBatch(sentCount.Add(1))
		// A body that cannot be rewound stops net/http from retrying by itself.
		response, err := client.Post(url, "application/json", io.MultiReader(strings.NewReader(batch)))
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil {
			return fmt.Errorf("reading the response: %w", err)
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("status %s: %s", response.Status, body)
		}
	}
	return nil
}

func TestWorkers_DrainWhenPodsAreDeleted(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, "ingest: {replicas: 2}")
	p.Kubectl("rollout", "status", "deployment/footfall-ingest")
	var sentCount atomic.Int64
	var clients sync.WaitGroup
	ctx, stopClients := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stopClients()
	batchURL := p.WorkerURL("ingest") + "/v1/batch"
	for range 4 {
		clients.Go(func() { assert.Equal(t, "client error", sendUntilCanceled(ctx, batchURL, &sentCount), nil) })
	}
	p.WaitForSQL("SELECT count() > 0 FROM events", "1")

	// This request is in flight during the deletion: its body is withheld until the Pod has stopped listening.
	address := net.JoinHostPort(p.GetFirstPod("ingest").IP, strconv.Itoa(project.HTTPPort))
	slowConn, err := net.Dial("tcp", address)
	assert.NoError(t, err)
	defer func() { _ = slowConn.Close() }()
	batch := formatSingleEventBatch(sentCount.Add(1))
	_, err = fmt.Fprintf(slowConn, "POST /v1/batch HTTP/1.1\r\nHost: ingest\r\nContent-Length: %d\r\n\r\n", len(batch))
	assert.NoError(t, err)

	var pods []string
	for _, role := range []string{"ingest", "window", "api"} {
		pod := "pod/" + p.GetFirstPod(role).Name
		// The finalizer keeps the Pod's last status readable.
		p.Kubectl("patch", pod, "-p", `{"metadata":{"finalizers":["footfall.dev/test"]}}`)
		pods = append(pods, pod)
	}
	p.Kubectl(append([]string{"delete", "--wait=false"}, pods...)...)
	assert.WaitUntilEqual(t, "closed", func() string {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return "closed"
		}
		_ = conn.Close()
		return "listening"
	})
	_, err = io.WriteString(slowConn, batch)
	assert.Equal(t, "error from sending the body", err, nil)
	statusLine, _ := bufio.NewReader(slowConn).ReadString('\n')
	assert.Contains(t, statusLine, "200 OK")

	for _, pod := range pods {
		p.WaitForJSONPath(pod, "{.status.containerStatuses[0].state.terminated.exitCode}", "0")
		p.Kubectl("patch", pod, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	}
	stopClients()
	clients.Wait()
	p.WaitForSQL("SELECT count(), uniqExact(user_id) FROM events", fmt.Sprintf("%d\t%[1]d", sentCount.Load()))
}
