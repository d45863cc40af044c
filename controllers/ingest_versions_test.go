package controllers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
)

// startMetricsServer starts an HTTP server on the metrics port of a random loopback address, and returns that address.
// The server responds to every request with body.
func startMetricsServer(t *testing.T, body string) string {
	t.Helper()
	podIP := fmt.Sprintf("127.255.%d.%d", rand.IntN(255), 1+rand.IntN(254))
	listener, err := net.Listen("tcp", net.JoinHostPort(podIP, strconv.Itoa(project.MetricsPort)))
	assert.NoError(t, err)
	serveBody := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(serveBody)}}
	server.Start()
	t.Cleanup(server.Close)
	return podIP
}

// startIngestPod starts an HTTP server on a random loopback address, which reports that it serves version of the
// TrackingConfig "web". It returns an ingest Pod with that address.
func startIngestPod(t *testing.T, name, version string, ready corev1.ConditionStatus) *corev1.Pod {
	t.Helper()
	podIP := startMetricsServer(t, fmt.Sprintf(`{"web":%q}`, version))
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "shop", Labels: newWorkerLabels(roleIngest)},
		Status: corev1.PodStatus{
			PodIP:      podIP,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
		},
	}
}

// A TrackingConfig is served only once ingest has a ready Pod, and every ready Pod has loaded its current version.
func TestUpdateServedStatus_RequiresEveryReadyPod(t *testing.T) {
	updated := startIngestPod(t, "a", "new", corev1.ConditionTrue)
	outdated := startIngestPod(t, "b", "old", corev1.ConditionTrue)
	unready := startIngestPod(t, "c", "old", corev1.ConditionFalse)
	tests := []struct {
		name             string
		pods             []client.Object
		expectedServedBy string
		expectedErr      string
	}{
		{
			name:             "unready Pod is ignored",
			pods:             []client.Object{updated, unready},
			expectedServedBy: "1/1",
			expectedErr:      "<nil>",
		},
		{
			name:             "no ready Pod",
			pods:             []client.Object{unready},
			expectedServedBy: "0/0",
			expectedErr:      "revision 7 is published, but ingest has no ready Pod",
		},
		{
			name:             "outdated Pod",
			pods:             []client.Object{updated, outdated},
			expectedServedBy: "1/2",
			expectedErr:      "revision 7 is served by 1 of 2 pods; b: the Pod has not loaded the revision yet",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			o := &operator{client: fake.NewClientBuilder().WithObjects(test.pods...).Build()}
			object := &v1alpha1.TrackingConfig{ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop"}}
			object.Status.Revision = 7
			ctx, cancel := context.WithTimeout(t.Context(), versionWaitTimeout/2)
			defer cancel()

			err := o.updateServedStatus(ctx, object, "new", &reconcileResult{})
			assert.Equal(t, "servedBy", object.Status.ServedBy, test.expectedServedBy)
			assert.Equal(t, "error", fmt.Sprint(err), test.expectedErr)
		})
	}
}
