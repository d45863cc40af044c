-- The start of the event's five-minute window. toStartOfFiveMinutes would overflow for timestamps before 1970.
ALTER TABLE {{shardedTable "events"}} ADD COLUMN IF NOT EXISTS window_start DateTime64(0, {{zone}})
MATERIALIZED toDateTime64(toInt64(floor(toUnixTimestamp64Milli(timestamp) / 300000)) * 300, 0, {{zone}});

-- A projection is written atomically with its part, so the windows always agree with the events.
ALTER TABLE {{shardedTable "events"}} ADD PROJECTION IF NOT EXISTS by_window (
    SELECT window_start, source, event, page, bot, count(), countIf(type IN ('page', 'screen')), groupUniqArray(sender)
    GROUP BY window_start, source, event, page, bot
);

CREATE OR REPLACE VIEW windows AS
SELECT window_start AS start, source, event, page,
    count() AS events,
    countIf(type IN ('page', 'screen')) AS page_views,
    length(sender_ids) AS senders,
    groupUniqArray(sender) AS sender_ids
FROM events
WHERE NOT bot
GROUP BY window_start, source, event, page;

-- Events with equal timestamps are peers in the outer window frame, so it does not matter which of them was marked as
-- opening the session.
CREATE OR REPLACE VIEW session_events AS
SELECT
    if(session_id != '', session_id, concat('gap:', toString(
        maxIf(toUnixTimestamp64Milli(timestamp), opens) OVER (PARTITION BY person, session_id ORDER BY timestamp)))) AS session,
    * EXCEPT opens
FROM (
    SELECT *, row_number() OVER visit = 1 OR timestamp >= lagInFrame(timestamp) OVER visit + INTERVAL 30 MINUTE AS opens
    FROM person_events
    WINDOW visit AS (PARTITION BY person, session_id ORDER BY timestamp ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
);

CREATE OR REPLACE VIEW sessions AS
SELECT person, session, min(timestamp) AS start, max(timestamp) AS `end`,
    count() AS events, countIf(type IN ('page', 'screen')) AS page_views
FROM session_events
GROUP BY person, session;

-- Renamed to skipped_offsets by migration 015. The last Kafka record of each partition that was consumed but left no
-- row in events.
CREATE TABLE IF NOT EXISTS passed_offsets (
    kafka_partition UInt8,
    kafka_offset    Int64,
    stored_at       DateTime64(6, 'UTC')
)
ENGINE = {{engine "ReplacingMergeTree" "stored_at"}}
ORDER BY kafka_partition
{{settings}};
