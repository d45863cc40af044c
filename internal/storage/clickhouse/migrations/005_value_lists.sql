-- Renamed to value_lists by migration 015. Lists of ids with a JSON value each, which were uploaded or returned by a
-- template. roster is the id of the list: the time at which it was started, in nanoseconds.
CREATE TABLE IF NOT EXISTS rosters (
    roster UInt64,
    id     String,
    value  String
)
ENGINE = {{engine "MergeTree"}}
PARTITION BY roster
ORDER BY id
{{settings}};

-- One row for each completed upload. A tag is built from its latest upload.
CREATE TABLE IF NOT EXISTS uploads (
    tag         String,
    roster      UInt64,
    uploaded_at DateTime64(9, {{zone}}) DEFAULT now64(9)
)
ENGINE = {{engine "MergeTree"}}
ORDER BY (tag, uploaded_at)
{{settings}};
