//go:build integration

package controllers

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
)

// A restore halts each Destination once, unless it is suspended, even if the operator restarts in the meantime.
func TestProject_RestoreHaltsDestinations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	crm := f.newDestination()
	suspended := f.newDestination()
	suspended.Name = "suspended"
	suspended.Spec.Suspend = true
	f.startProject(shop, crm, suspended)
	assert.Equal(t, "published creation time is the Destination's",
		f.readPublished().Destinations[0].CreatedAt.Equal(crm.CreationTimestamp.Time), true)

	f.update(shop, func() { shop.Annotations = map[string]string{v1alpha1.AnnotationRestoring: "true"} })
	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/Restoring")
	f.restartOperator("footfall:v1")
	f.update(shop, func() { shop.Annotations = nil })
	f.reconcile(shop)
	f.syncDeploymentStatuses()
	f.reconcile(shop, crm, suspended)
	f.assertReadiness(shop, "Ready")
	f.assertReadiness(crm, "Stalled/Halted", "restored", "footfall deliveries release crm")
	f.assertReadiness(suspended, "Ready")

	assert.NoError(t, outbox.ReleaseHalt(t.Context(), f.openDB(), crm.Name))
	f.reconcile(shop, crm)
	f.assertReadiness(crm, "Ready")
}
