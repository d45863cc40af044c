-- The id dictionary: it maps each typed id (the column person) to a dense id (number), counted from 0. A dense id is
-- never changed or reused. A person's dense id is that of their canonical id. In every table, the column attempt is the
-- id of the build run that wrote the row.
CREATE TABLE IF NOT EXISTS people (
    number  UInt64 CODEC(Delta, LZ4),
    person  String,
    attempt UInt64
)
ENGINE = {{engine "MergeTree"}}
ORDER BY number
{{deduplicatingSettings 50000}};

-- Renamed to identity_snapshot_delta by migration 015. The ids whose person changed since the last identity snapshot,
-- as a run found them.
CREATE TABLE IF NOT EXISTS changed_ids (
    attempt UInt64,
    id      String,
    person  String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY tuple()
{{settings}};

-- Renamed to identity_snapshot_map by migration 015. Maps the dense id of each id that is not canonical (number) to the
-- dense id of its person (joined_to).
CREATE TABLE IF NOT EXISTS joins (
    attempt   UInt64,
    number    UInt64 CODEC(Delta, LZ4),
    joined_to UInt64
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY number
{{settings}};

-- Renamed to identity_snapshots by migration 015. One row per identity snapshot: every sender stored up to cutoff has a
-- dense id, and the identity_snapshot_map rows of the run in the column joins hold the merges resolved up to
-- resolved_to.
CREATE TABLE IF NOT EXISTS censuses (
    attempt     UInt64,
    cutoff      DateTime64(6, 'UTC'),
    joins       UInt64,
    resolved_to DateTime64(6, 'UTC')
)
ENGINE = {{engine "MergeTree"}}
ORDER BY (cutoff, resolved_to)
{{settings}};

-- Renamed to partial_aggregates by migration 015. The partial aggregate that a run computed from a sender's new events.
-- measure is the key of the aggregate. day is 0 unless the aggregate keeps one state per day.
CREATE TABLE IF NOT EXISTS partials (
    attempt UInt64,
    measure UInt64,
    day     Int32,
    number  UInt64 CODEC(Delta, LZ4),
    key     String,
    events  UInt64,
    total   Decimal(76, 9),
    peak    Decimal(76, 9),
    value   String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (measure, day, number)
{{settings}};

-- Renamed to aggregate_manifests by migration 015. The partial aggregates of the runs in links together cover the
-- aggregate's events that were stored up to cutoff and are dated on or after the day since. Emptying the table is safe:
-- the next build reads all events again.
CREATE TABLE IF NOT EXISTS chains (
    measure UInt64,
    attempt UInt64,
    links   Array(UInt64),
    cutoff  DateTime64(6, 'UTC'),
    since   Int32
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY intDiv(attempt, 86400000000000) * 86400000000000
ORDER BY (attempt, measure)
{{settings}};

-- One row for each tag or segment in each run that completed. Readers find a build's other rows through this row, so
-- they never see a partial build.
CREATE TABLE IF NOT EXISTS builds (
    kind     LowCardinality(String),
    name     String,
    attempt  UInt64,
    built_at DateTime64(3, {{zone}}),
    error    String,
    result   String
)
ENGINE = {{engine "MergeTree"}}
ORDER BY (kind, name, attempt)
{{settings}};

CREATE TABLE IF NOT EXISTS tag_values (
    attempt UInt64,
    tag     LowCardinality(String),
    number  UInt64 CODEC(Delta, LZ4),
    value   String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (tag, number)
{{settings}};

-- A bitmap row can take 128 KiB and a granule is read whole, so this table and segment_bitmaps have small granules.
CREATE TABLE IF NOT EXISTS tag_bitmaps (
    attempt UInt64,
    tag     LowCardinality(String),
    value   String,
    bucket  UInt32,
    bitmap  AggregateFunction(groupBitmap, UInt32)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (tag, value, bucket)
{{settings "index_granularity = 16"}};

CREATE TABLE IF NOT EXISTS segment_bitmaps (
    attempt UInt64,
    segment LowCardinality(String),
    bucket  UInt32,
    bitmap  AggregateFunction(groupBitmap, UInt32)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (segment, bucket)
{{settings "index_granularity = 1"}};

-- The last successful build of each tag and segment that has not been removed since.
CREATE OR REPLACE VIEW current_builds AS
SELECT kind, name, attempt, built_at, result
FROM (SELECT * FROM builds WHERE error = '' ORDER BY attempt DESC LIMIT 1 BY kind, name)
WHERE result != '';

CREATE OR REPLACE VIEW segments AS
SELECT segment, bucket, bitmap
FROM segment_bitmaps
WHERE (segment, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'segment');

CREATE OR REPLACE VIEW tags AS
SELECT tag, value, bucket, bitmap
FROM tag_bitmaps
WHERE (tag, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'tag');

CREATE TABLE IF NOT EXISTS change_bitmaps (
    attempt UInt64,
    segment LowCardinality(String),
    change  LowCardinality(String),
    bucket  UInt32,
    bitmap  AggregateFunction(groupBitmap, UInt32)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (segment, change, bucket)
{{settings}};

-- The last successful build of each tag and segment on each day.
CREATE OR REPLACE VIEW daily_builds AS
SELECT toDate(built_at) AS date, kind, name, attempt, built_at, result
FROM builds WHERE error = '' AND result != '' ORDER BY attempt DESC LIMIT 1 BY date, kind, name;

CREATE OR REPLACE VIEW segment_history AS
SELECT date, name AS segment, JSONExtractInt(result, 'members') AS members,
    JSONExtractInt(result, 'entered') AS entered, JSONExtractInt(result, 'exited') AS exited
FROM daily_builds WHERE kind = 'segment';

CREATE OR REPLACE VIEW segment_members AS
SELECT segment, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id
FROM people JOIN (SELECT segment, bitShiftLeft(toUInt64(bucket), 20) + arrayJoin(bitmapToArray(bitmap)) AS number FROM segments) AS members USING number;

CREATE OR REPLACE VIEW segment_changes AS
SELECT segment, change, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id
FROM people JOIN (
    SELECT segment, change, bitShiftLeft(toUInt64(bucket), 20) + arrayJoin(bitmapToArray(bitmap)) AS number FROM change_bitmaps
    WHERE (segment, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'segment')
) AS changes USING number;

CREATE OR REPLACE VIEW segment_snapshots AS
SELECT date, segment, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id
FROM people JOIN (
    SELECT date, segment, bitShiftLeft(toUInt64(bucket), 20) + arrayJoin(bitmapToArray(bitmap)) AS number FROM segment_bitmaps
    JOIN (SELECT date, name AS segment, attempt FROM daily_builds WHERE kind = 'segment') AS days USING (segment, attempt)
) AS members USING number;

CREATE OR REPLACE VIEW person_tags AS
SELECT tag, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id,
    if(startsWith(json, '"'), JSONExtractString(json), json) AS value, toDecimal128OrNull(value, 9) AS amount, json
FROM people JOIN (
    SELECT tag, number, value AS json FROM tag_values
    WHERE (tag, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'tag')
) AS tagged USING number;

CREATE OR REPLACE VIEW tag_snapshots AS
SELECT date, tag, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id,
    if(startsWith(json, '"'), JSONExtractString(json), json) AS value, toDecimal128OrNull(value, 9) AS amount, json
FROM people JOIN (
    SELECT date, tag, number, value AS json FROM tag_values
    JOIN (SELECT date, name AS tag, attempt FROM daily_builds WHERE kind = 'tag') AS days USING (tag, attempt)
) AS tagged USING number;
