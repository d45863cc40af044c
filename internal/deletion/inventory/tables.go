package inventory

import "footfall.dev/footfall/internal/deletion/deletionlog"

// A row of the profile index is keyed by a typed id. The attribute 'person' also lists the person's other ids, and
// the attribute 'joined' holds the dense id of the person.
const (
	profileIndexIDsSQL     = "arrayPushFront(if(fact = 'person', values, []), id)"
	profileIndexDenseIDSQL = "if(fact = 'joined', toUInt64OrNull(values[1]), NULL)"
)

// tables is the inventory of all ClickHouse tables, in the order in which an erasure processes them. The column number
// holds a dense id, the integer that stands for a typed id such as "user:42" in bitmaps.
var tables = []Table{
	// The identity graph. A rejected link between an erased person and someone else is erased too.
	{Name: "links", IDArraySQL: "[sender, other]", IsResolverState: true, ExportSection: "links"},
	{Name: "rejected_links", IDArraySQL: "[sender, other]", IsResolverState: true},
	{Name: "identities", IDArraySQL: "arrayConcat([id, person], ids)", IsResolverState: true},

	// The queue comes before the events, whose mutations are slow, so that an erased person's messages stop early.
	{Name: "delivery_queue", IDColumn: "person", ExportSection: "messages"},
	{
		Name:              "events",
		IDColumn:          "sender",
		AnonymousIDColumn: "anonymous_id",
		HasAliasCalls:     true,
		ExpiredSQL:        deletionlog.BuildExpiredFilter,
		ExportSection:     "events",
	},
	{
		Name:          "refusals",
		IDArraySQL:    deletionlog.RefusalIDsSQL,
		ExpiredSQL:    func(cutoffSQL string) string { return "received_at < " + cutoffSQL },
		ExportSection: "refusals",
	},
	{Name: "traits", IDColumn: "sender"},
	{Name: "live_values", IDColumn: "id"},
	{
		// An expired firing loses only what it copied from events, since a frequency cap may outlast the retention. A
		// firing is one match of a rule, or one membership change that a trigger reacts to.
		Name:     "firings",
		IDColumn: "person",
		ExpiredSQL: func(cutoffSQL string) string {
			return "at < " + cutoffSQL + " AND (payload != '{}' OR detail != '{}')"
		},
		ExpiryUpdateSQL: "payload = '{}', detail = '{}'",
		ExportSection:   "firings",
	},
	{
		Name:          "delivery_state",
		IDColumn:      "person",
		ExpiredSQL:    func(cutoffSQL string) string { return "queued_at < " + cutoffSQL },
		ExportSection: "messages",
	},
	// These rows do not expire, since a Destination's cap may outlast the retention.
	{Name: "delivery_person_index", IDColumn: "person"},
	{Name: "identity_snapshot_map", DenseIDsSQL: []string{"number", "joined_to"}, RunRetention: KeepIdentitySnapshots},
	{Name: "profile_index", IDArraySQL: profileIndexIDsSQL, DenseIDsSQL: []string{profileIndexDenseIDSQL}},
	{Name: "profile_index_changelog", IDArraySQL: profileIndexIDsSQL, DenseIDsSQL: []string{profileIndexDenseIDSQL}},
	// external.DropUnusedLists collects the garbage in value_lists.
	{Name: "value_lists", IDColumn: "id", ExportSection: "uploads"},
	{Name: "deleted_event_senders", IDColumn: "id"},
	{Name: "identity_snapshot_delta", IDArraySQL: "[id, person]", RunRetention: KeepRecentRuns},

	// The output of builds.
	{Name: "experiment_rows", IDColumn: "person", RunRetention: KeepCurrentDatasets, ExportSection: "datasets"},
	{Name: "partial_aggregates", DenseIDsSQL: []string{"number"}, RunRetention: KeepManifestRuns},
	{Name: "event_index", DenseIDsSQL: []string{"number"}, RunRetention: KeepManifestRuns},
	{Name: "tag_values", DenseIDsSQL: []string{"number"}, RunRetention: KeepDailySnapshots, ExportSection: "tagHistory"},
	{Name: "profile_tags", DenseIDsSQL: []string{"number"}, RunRetention: KeepCurrentBuilds},
	{Name: "experiment_facts", DenseIDsSQL: []string{"number"}, RunRetention: KeepCurrentDatasets},
	{Name: "tag_bitmaps", HasBitmap: true, RunRetention: KeepDailySnapshots},
	{Name: "change_bitmaps", HasBitmap: true, RunRetention: KeepDailySnapshots},
	{Name: "active_days", HasBitmap: true, RunRetention: KeepManifestRuns},
	{
		// An empty bitmap shows readers that the build has not been garbage-collected.
		Name:              "segment_bitmaps",
		HasBitmap:         true,
		KeepsEmptyBitmaps: true,
		RunRetention:      KeepLiveCheckpoints,
		ExportSection:     "segmentHistory",
	},

	// The dictionary from typed ids to dense ids. Package purge handles it separately, since it needs the table to
	// find the dense ids, and must keep the rows so that no dense id is assigned twice.
	{Name: "people"},

	// These tables identify nobody.
	{Name: "aggregate_manifests", RunRetention: KeepUnexpiredManifests},
	{Name: "builds"},
	{Name: "delivery_time_index"},
	{Name: "destination_halts"},
	{Name: "dropped_partial_matches"},
	{Name: "identity_snapshots"},
	{Name: "identity_watermark"},
	{Name: "live_checkpoints"},
	{Name: "migrations"},
	{Name: "opt_out_policies"},
	{Name: "owners"},
	{Name: "purge_leases"},
	{Name: "removal_counts"},
	{Name: "removal_log"},
	{Name: "retention_policies"},
	{Name: "rule_checkpoints"},
	{Name: "skipped_offsets"},
	{Name: "tombstones"},
	{Name: "uploads"},
}
