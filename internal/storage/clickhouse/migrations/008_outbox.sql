-- Renamed to delivery_queue by migration 015. One entry for each pending message, with the time at which it is due. A
-- row with sign -1 cancels an entry, and the next merge removes both, so the table is about the size of the backlog. An
-- entry that is canceled twice leaves a row, which the TTL removes.
CREATE TABLE IF NOT EXISTS queue (
    destination LowCardinality(String),
    id          String,
    type        LowCardinality(String),
    cause       LowCardinality(String),
    person      String,
    at          DateTime64(3, {{zone}}),
    payload     String,
    queued_at   DateTime64(6, 'UTC') DEFAULT now64(6),
    due_at      DateTime64(6, 'UTC') DEFAULT queued_at,
    sign        Int8 DEFAULT 1,
    written_at  DateTime DEFAULT now()
)
ENGINE = {{engine "CollapsingMergeTree" "sign"}}
ORDER BY (destination, due_at, id)
TTL written_at + INTERVAL 7 DAY DELETE WHERE sign = -1
{{settings
    "index_granularity = 1024"
    "min_age_to_force_merge_seconds = 30"
    "fsync_after_insert = 1"
    "fsync_part_directory = 1"}};

-- Renamed to delivery_state by migration 015. The state of each message that was dequeued. By the column version, no
-- state replaces delivered, and only delivered replaces dropped.
CREATE TABLE IF NOT EXISTS outcomes (
    destination LowCardinality(String),
    id          String,
    type        LowCardinality(String),
    cause       LowCardinality(String),
    person      String,
    at          DateTime64(3, {{zone}}),
    payload     String,
    queued_at   DateTime64(6, 'UTC'),
    due_at      DateTime64(6, 'UTC'),
    aged_from   DateTime64(6, 'UTC') COMMENT 'what expireAfter counts from',
    state       LowCardinality(String),
    tries       UInt32,
    error       String,
    updated_at  DateTime64(6, 'UTC') DEFAULT now64(6),
    version     UInt64 MATERIALIZED bitShiftLeft(toUInt64(indexOf(['dropped', 'delivered'], state)), 60) + toUInt64(toUnixTimestamp64Micro(updated_at))
)
ENGINE = {{engine "ReplacingMergeTree" "version"}}
ORDER BY (destination, id)
{{settings
    "index_granularity = 256"
    "min_compress_block_size = 4096"
    "fsync_after_insert = 1"
    "fsync_part_directory = 1"}};

-- Renamed to delivery_time_index by migration 015. The same messages sorted by queued_at, so that haltAbove can count
-- those of one hour.
CREATE TABLE IF NOT EXISTS outcome_times (
    destination LowCardinality(String),
    queued_at   DateTime64(6, 'UTC'),
    id          String
)
ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (destination, queued_at, id)
TTL toDateTime(queued_at) + INTERVAL 7 DAY
{{settings}};

CREATE MATERIALIZED VIEW IF NOT EXISTS outcomes_by_time TO outcome_times AS
SELECT destination, queued_at, id FROM outcomes;

-- Renamed to destination_halts by migration 015. One row each time that a Destination is halted, with the message count
-- that caused it, or released, with 0.
CREATE TABLE IF NOT EXISTS halts (
    destination LowCardinality(String),
    at          DateTime64(6, 'UTC') DEFAULT now64(6),
    messages    Int64
)
ENGINE = {{engine "MergeTree"}}
ORDER BY (destination, at)
{{settings "fsync_after_insert = 1" "fsync_part_directory = 1"}};

-- One row per message, whether pending or not.
CREATE OR REPLACE VIEW deliveries AS
SELECT destination, id, type, cause, person, at, payload, queued_at, state, tries, error, updated_at FROM outcomes FINAL
UNION ALL
SELECT destination, id, any(type), any(cause), any(person), any(at), any(payload), min(queued_at), 'pending', toUInt32(0), '', min(queued_at)
FROM queue FINAL
WHERE (destination, id) NOT IN (SELECT destination, id FROM outcomes WHERE (destination, id) IN (SELECT destination, id FROM queue FINAL))
GROUP BY destination, id;
