-- Gives the private tables standard names. Their columns and rows do not change.
RENAME TABLE IF EXISTS censuses TO identity_snapshots;

RENAME TABLE IF EXISTS joins TO identity_snapshot_map;

RENAME TABLE IF EXISTS changed_ids TO identity_snapshot_delta;

RENAME TABLE IF EXISTS resolutions TO identity_watermark;

RENAME TABLE IF EXISTS link_refusals TO rejected_links;

RENAME TABLE IF EXISTS partials TO partial_aggregates;

RENAME TABLE IF EXISTS chains TO aggregate_manifests;

RENAME TABLE IF EXISTS moments TO event_index;

RENAME TABLE IF EXISTS rosters TO value_lists;

RENAME TABLE IF EXISTS directory TO profile_index;

RENAME TABLE IF EXISTS directory_log TO profile_index_changelog;

RENAME TABLE IF EXISTS passed_offsets TO skipped_offsets;

RENAME TABLE IF EXISTS cursors TO rule_checkpoints;

RENAME TABLE IF EXISTS cuts TO dropped_partial_matches;

RENAME TABLE IF EXISTS queue TO delivery_queue;

RENAME TABLE IF EXISTS outcomes TO delivery_state;

RENAME TABLE IF EXISTS outcome_times TO delivery_time_index;

RENAME TABLE IF EXISTS halts TO destination_halts;

RENAME TABLE IF EXISTS live_marks TO live_checkpoints;

-- The progress of the rules worker in a backlog. Of the ids that awaited re-evaluation for the build current_run at
-- backlog_clock and backlog_watermark (Unix microseconds), it has processed those with a hash below backlog_hash.
ALTER TABLE live_checkpoints
    ADD COLUMN IF NOT EXISTS current_run UInt64,
    ADD COLUMN IF NOT EXISTS backlog_clock Int64,
    ADD COLUMN IF NOT EXISTS backlog_watermark Int64,
    ADD COLUMN IF NOT EXISTS backlog_hash UInt64;

RENAME TABLE IF EXISTS losses TO deleted_event_senders;

RENAME TABLE IF EXISTS holds TO purge_leases;

RENAME TABLE IF EXISTS retentions TO retention_policies;

-- A view refers to tables by name, so each view of a renamed table is defined again.
CREATE OR REPLACE VIEW identity_conflicts AS
SELECT received_at, sender, other, reason FROM rejected_links FINAL WHERE reason != '';

CREATE OR REPLACE VIEW deliveries AS
SELECT destination, id, type, cause, person, at, payload, queued_at, state, tries, error, updated_at FROM delivery_state FINAL
UNION ALL
SELECT destination, id, any(type), any(cause), any(person), any(at), any(payload), min(queued_at), 'pending', toUInt32(0), '', min(queued_at)
FROM delivery_queue FINAL
WHERE (destination, id) NOT IN (
    SELECT destination, id FROM delivery_state WHERE (destination, id) IN (SELECT destination, id FROM delivery_queue FINAL))
GROUP BY destination, id;

CREATE MATERIALIZED VIEW IF NOT EXISTS identities_to_profile_index TO profile_index AS
SELECT member AS id, 'person' AS fact, arrayPushFront(if(member = person, ids, bounded_ids), person) AS values,
    toUInt128(toUnixTimestamp64Micro(resolved_to)) AS version
FROM (SELECT person, ids, if(length(ids) <= 16, ids, []) AS bounded_ids, resolved_to FROM identities)
ARRAY JOIN ids AS member;

CREATE MATERIALIZED VIEW IF NOT EXISTS traits_to_profile_index TO profile_index AS
SELECT sender AS id, concat('trait:', trait) AS fact, [value] AS values, {{traitPrecedence}} AS version
FROM traits;

CREATE MATERIALIZED VIEW IF NOT EXISTS live_values_to_profile_index TO profile_index AS
SELECT id, concat('live:', kind, '/', name) AS fact, [toString(epoch), value] AS values, toUInt128(at) AS version
FROM live_values;

CREATE MATERIALIZED VIEW IF NOT EXISTS profile_index_to_changelog TO profile_index_changelog AS
SELECT id, fact, values, version FROM profile_index;

CREATE MATERIALIZED VIEW IF NOT EXISTS delivery_state_to_time_index TO delivery_time_index AS
SELECT destination, queued_at, id FROM delivery_state;

-- These materialized views hold no rows. The five above replace them.
DROP VIEW IF EXISTS directory_people;

DROP VIEW IF EXISTS directory_traits;

DROP VIEW IF EXISTS directory_live;

DROP VIEW IF EXISTS directory_logged;

DROP VIEW IF EXISTS outcomes_by_time;
