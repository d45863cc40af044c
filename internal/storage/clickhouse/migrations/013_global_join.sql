-- In a cluster only the first shard has the identities, so the join must be GLOBAL, which sends them to the other
-- shards.
CREATE OR REPLACE VIEW person_events AS
SELECT if(joined.person = '', sender, joined.person) AS person, events.* EXCEPT (bot, fingerprint, kafka_partition, kafka_offset, store_by)
FROM events
GLOBAL LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id != person) AS joined ON joined.id = sender
WHERE NOT bot;
