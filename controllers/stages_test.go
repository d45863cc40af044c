//go:build integration

package controllers

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
)

// diskFullError is the error of an insert into a full disk, with a value that must not reach any status.
const diskFullError = "inserting into events: code: 243, message: Cannot reserve 1.00 MiB for 'ada@example.com'"

// TestStages_Sink follows the sink, the stage that copies events from Kafka to ClickHouse, through a full disk and the
// backlog after it. It checks the readiness of the Project and its dependents. Its subtests run in order.
func TestStages_Sink(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	crm := base.newDestination()
	rule := base.newRule("crm")
	f := newStageFixture(base, crm, rule)
	f.setRunningPod(roleWindow, map[stage.Name]string{stage.Sink: diskFullError})

	f.run("a stuck partition makes the Project and its dependents not Ready", func(t *testing.T) {
		f.produceRecords(0, 100)
		f.produceRecords(1, 100)
		var otherOffset int64
		advanceOtherPartition := func() {
			otherOffset++
			f.commitOffsets(0, otherOffset)
		}
		f.pollFor(2*time.Minute, advanceOtherPartition)
		f.assertReady(f.shop, rule)
		f.pollFor(time.Minute, advanceOtherPartition)
		f.assertStuck(stage.Sink, "inserting into events: ClickHouse error 243 (NOT_ENOUGH_SPACE)", rule)
		f.assertReady(crm)

		sink := f.getStageStatus(stage.Sink)
		assert.Equal(t, "lag", sink.LagSeconds, 120)
		assert.Equal(t, "checkpoint", sink.Checkpoint, "partition 0: offset 0")
		assert.Equal(t, "error quotes a value", strings.Contains(sink.LastError, "ada@"), false)
		assert.Equal(t, "Deployments", len(f.listDeployments()), 5)
		assert.Contains(t, f.formatGauges(),
			`footfall_project_stage_stuck{stage="sink"} 1`,
			`footfall_project_stage_stuck{stage="resolver"} 0`,
			`footfall_project_stage_lag_seconds{stage="sink"} 120`,
			`footfall_project_stage_last_error_info{error="`+sink.LastError+`",stage="sink"} 1`)
	})

	f.run("a restarted operator changes nothing", func(t *testing.T) {
		f.writes = nil
		f.restartOperator("footfall:v1")
		f.reconcile(rule, f.shop, rule)
		assert.DeepEqual(t, "writes", f.writes, nil)
	})

	f.run("builds still start", func(t *testing.T) {
		tag := f.newTag("tier")
		f.create(tag)
		f.reconcile(tag, f.shop)
		assert.Equal(t, "Job is running", isJobRunning(*f.getOnlyJob()), true)
		f.assertStuck(stage.Sink, "NOT_ENOUGH_SPACE", tag)
		f.recordBuilds()
		f.assertReady(tag)
	})

	var offset int64 = 10
	drainBacklog := func() {
		offset += 10
		f.commitOffsets(offset, offset)
		f.runSQL("INSERT INTO rule_checkpoints SELECT 'rules', number, NOW, NOW FROM numbers(2)")
	}
	f.run("progress while the operator was down makes them Ready", func(*testing.T) {
		f.setRunningPod(roleWindow, nil)
		f.restartOperator("footfall:v1")
		f.pollFor(time.Minute, drainBacklog)
		f.assertReady(f.shop, rule)
	})

	f.run("a draining backlog writes no status", func(t *testing.T) {
		f.pollFor(2*time.Minute, drainBacklog)
		f.writes = nil
		f.pollFor(3*time.Minute, drainBacklog)
		assert.DeepEqual(t, "writes", f.writes, nil)
		assert.Equal(t, "state", f.getStageStatus(stage.Sink).State, v1alpha1.StageBehind)
	})

	f.run("steady traffic writes no status", func(t *testing.T) {
		f.pollFor(3*time.Minute, drainBacklog)
		assert.DeepEqual(t, "sink", f.getStageStatus(stage.Sink),
			v1alpha1.StageStatus{Name: "sink", State: v1alpha1.StageUpToDate})
		f.writes = nil
		f.pollFor(time.Minute, drainBacklog, func() { f.produceRecords(0, 15) })
		assert.DeepEqual(t, "writes", f.writes, nil)
	})

	f.run("a suspended Project is not stuck", func(t *testing.T) {
		f.update(f.shop, func() { f.shop.Spec.Suspend = true })
		f.reconcile(f.shop)
		f.syncDeploymentStatuses()
		f.pollFor(3 * time.Minute)
		f.assertReady(f.shop)
		assert.Equal(t, "status.lag", *f.shop.Status.Lag, 5)
	})
}

// TestStages_ResolverRulesAndLive stops three stages in turn: those that join ids into people, match rules, and update
// segments between builds. Only the objects that depend on a stopped stage may become not Ready. Its subtests run in
// order.
func TestStages_ResolverRulesAndLive(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	crm := base.newDestination()
	rule := base.newRule("crm")
	dailySegment := base.newSegment("buyers", "did('Paid')")
	liveSegment := base.newSegment("active", "did('Paid', '1d')")
	liveSegment.Spec.Refresh = v1alpha1.Live
	f := newStageFixture(base, crm, rule, dailySegment, liveSegment)
	f.recordBuilds()
	advanceSink := func() { f.commitOffsets(0, 0) }
	advanceRules := func() { f.runSQL("INSERT INTO rule_checkpoints SELECT 'rules', number, NOW, NOW FROM numbers(2)") }
	advanceLive := func() {
		f.runSQL(`INSERT INTO live_checkpoints (kind, name, epoch, attempt, clock, cutoff, told)
			SELECT 'segment', 'active', 1, 1, NOW, NOW, toUnixTimestamp64Micro(NOW)`)
	}
	f.pollFor(3*time.Minute, advanceSink, advanceRules, advanceLive)
	f.assertReady(f.shop, rule, liveSegment)

	f.run("the resolver is named, and not the stages that wait for it", func(t *testing.T) {
		f.setRunningPod(roleWindow, map[stage.Name]string{stage.Resolver: "code: 241, message: would use 5.6 GiB"})
		f.runSQL("INSERT INTO links (id, sender, other, stored_at) SELECT 'user:a', 'user:a', 'anonymous:b', NOW")
		f.pollFor(4*time.Minute, advanceSink)
		f.assertStuck(stage.Resolver, "MEMORY_LIMIT_EXCEEDED", rule, liveSegment)
		f.assertReady(dailySegment, crm)
		assert.Equal(t, "rules", f.getStageStatus(stage.Rules).State, v1alpha1.StageUpToDate)
		assert.Equal(t, "live", f.getStageStatus(stage.Live).State, v1alpha1.StageBehind)
		f.runSQL("INSERT INTO identity_watermark (resolved_to) SELECT NOW")
	})

	f.run("a worker that keeps crashing stops the rules stage", func(t *testing.T) {
		f.setKilledPod(roleRules)
		f.pollFor(3*time.Minute, advanceSink, advanceLive)
		f.assertStuck(stage.Rules, "OOMKilled", rule)
		f.assertReady(liveSegment)
		assert.Equal(t, "error quotes the log", strings.Contains(getReadyCondition(rule).Message, "ada@"), false)
	})

	f.run("a suspended rule has no work", func(*testing.T) {
		f.update(rule, func() { rule.Spec.Suspend = true })
		f.assertReady(rule)
		f.pollFor(time.Minute, advanceSink, advanceLive)
		f.assertReady(f.shop)
	})

	f.run("the live stage stops and recovers", func(*testing.T) {
		f.pollFor(2*time.Minute, advanceSink)
		f.assertStuck(stage.Live, "OOMKilled", liveSegment)
		f.pollFor(time.Minute, advanceSink, advanceLive)
		f.assertReady(f.shop, liveSegment)
	})
}

// TestStages_DispatchBuildAndDeletion checks that the stages in which a long pause can be normal are Stuck only if they
// fail, or leave due messages unattempted. Its subtests run in order.
func TestStages_DispatchBuildAndDeletion(t *testing.T) {
	t.Parallel()
	base := newFixture(t)
	crm := base.newDestination()
	f := newStageFixture(base, crm)

	f.run("due messages with no attempt", func(t *testing.T) {
		f.setRunningPod(roleDispatch, nil)
		message := outbox.Message{ID: "a", Destination: "crm", At: time.Now()}
		assert.NoError(t, outbox.Enqueue(t.Context(), f.db, []outbox.Message{message}))
		f.assertReady(crm)
		f.pollFor(3 * time.Minute)
		f.assertStuck(stage.Dispatch, "no error is reported", crm)
	})

	f.run("a halted Destination", func(t *testing.T) {
		assert.NoError(t, outbox.RecordHalt(t.Context(), f.db, "crm", 1))
		f.pollFor(time.Minute)
		f.assertReady(f.shop)
		assert.NoError(t, outbox.ReleaseHalt(t.Context(), f.db, "crm"))
	})

	f.run("a receiver that asks for a pause", func(*testing.T) {
		f.runSQL("INSERT INTO delivery_state (destination, id, state, due_at) SELECT 'crm', 'b', 'pending', NOW")
		f.pollFor(3 * time.Minute)
		f.assertReady(f.shop, crm)
	})

	tag := f.newTag("tier")
	f.run("a long build and a long erasure", func(t *testing.T) {
		f.create(tag)
		f.reconcile(tag, f.shop)
		f.setRunningPod(roleBuild, nil)
		f.setRunningPod(roleWindow, nil)
		_, err := deletionlog.OpenRemoval(t.Context(), f.db, deletionlog.Removal{Kind: deletionlog.Erasure})
		assert.NoError(t, err)
		f.pollFor(4 * time.Minute)
		f.assertReady(f.shop)
		assert.Equal(t, "build", f.getStageStatus(stage.Build).State, v1alpha1.StageBehind)
		assert.Equal(t, "deletion", f.getStageStatus(stage.Deletion).State, v1alpha1.StageBehind)
	})

	f.run("a failing erasure", func(*testing.T) {
		f.setRunningPod(roleWindow, map[stage.Name]string{stage.Deletion: diskFullError})
		f.pollFor(2 * time.Minute)
		f.assertStuck(stage.Deletion, "NOT_ENOUGH_SPACE", tag)
		f.assertReady(crm)
		f.runSQL("INSERT INTO removal_log (removal, step, kind, at) SELECT removal, 'closed', kind, NOW FROM removals")
		f.pollFor(time.Minute)
		f.assertReady(f.shop)
	})

	f.run("a failed Job, until its retry outlasts it", func(t *testing.T) {
		f.setKilledPod(roleBuild)
		job := f.getOnlyJob()
		failedAt := metav1.NewTime(f.clock.Now().Add(time.Minute))
		job.Status.StartTime = new(metav1.NewTime(failedAt.Add(-3 * time.Minute)))
		job.Status.Conditions = []batchv1.JobCondition{
			{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue, LastTransitionTime: failedAt},
			{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: failedAt},
		}
		assert.NoError(t, f.client.Status().Update(t.Context(), job))
		f.pollFor(2 * time.Minute)
		f.reconcile(f.shop)
		f.setRunningPod(roleBuild, nil)
		f.pollFor(2 * time.Minute)
		f.assertStuck(stage.Build, "OOMKilled", tag)
		f.pollFor(3 * time.Minute)
		f.assertReady(f.shop)
	})
}
