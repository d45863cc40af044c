-- A link records that two ids appeared in one event. Each link is stored twice, once under each of its ids. Of
-- identical links only the earliest is kept. Every alias and split is kept, because each can override the previous one.
CREATE TABLE IF NOT EXISTS links (
    id          String,
    sender      String,
    other       String,
    kind        LowCardinality(String),
    shareable   LowCardinality(String),
    received_at DateTime64(9, {{zone}}),
    stored_at   DateTime64(6, 'UTC'),
    distinct_at Int64 MATERIALIZED if(kind IN ('alias', 'split'), toUnixTimestamp64Nano(received_at), 0),
    earliness   UInt64 MATERIALIZED bitNot(toUInt64(toUnixTimestamp64Nano(received_at))),
    INDEX stored stored_at TYPE minmax GRANULARITY 1
)
ENGINE = {{engine "ReplacingMergeTree" "earliness"}}
ORDER BY (id, sender, other, kind, shareable, distinct_at)
{{settings "fsync_after_insert = 1" "fsync_part_directory = 1"}};

-- The person (canonical id) of each id that is in a link. An id that is not here is a person of its own.
CREATE TABLE IF NOT EXISTS identities (
    id          String,
    person      String,
    ids         Array(String) COMMENT 'all of the person''s, in the row where id = person',
    resolved_to DateTime64(6, 'UTC')
)
ENGINE = {{engine "ReplacingMergeTree" "resolved_to"}}
ORDER BY id
{{settings "index_granularity = 512"}};

-- Renamed to identity_watermark by migration 015. The links stored up to resolved_to have been resolved into
-- identities.
CREATE TABLE IF NOT EXISTS resolutions (
    resolved_to DateTime64(6, 'UTC'),
    one         UInt8
)
ENGINE = {{engine "ReplacingMergeTree" "resolved_to"}}
ORDER BY one
{{settings}};

-- Renamed to rejected_links by migration 015. The links whose merge was rejected. reason is empty once a link is no
-- longer rejected.
CREATE TABLE IF NOT EXISTS link_refusals (
    sender      String,
    other       String,
    reason      LowCardinality(String),
    received_at DateTime64(9, {{zone}}),
    resolved_to DateTime64(6, 'UTC')
)
ENGINE = {{engine "ReplacingMergeTree" "resolved_to"}}
ORDER BY (sender, other)
{{settings}};

CREATE OR REPLACE VIEW identity_conflicts AS
SELECT received_at, sender, other, reason FROM link_refusals FINAL WHERE reason != '';

CREATE OR REPLACE VIEW person_ids AS
SELECT id, person FROM identities FINAL;

CREATE OR REPLACE VIEW person_events AS
SELECT if(joined.person = '', sender, joined.person) AS person, events.* EXCEPT (bot, fingerprint, kafka_partition, kafka_offset, store_by)
FROM events
LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id != person) AS joined ON joined.id = sender
WHERE NOT bot;

-- The value of each trait of each sender, as JSON. A value from a trusted source outranks every other, and then the
-- most recent does.
CREATE TABLE IF NOT EXISTS traits (
    sender      String,
    trait       String,
    value       String,
    trusted     Bool,
    timestamp   DateTime64(3, {{zone}}),
    received_at DateTime64(9, {{zone}}),
    precedence  UInt128 MATERIALIZED {{traitPrecedence}}
)
ENGINE = {{engine "ReplacingMergeTree" "precedence"}}
ORDER BY (sender, trait)
{{settings "index_granularity = 1024" "fsync_after_insert = 1" "fsync_part_directory = 1"}};

CREATE OR REPLACE VIEW person_traits AS
SELECT if(joined.person = '', sender, joined.person) AS person, trait, argMax(traits.value, precedence) AS value
FROM traits
LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id != person) AS joined ON joined.id = sender
GROUP BY person, trait
HAVING value != 'null';
