-- The definition of activity: a track, page or screen call that no rule generated. The events of a server rule have the
-- rule as their source, and those of a device rule have it in their message id. A part that was written without this
-- column computes it when it is read.
ALTER TABLE {{shardedTable "events"}} ADD COLUMN IF NOT EXISTS activity Bool
DEFAULT type IN ('track', 'page', 'screen') AND NOT startsWith(source, 'ceprule/') AND NOT startsWith(message_id, 'ceprule/');

ALTER TABLE event_index ADD COLUMN IF NOT EXISTS activity Bool;

ALTER TABLE active_days ADD COLUMN IF NOT EXISTS activity Bool;

-- False for the existing manifests, so their rows of the event index, and their partial aggregates of "any event", are
-- computed again.
ALTER TABLE aggregate_manifests ADD COLUMN IF NOT EXISTS reads_activity Bool;

-- A view's columns are fixed when it is created, so this one is defined again to include activity.
CREATE OR REPLACE VIEW person_events AS
SELECT if(joined.person = '', sender, joined.person) AS person, events.* EXCEPT (bot, fingerprint, kafka_partition, kafka_offset, store_by)
FROM events
GLOBAL LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id != person) AS joined ON joined.id = sender
WHERE NOT bot;

-- From the innermost query outwards: session_end is the time of the last event with the same session id. latest is the
-- end and the id of the client session that ends last, among those that have started. client_session is the event's own
-- session id, or else that of latest, if the event is less than 30 minutes after its end. opens marks an event that
-- follows a gap. Events with equal timestamps are peers in a window without a ROWS frame, so their order has no effect.
CREATE OR REPLACE VIEW session_events AS
SELECT
    if(client_session != '', client_session, concat('gap:', toString(
        maxIf(toUnixTimestamp64Milli(timestamp), opens) OVER (PARTITION BY person, client_session ORDER BY timestamp)))) AS session,
    * EXCEPT (session_end, latest, client_session, opens)
FROM (
    SELECT *, row_number() OVER visit = 1 OR timestamp >= lagInFrame(timestamp) OVER visit + INTERVAL 30 MINUTE AS opens
    FROM (
        SELECT *, maxIf((session_end, session_id), session_id != '') OVER (PARTITION BY person ORDER BY timestamp) AS latest,
            if(session_id = '' AND timestamp < latest.1 + INTERVAL 30 MINUTE, latest.2, session_id) AS client_session
        FROM (SELECT *, max(timestamp) OVER (PARTITION BY person, session_id) AS session_end FROM person_events WHERE activity)
    )
    WINDOW visit AS (PARTITION BY person, client_session ORDER BY timestamp ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
);
