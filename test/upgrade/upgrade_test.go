//go:build slow

// Package upgrade tests that what a released version stored is intact after an upgrade to this checkout.
package upgrade

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// releasedCommits lists one commit for each released set of stored formats.
var releasedCommits = []string{"5fd1d57"}

// A Project of each released version can be upgraded to this checkout: see checkUpgradeFromCommit.
func TestUpgrade_FromRelease(t *testing.T) {
	for _, commit := range releasedCommits {
		t.Run(commit, func(t *testing.T) { checkUpgradeFromCommit(t, commit) })
	}
}

// checkUpgradeFromCommit fills a Project with the version at commit, and upgrades it to this checkout while events
// arrive. The operator is killed during the schema migration. No event may be lost, queries must return the same
// results as before, nothing may be rebuilt, and rules and deliveries must continue from their stored state.
func checkUpgradeFromCommit(t *testing.T, commit string) {
	s := startRelease(t, commit)
	s.populateProject()
	expectedResults := s.readQueryResults()
	expectedBuilds := s.RunSQL(currentBuildsSQL)

	// The window worker copies events from Kafka to ClickHouse. While it is frozen, accepted events remain unread in
	// Kafka, and the migration has to wait for it. resumeMigration kills the frozen worker.
	traffic := s.startTraffic()
	traffic.waitForMoreEvents()
	resumeMigration := s.freezeWindowWorker()
	traffic.waitForMoreEvents()

	s.installCheckout()
	s.WaitForCondition("project/shop", "Ready", "False/Migrating")
	s.killOperator()
	traffic.waitForMoreEvents()
	assert.Equal(t, "schema version while a worker is running", s.RunSQL(schemaVersionSQL), s.releasedSchemaVersion)
	resumeMigration()
	s.waitUntilUpgraded()
	traffic.waitForMoreEvents()
	s.checkTraffic(traffic.stop())

	assert.DeepEqual(t, "results after the upgrade", s.readQueryResults(), expectedResults)
	// The upgrade must rebuild nothing. An object is rebuilt when the hash of its definition changes, so this checkout
	// must compute the same hashes as the release. Such a rebuild counts as an edit, and a segment's triggers send no
	// messages for the entries and exits in the first build after an edit.
	assert.Equal(t, "builds after the upgrade", s.RunSQL(currentBuildsSQL), expectedBuilds)
	s.Footfall("build")
	assert.DeepEqual(t, "results after an incremental build", s.readQueryResults(), expectedResults)

	s.checkStoredStateApplies()
	s.checkDeliveries()

	incrementalResults := s.readQueryResults()
	s.Footfall("build", "--full")
	assert.DeepEqual(t, "results after a full build", s.readQueryResults(), incrementalResults)
}
