-- One row per event, without duplicates. The table is partitioned by stored_at, the commit timestamp of the Kafka
-- batch, so that each insert is a single part and therefore atomic, whatever the dates of its events. Inserts are
-- synced to disk, because their Kafka offsets are committed next. The constraint rejects an insert from a worker that
-- was paused past its deadline, store_by.
CREATE TABLE IF NOT EXISTS {{shardedTable "events"}} (
    timestamp       DateTime64(3, {{zone}}),
    received_at     DateTime64(9, {{zone}}),
    message_id      String,
    source          LowCardinality(String),
    trusted         Bool,
    bot             Bool,
    warning         LowCardinality(String),
    type            LowCardinality(String),
    event           LowCardinality(String),
    sender          String,
    user_id         String,
    anonymous_id    String,
    session_id      String,
    page            LowCardinality(String),
    properties      String,
    context         String,
    traits          String,
    import_id       LowCardinality(String),
    fingerprint     UUID CODEC(NONE),
    kafka_partition UInt8,
    kafka_offset    Int64,
    stored_at       DateTime64(6, 'UTC'),
    store_by        DateTime DEFAULT now() + 3600,
    INDEX stored stored_at TYPE minmax GRANULARITY 1,
    PROJECTION by_fingerprint (SELECT fingerprint, received_at ORDER BY fingerprint),
    CONSTRAINT owner_is_current CHECK nowInBlock() < store_by
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY toYYYYMM(stored_at)
ORDER BY (toDate32(timestamp), event, sender, timestamp)
{{deduplicatingSettings 50000
    "deduplicate_merge_projection_mode = 'rebuild'"
    "lightweight_mutation_projection_mode = 'rebuild'"
    "fsync_after_insert = 1"
    "fsync_part_directory = 1"}};

-- Events that were refused instead of stored, with the reason.
CREATE TABLE IF NOT EXISTS {{shardedTable "refusals"}} (
    received_at  DateTime64(9, {{zone}}),
    source       LowCardinality(String),
    reason       LowCardinality(String),
    detail       String,
    message_id   String,
    event        String,
    sender       String,
    body         String,
    stored_at    DateTime64(6, 'UTC'),
    INDEX stored stored_at TYPE minmax GRANULARITY 1
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY toYYYYMM(stored_at)
ORDER BY received_at
{{deduplicatingSettings 50000}};
