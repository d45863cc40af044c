// Package inventory lists every ClickHouse table, with the columns that identify a person and the rules for how long
// rows are kept. Erasure and expiry (package purge), the build's garbage collector and the export of a person's data
// all read it, so a migration that adds a table must add it here. A test compares the list with the schema.
//
// A table can identify a person in two ways: by a typed id, such as "user:42", or by a dense id, the integer that
// package dictionary assigns to a typed id.
package inventory

import (
	"fmt"
	"slices"
)

// Table describes one table. A field that does not apply is zero.
type Table struct {
	Name string

	// IDColumn holds the typed id of the person whom a row belongs to.
	IDColumn string
	// IDArraySQL replaces IDColumn if a row can hold several typed ids. It is an expression for an array of them.
	IDArraySQL string
	// AnonymousIDColumn holds an anonymous id without its type, in a row that may belong to another person. An
	// erasure clears the column and keeps the row.
	AnonymousIDColumn string
	// HasAliasCalls is true if the column properties of an alias call holds its previousId, which may be another
	// person's id. An erasure sets that id to null and keeps the row.
	HasAliasCalls bool
	// IsResolverState is true if the identity resolver reads and writes the table, and so must be paused while an
	// erasure changes it.
	IsResolverState bool

	// DenseIDsSQL has an expression for each dense id in a row. An expression is NULL in a row that has none.
	DenseIDsSQL []string
	// HasBitmap is true if the columns bucket and bitmap hold a set of dense ids. A bucket is a range of those ids.
	HasBitmap bool
	// KeepsEmptyBitmaps is true if a row must stay when an erasure empties its bitmap.
	KeepsEmptyBitmaps bool

	// ExpiredSQL returns the condition that a row is past the Project's retention. cutoffSQL is an expression for the
	// earliest time that is kept.
	ExpiredSQL func(cutoffSQL string) string
	// ExpiryUpdateSQL holds the assignments that an expiry makes to such a row. If it is empty, the row is deleted.
	ExpiryUpdateSQL string
	// RunRetention is set if the table is partitioned by the id of the build run that wrote each row.
	RunRetention RunRetention

	// ExportSection is the key under which the export of a person's data lists the table's rows.
	ExportSection string
}

// RunRetention selects the partitions that the build's garbage collector keeps, in a table that has a partition for
// each run (one execution of the build Job). Whatever the value, it also keeps those of any run that may still be in
// progress, or may still have readers.
type RunRetention int

// The values of RunRetention.
const (
	// NotCollected means that the garbage collector ignores the table.
	NotCollected RunRetention = iota
	// KeepRecentRuns keeps no other partition.
	KeepRecentRuns
	// KeepCurrentBuilds keeps the run of each object's current build.
	KeepCurrentBuilds
	// KeepCurrentDatasets keeps the run of each Dataset's current build.
	KeepCurrentDatasets
	// KeepDailySnapshots keeps the current builds, and the last build of each of the Project's snapshotDays.
	KeepDailySnapshots
	// KeepLiveCheckpoints keeps what KeepDailySnapshots does, and the builds that the rules worker last processed.
	KeepLiveCheckpoints
	// KeepManifestRuns keeps the runs that a usable manifest in aggregate_manifests lists: see package aggregate.
	KeepManifestRuns
	// KeepUnexpiredManifests keeps the partitions of aggregate_manifests that may hold a usable manifest.
	KeepUnexpiredManifests
	// KeepIdentitySnapshots keeps the runs that a usable row of identity_snapshots refers to.
	KeepIdentitySnapshots
)

// Tables returns all the tables. Each comes before any table that is filled from it, which is the order in which an
// erasure must process them.
func Tables() []Table { return slices.Clone(tables) }

// MustGet returns the table with the given name. It panics if there is none, so name must be a constant.
func MustGet(name string) Table {
	index := slices.IndexFunc(tables, func(table Table) bool { return table.Name == name })
	if index < 0 {
		panic(fmt.Sprintf("inventory: unknown table %q", name))
	}
	return tables[index]
}
