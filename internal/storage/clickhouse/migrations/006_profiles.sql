-- Renamed to profile_index by migration 015. All attributes of each id in one table, because a statement costs far more
-- than the rows that it reads here. The column fact names the attribute:
--   person      the person's canonical id, then all their ids; with more than 16, only the canonical id's row lists them
--   trait:KEY   the trait's value
--   number      the id's dense id, and the run that assigned it
--   joined      the dense id of the id's person at some build: a hint, which saves a lookup if it is still right
--   copied      under the empty id, the number of dense ids in this table
CREATE TABLE IF NOT EXISTS directory (
    id      String,
    fact    String,
    values  Array(String),
    version UInt128
)
ENGINE = {{engine "ReplacingMergeTree" "version"}}
ORDER BY (id, fact)
{{settings "index_granularity = 256" "min_compress_block_size = 4096"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS directory_people TO directory AS
SELECT member AS id, 'person' AS fact, arrayPushFront(if(member = person, ids, few), person) AS values,
    toUInt128(toUnixTimestamp64Micro(resolved_to)) AS version
FROM (SELECT person, ids, if(length(ids) <= 16, ids, []) AS few, resolved_to FROM identities)
ARRAY JOIN ids AS member;

CREATE MATERIALIZED VIEW IF NOT EXISTS directory_traits TO directory AS
SELECT sender AS id, concat('trait:', trait) AS fact, [value] AS values, {{traitPrecedence}} AS version
FROM traits;

-- A copy of tag_values that is sorted by dense id, so that one person's tags are adjacent.
CREATE TABLE IF NOT EXISTS profile_tags (
    attempt UInt64,
    number  UInt64 CODEC(Delta, LZ4),
    tag     LowCardinality(String),
    value   String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY number
{{settings "index_granularity = 2048" "min_compress_block_size = 4096"}};

-- Without this index, a search for one person's events reads a granule for every day and every event name.
ALTER TABLE {{shardedTable "events"}} ADD INDEX IF NOT EXISTS senders sender TYPE bloom_filter(0.005) GRANULARITY 1;

-- Renamed to profile_index_changelog by migration 015. A copy of the profile index in insertion order, from which the
-- api worker updates its in-memory replica.
CREATE TABLE IF NOT EXISTS directory_log (
    id       String,
    fact     String,
    values   Array(String),
    version  UInt128,
    added_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY toStartOfHour(added_at)
ORDER BY added_at
TTL toDateTime(added_at) + INTERVAL 1 HOUR
{{settings "ttl_only_drop_parts = 1"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS directory_logged TO directory_log AS
SELECT id, fact, values, version FROM directory;
