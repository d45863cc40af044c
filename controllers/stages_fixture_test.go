//go:build integration

package controllers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	kafkago "github.com/segmentio/kafka-go"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
)

// stageFixture is a fixture with a Ready Project. Its methods substitute for the workers, by writing their checkpoints.
type stageFixture struct {
	*fixture
	shop  *v1alpha1.Project
	db    *clickhouse.DB
	kafka *kafkago.Client
}

// newStageFixture starts the Project of f, with the objects in dependents.
func newStageFixture(f *fixture, dependents ...v1alpha1.Object) *stageFixture {
	f.t.Helper()
	shop := f.newProject()
	f.startProject(shop, dependents...)
	f.reconcile(shop)
	f.syncDeploymentStatuses()
	f.reconcile(shop)
	transport := &kafkago.Transport{}
	f.t.Cleanup(transport.CloseIdleConnections)
	kafkaClient := &kafkago.Client{Addr: kafkago.TCP(f.broker), Transport: transport}
	return &stageFixture{fixture: f, shop: shop, db: f.openDB(), kafka: kafkaClient}
}

// pollFor reconciles the Project once for each minute of duration, each time after it has advanced the clock and
// called each function in advanceWorkers.
func (f *stageFixture) pollFor(duration time.Duration, advanceWorkers ...func()) {
	f.t.Helper()
	for range duration / time.Minute {
		f.clock.Step(time.Minute)
		for _, advance := range advanceWorkers {
			advance()
		}
		f.reconcile(f.shop)
	}
}

// assertStuck reconciles dependents, and checks that they and the Project report name as the first stuck stage.
func (f *stageFixture) assertStuck(name stage.Name, cause string, dependents ...v1alpha1.Object) {
	f.t.Helper()
	f.reconcile(dependents...)
	for _, object := range append(dependents, f.shop) {
		f.assertReadiness(object, "Reconciling/StageStuck", fmt.Sprintf("the %s stage is stuck", name), cause)
	}
}

// assertReady reconciles dependents, and checks that they are Ready.
func (f *stageFixture) assertReady(dependents ...v1alpha1.Object) {
	f.t.Helper()
	f.reconcile(dependents...)
	for _, object := range dependents {
		f.assertReadiness(object, "Ready")
	}
}

// getStageStatus returns the entry of the Project's status.stages for name.
func (f *stageFixture) getStageStatus(name stage.Name) v1alpha1.StageStatus {
	f.t.Helper()
	f.refresh(f.shop)
	for _, status := range f.shop.Status.Stages {
		if status.Name == string(name) {
			return status
		}
	}
	return v1alpha1.StageStatus{}
}

// formatGauges returns the operator's gauges as Prometheus text, without the label of the fixture's namespace.
func (f *stageFixture) formatGauges() string {
	response := httptest.NewRecorder()
	handler := promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{})
	handler.ServeHTTP(response, httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/metrics", nil))
	return strings.ReplaceAll(response.Body.String(), fmt.Sprintf("namespace=%q,", f.namespace), "")
}

// produceRecords appends recordCount records to partition.
func (f *stageFixture) produceRecords(partition, recordCount int) {
	f.t.Helper()
	records := make([]kafkago.Record, recordCount)
	response, err := f.kafka.Produce(f.t.Context(), &kafkago.ProduceRequest{
		Topic:        "footfall." + f.namespace + ".events",
		Partition:    partition,
		RequiredAcks: kafkago.RequireAll,
		Records:      kafkago.NewRecordReader(records...),
	})
	assert.NoError(f.t, err)
	assert.NoError(f.t, response.Error)
}

// commitOffsets commits offsets[i] for partition i as a window worker does, with the clock's time as commit timestamp.
func (f *stageFixture) commitOffsets(offsets ...int64) {
	f.t.Helper()
	metadata := fmt.Sprintf(`{"stamp":%d}`, f.clock.Now().UnixMicro())
	var commits []kafkago.OffsetCommit
	for partition, offset := range offsets {
		commits = append(commits, kafkago.OffsetCommit{Partition: partition, Offset: offset, Metadata: metadata})
	}
	_, err := f.kafka.OffsetCommit(f.t.Context(), &kafkago.OffsetCommitRequest{
		GroupID:      "footfall." + f.namespace + ".window",
		GenerationID: -1,
		Topics:       map[string][]kafkago.OffsetCommit{"footfall." + f.namespace + ".events": commits},
	})
	assert.NoError(f.t, err)
}

// runSQL executes statement, in which NOW stands for the time of the fake clock.
func (f *stageFixture) runSQL(statement string) {
	f.t.Helper()
	q := f.db.NewQuery()
	assert.NoError(f.t, q.Exec(f.t.Context(), strings.ReplaceAll(statement, "NOW", q.BindTime(f.clock.Now()))))
}

// setPod replaces the Pod of role by one whose only container has the status container.
func (f *stageFixture) setPod(role, podIP string, container corev1.ContainerStatus) {
	f.t.Helper()
	pod := &corev1.Pod{ObjectMeta: f.newObjectMeta(getWorkerName(role) + "-0")}
	assert.NoError(f.t, client.IgnoreNotFound(f.client.Delete(f.t.Context(), pod)))
	pod.Labels = newWorkerLabels(role)
	if role == roleBuild {
		pod.Labels[batchv1.JobNameLabel] = f.getOnlyJob().Name
	}
	pod.Spec.Containers = []corev1.Container{{Name: role, Image: "footfall"}}
	f.create(pod)
	container.Name = role
	pod.Status = corev1.PodStatus{PodIP: podIP, ContainerStatuses: []corev1.ContainerStatus{container}}
	assert.NoError(f.t, f.client.Status().Update(f.t.Context(), pod))
}

// setRunningPod gives role a running Pod, which serves the error message in errorsByStage for each stage.
func (f *stageFixture) setRunningPod(role string, errorsByStage map[stage.Name]string) {
	f.t.Helper()
	failures := map[stage.Name]stage.Failure{}
	for name, message := range errorsByStage {
		failures[name] = stage.Failure{Message: message}
	}
	body, err := json.Marshal(failures)
	assert.NoError(f.t, err)
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	f.setPod(role, startMetricsServer(f.t, string(body)), corev1.ContainerStatus{State: running})
}

// setKilledPod gives role a Pod whose container has exceeded its memory limit, and waits for a restart.
func (f *stageFixture) setKilledPod(role string) {
	f.t.Helper()
	f.setPod(role, "", corev1.ContainerStatus{
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			Reason:     "OOMKilled",
			ExitCode:   137,
			Message:    "log line about ada@example.com",
			FinishedAt: metav1.NewTime(f.clock.Now()),
		}},
	})
}

// recordBuilds records a successful build of every published tag and segment, as a build Job does.
func (f *stageFixture) recordBuilds() {
	f.t.Helper()
	var results []buildstore.Result
	for _, step := range plan.NewGraph(plan.CompileAll(f.readPublished(), time.UTC), nil).Order {
		result := buildstore.Result{
			Ref:           step.Ref,
			RunID:         1,
			BuiltAt:       f.clock.Now(),
			Version:       step.Version,
			ScheduledDate: f.clock.Now().Format(time.DateOnly),
		}
		if step.Live {
			result.LiveState = buildstore.LiveState{Epoch: 1, Live: true}
		}
		results = append(results, result)
	}
	assert.NoError(f.t, buildstore.AppendResults(f.t.Context(), f.db, results))
	f.reconcile(f.shop)
}
