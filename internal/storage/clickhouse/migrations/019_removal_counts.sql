-- What each attempt at an erasure or an import undo found to delete.
CREATE TABLE IF NOT EXISTS removal_counts (
    removal      UInt64,
    person_count UInt64 COMMENT 'only the people who have events',
    event_count  UInt64
)
ENGINE = {{engine "MergeTree"}}
ORDER BY removal
{{settings}};
