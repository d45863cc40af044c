-- Changes to a person's tag value or segment membership since a build. A row is valid if it has the build's epoch and
-- is not older than the build. Inserting the row commits the change, so each change happens once.
CREATE TABLE IF NOT EXISTS live_values (
    kind    LowCardinality(String),
    name    LowCardinality(String),
    id      String COMMENT 'the person''s name at the time',
    epoch   UInt64,
    at      Int64 COMMENT 'microseconds',
    value   String COMMENT 'JSON, or empty for no value; a member has true',
    attempt UInt64 COMMENT 'the build that was current',
    gain    Int8 COMMENT 'what the row adds to that build''s count of members',
    change  LowCardinality(String) COMMENT 'entered or exited, if triggers are to be told',
    firing  String,
    INDEX written at TYPE minmax GRANULARITY 1
)
ENGINE = {{engine "ReplacingMergeTree" "at"}}
ORDER BY (kind, name, id)
{{settings "index_granularity = 1024" "fsync_after_insert = 1" "fsync_part_directory = 1"}};

-- The profile attribute live:KIND/NAME holds the epoch and the value.
CREATE MATERIALIZED VIEW IF NOT EXISTS directory_live TO directory AS
SELECT id, concat('live:', kind, '/', name) AS fact, [toString(epoch), value] AS values, toUInt128(at) AS version
FROM live_values;

-- Renamed to live_checkpoints by migration 015. The position of the rules worker for each live tag and segment. It has
-- processed every change made by the build of run attempt, and the events stored up to cutoff as of the time clock. It
-- has fired the triggers for the live_values rows up to told.
CREATE TABLE IF NOT EXISTS live_marks (
    kind    LowCardinality(String),
    name    String,
    epoch   UInt64,
    attempt UInt64,
    clock   DateTime64(6, 'UTC'),
    cutoff  DateTime64(6, 'UTC'),
    told    Int64
)
ENGINE = {{engine "ReplacingMergeTree" "told"}}
ORDER BY (kind, name)
{{settings}};
