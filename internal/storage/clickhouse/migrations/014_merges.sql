-- Inserts create four parts per second. Merging more parts at a time rewrites each event fewer times.
ALTER TABLE {{shardedTable "events"}} MODIFY SETTING merge_selector_base = 10;

-- Sync large merged parts immediately. If the kernel wrote several back later, it would delay the inserts' syncs.
ALTER TABLE {{shardedTable "events"}} MODIFY SETTING min_compressed_bytes_to_fsync_after_merge = 4000000;
