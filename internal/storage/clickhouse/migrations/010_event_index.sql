-- Renamed to event_index by migration 015. A narrow copy of the events that were new to a run: dense id, name and time.
-- An aggregate manifest lists the runs that together cover all events.
CREATE TABLE IF NOT EXISTS moments (
    attempt     UInt64,
    timestamp   DateTime64(3, {{zone}}),
    received_at DateTime64(9, {{zone}}),
    type        LowCardinality(String),
    event       LowCardinality(String),
    number      UInt64
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (toDate32(timestamp), event, number)
{{settings}};

-- The senders of the event index by day, as bitmaps. timestamp is that of one of the day's events.
CREATE TABLE IF NOT EXISTS active_days (
    attempt   UInt64,
    event     LowCardinality(String),
    timestamp DateTime64(3, {{zone}}),
    bucket    UInt32,
    bitmap    AggregateFunction(groupBitmap, UInt32)
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY attempt
ORDER BY (event, timestamp, bucket)
{{settings "index_granularity = 16"}};
