-- The messages that count towards a Destination's cap, sorted by person.
CREATE TABLE IF NOT EXISTS delivery_person_index (
    destination LowCardinality(String),
    person      String,
    queued_at   DateTime64(6, 'UTC'),
    id          String,
    is_dry_run  Bool
)
ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (destination, person, queued_at, id)
{{settings "index_granularity = 256"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS delivery_state_to_person_index TO delivery_person_index AS
SELECT destination, person, queued_at, id, state = 'dry_run' AS is_dry_run FROM delivery_state
WHERE state NOT IN ('capped', 'excluded', 'dropped') AND person != '';

INSERT INTO delivery_person_index (destination, person, queued_at, id, is_dry_run)
SELECT destination, person, queued_at, id, state = 'dry_run' FROM delivery_state
WHERE state NOT IN ('capped', 'excluded', 'dropped') AND person != '';

-- A message with an exempt row does not count towards haltAbove. The column is in the key, so that the row outlasts a
-- retry of the message.
ALTER TABLE delivery_time_index
    ADD COLUMN IF NOT EXISTS is_exempt Bool,
    MODIFY ORDER BY (destination, queued_at, id, is_exempt);

CREATE MATERIALIZED VIEW IF NOT EXISTS exempt_delivery_state_to_time_index TO delivery_time_index AS
SELECT destination, queued_at, id, true AS is_exempt FROM delivery_state WHERE state IN ('capped', 'excluded');

-- The Project's optOutTraits, for the view person_traits. The latest row applies, and the first has the default.
CREATE TABLE IF NOT EXISTS opt_out_policies (
    keys   Array(String),
    set_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY set_at
{{settings}};

INSERT INTO opt_out_policies (keys, set_at) SELECT ['unsubscribed'], toDateTime64(0, 6, 'UTC');

-- The attribute true:KEY of the profile index holds the latest true that a public write key set for a trait, with the
-- precedence of a trusted value. Readers use it only for an opt-out trait. It is kept for every trait, so that an edit
-- of optOutTraits applies to the values that are already stored.
CREATE MATERIALIZED VIEW IF NOT EXISTS public_true_traits_to_profile_index TO profile_index AS
SELECT sender AS id, concat('true:', trait) AS fact, [value] AS values,
    bitShiftLeft(toUInt128(1), 110) + {{traitPrecedence}} AS version
FROM traits
WHERE NOT trusted AND value IN ('true', '"true"');

-- The table traits has lost the values that another one outranked, so they are read from the events. ClickHouse rejects
-- a document with an integer of more than 64 bits, so the numbers of such a document are replaced first.
INSERT INTO profile_index (id, fact, values, version)
SELECT sender, concat('true:', pair.1), [pair.2], bitShiftLeft(toUInt128(1), 110) + {{traitPrecedence}}
FROM events
ARRAY JOIN arrayFilter(
    item -> item.2 IN ('true', '"true"'),
    JSONExtractKeysAndValuesRaw(
        if(isValidJSON(traits), traits, replaceRegexpAll(traits, '([:,\\[])-?[0-9][-+.eE0-9]*', '\\1 0')))) AS pair
WHERE type = 'identify' AND NOT trusted AND NOT bot AND position(traits, 'true') > 0;

CREATE OR REPLACE VIEW person_traits AS
SELECT if(joined.person = '', sender, joined.person) AS person, trait, argMax(candidates.value, precedence) AS value
FROM (
    SELECT sender, trait, value, precedence FROM traits
    UNION ALL
    SELECT id, substring(fact, 6), values[1], version FROM profile_index
    WHERE fact IN (SELECT concat('true:', arrayJoin(argMax(keys, set_at))) FROM opt_out_policies)
) AS candidates
LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id != person) AS joined ON joined.id = sender
GROUP BY person, trait
HAVING value != 'null';
