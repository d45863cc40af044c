//go:build integration

package controllers

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// TestReconciler_Conditions checks the conditions of objects that are invalid or lack a dependency, and the specs that
// are published (written to ConfigMaps) for the workers in those cases. Its subtests run in order.
func TestReconciler_Conditions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	tag := f.newTag("spend")

	f.run("waits for a Project", func(*testing.T) {
		early := f.newTag("early")
		f.create(early)
		f.reconcile(early)
		f.assertReadiness(early, "Reconciling/NoProject")
	})
	f.startProject(shop, tag, f.newDestination())

	f.run("waits for a missing tag and suggests a name", func(*testing.T) {
		segment := f.newSegment("misspelled", "tag('spned') > 1")
		f.create(segment)
		f.reconcile(segment, shop, segment)
		f.assertReadiness(segment, "Reconciling/MissingReference", `no tag named "spned"; did you mean "spend"?`)
	})

	f.run("stalls on a cycle", func(*testing.T) {
		a := f.newSegment("a", "segment('b')")
		b := f.newSegment("b", "segment('a')")
		f.create(a, b)
		f.reconcile(a, b, shop, a)
		f.assertReadiness(a, "Stalled/Cycle", "segment/b")
	})

	f.run("starts a rule only when its Destination exists", func(t *testing.T) {
		rule := f.newRule("cmr")
		f.create(rule)
		f.reconcile(rule)
		f.assertReadiness(rule, "Reconciling/MissingReference", `no destination named "cmr"; did you mean "crm"?`)
		assert.DeepEqual(t, "start of the blocked rule", f.readPublished().Rules[0].Since, time.Time{})

		f.clock.Step(time.Minute)
		startedAt := f.clock.Now()
		f.update(rule, func() { rule.Spec.Outputs[0].Destination = "crm" })
		f.reconcile(rule)
		f.clock.Step(time.Minute)
		f.reconcile(rule)
		assert.DeepEqual(t, "start of the unblocked rule", f.readPublished().Rules[0].Since, startedAt)
	})

	f.run("restarts a resumed rule whose suspension never reached its status", func(t *testing.T) {
		rule := f.newRule("crm")
		f.refresh(rule)
		runningStatus := *rule.Status.DeepCopy()
		f.update(rule, func() { rule.Spec.Suspend = true })
		f.reconcile(rule)
		f.refresh(rule)
		rule.Status = runningStatus
		assert.NoError(t, f.client.Status().Update(t.Context(), rule))

		f.clock.Step(time.Minute)
		f.update(rule, func() { rule.Spec.Suspend = false })
		f.reconcile(rule)
		assert.DeepEqual(t, "start of the resumed rule", f.readPublished().Rules[0].Since, f.clock.Now())
	})

	f.run("stalls on a field that the API server dropped", func(*testing.T) {
		segment := f.newSegment("pruned", "true")
		segment.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"spec":{"asof":"2026-01-01"}}`}
		f.create(segment)
		f.reconcile(segment)
		f.assertReadiness(segment, "Stalled/InvalidSpec", `spec.asof: unknown field; did you mean "asOf"?`)
	})

	f.run("keeps and can suspend the last valid spec", func(t *testing.T) {
		getPublishedSpec := func() v1alpha1.TagDefinitionSpec { return f.readPublished().Tags[1].Spec }
		f.update(tag, func() { tag.Spec.AsOf = "soon" })
		f.reconcile(tag)
		f.assertReadiness(tag, "Stalled/InvalidSpec", "spec.asOf")
		assert.DeepEqual(t, "spec after an invalid edit", getPublishedSpec(),
			v1alpha1.TagDefinitionSpec{Trait: "spend"})

		f.update(tag, func() { tag.Annotations = map[string]string{v1alpha1.AnnotationSuspended: "true"} })
		f.reconcile(tag)
		assert.DeepEqual(t, "suspended spec", getPublishedSpec(),
			v1alpha1.TagDefinitionSpec{Trait: "spend", Suspend: true})
	})

	f.run("stalls a TrackingConfig whose write key is in use", func(*testing.T) {
		spec := v1alpha1.TrackingConfigSpec{WriteKey: "key"}
		web := &v1alpha1.TrackingConfig{ObjectMeta: f.newObjectMeta("web"), Spec: spec}
		app := &v1alpha1.TrackingConfig{ObjectMeta: f.newObjectMeta("app"), Spec: spec}
		f.create(web, app)
		f.reconcile(web, app)
		f.assertReadiness(app, "Stalled/KeyInUse", `"web"`)
	})
}

// TestManager_WatchesPropagateChanges runs the real manager, to check that its watches trigger the reconciles.
func TestManager_WatchesPropagateChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	mgr, err := New(getRestConfig(t), Options{
		Image:          "footfall:v1",
		MetricsAddress: "0",
		Namespaces:     []string{f.namespace},
		Clock:          f.clock,
	})
	assert.NoError(t, err)
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
	waitForReadiness := func(object v1alpha1.Object, expected string) {
		t.Helper()
		assert.WaitUntilEqual(t, expected, func() string {
			// Debounce delays elapse only on the fake clock.
			f.clock.Step(100 * time.Millisecond)
			return f.getReadiness(object)
		})
	}

	segment := f.newSegment("vip", "tag('tier') == 'gold'")
	f.create(segment)
	waitForReadiness(segment, "Reconciling/NoProject")

	shop := f.newProject()
	f.create(shop)
	waitForReadiness(shop, "Reconciling/WorkersNotReady")
	f.syncDeploymentStatuses()
	waitForReadiness(shop, "Ready")
	waitForReadiness(segment, "Reconciling/MissingReference")

	f.create(f.newTag("tier"))
	waitForReadiness(segment, "Reconciling/Building")
	assert.WaitUntilEqual(t, 1, func() int { return len(f.listJobs()) })
}
