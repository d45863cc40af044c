-- One row for each match of a rule, and for each firing of a segment's trigger. A row can occur twice until parts
-- merge.
CREATE TABLE IF NOT EXISTS firings (
    cause       LowCardinality(String),
    person      String COMMENT 'their name at the time',
    id          String,
    at          DateTime64(3, {{zone}}),
    outcome     LowCardinality(String),
    payload     String,
    detail      String,
    recorded_at DateTime64(6, 'UTC') DEFAULT now64(6),
    INDEX recorded recorded_at TYPE minmax GRANULARITY 1
)
ENGINE = {{engine "ReplacingMergeTree"}}
PARTITION BY toYYYYMM(at)
ORDER BY (cause, person, id)
{{settings "index_granularity = 1024" "fsync_after_insert = 1" "fsync_part_directory = 1"}};

-- Renamed to dropped_partial_matches by migration 015. The number of partial matches that each rule dropped because one
-- person had too many.
CREATE TABLE IF NOT EXISTS cuts (
    cause  LowCardinality(String),
    at     DateTime DEFAULT now(),
    starts Int64
)
ENGINE = {{engine "SummingMergeTree" "starts"}}
ORDER BY (cause, at)
{{settings}};

-- Renamed to rule_checkpoints by migration 015. The position of each reader of the events table, for each partition of
-- the people.
CREATE TABLE IF NOT EXISTS cursors (
    reader   LowCardinality(String),
    part     UInt8,
    stored   DateTime64(6, 'UTC'),
    complete DateTime64(6, 'UTC')
)
ENGINE = {{engine "ReplacingMergeTree" "stored"}}
ORDER BY (reader, part)
{{settings}};

ALTER TABLE identities ADD INDEX IF NOT EXISTS resolved resolved_to TYPE minmax GRANULARITY 16;

ALTER TABLE link_refusals ADD INDEX IF NOT EXISTS resolved resolved_to TYPE minmax GRANULARITY 1;
