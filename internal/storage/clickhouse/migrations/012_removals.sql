-- One row for each step of each removal: an erasure, an import undo or an expiry. The table is append-only, so its row
-- count shows whether anything has changed.
CREATE TABLE IF NOT EXISTS removal_log (
    removal UInt64,
    step    LowCardinality(String) COMMENT 'opened, failed or closed',
    kind    LowCardinality(String),
    subject String COMMENT 'the import that is undone, or first for the first expiry under a retention',
    horizon DateTime64(3, {{zone}}) COMMENT 'what an expiry removes is older than this',
    error   String,
    at      DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {{engine "MergeTree"}}
ORDER BY removal
{{settings "fsync_after_insert = 1" "fsync_part_directory = 1"}};

CREATE OR REPLACE VIEW removals AS
SELECT removal, max(steps.kind) AS kind, max(steps.subject) AS subject, anyIf(steps.horizon, step = 'opened') AS horizon,
    min(at) AS opened_at, minOrNullIf(at, step = 'closed') AS closed_at, argMax(steps.error, at) AS error
FROM removal_log AS steps GROUP BY removal;

-- A digest of each id that an erasure covers.
CREATE TABLE IF NOT EXISTS tombstones (
    digest  String,
    removal UInt64
)
ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (digest, removal)
{{settings "index_granularity = 1024" "fsync_after_insert = 1" "fsync_part_directory = 1"}};

-- Renamed to deleted_event_senders by migration 015. The senders and names of the events that an undo or an expiry
-- deleted, so that triggers can distinguish that from a real change.
CREATE TABLE IF NOT EXISTS losses (
    removal   UInt64,
    id        String,
    event     String,
    timestamp DateTime64(3, {{zone}}) COMMENT 'of the latest',
    noted_at  DateTime DEFAULT now()
)
ENGINE = {{engine "MergeTree"}}
ORDER BY (removal, id)
TTL noted_at + INTERVAL 30 DAY
{{settings}};

-- Renamed to purge_leases by migration 015. The leases of running builds and identity snapshots, which a purge waits
-- for. Each holder renews its lease, and releases it when it finishes.
CREATE TABLE IF NOT EXISTS holds (
    holder   UInt64,
    released Bool,
    at       DateTime DEFAULT now()
)
ENGINE = {{engine "MergeTree"}}
ORDER BY at
TTL at + INTERVAL 1 HOUR
{{settings "ttl_only_drop_parts = 1"}};

-- Renamed to retention_policies by migration 015. One row for each change of the retention. With 0 days, or no row, all
-- events are kept.
CREATE TABLE IF NOT EXISTS retentions (
    days   UInt32,
    set_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {{engine "MergeTree"}}
ORDER BY set_at
{{settings "fsync_after_insert = 1" "fsync_part_directory = 1"}};
