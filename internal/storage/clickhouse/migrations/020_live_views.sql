-- The live values that supersede the current build of each live tag and segment. json is empty for no value.
CREATE OR REPLACE VIEW current_live_values AS
WITH live_builds AS (
    SELECT kind, name, JSONExtractUInt(result, 'follow', 'epoch') AS epoch, toUnixTimestamp64Micro(built_at) AS built_micros
    FROM current_builds WHERE JSONExtractBool(result, 'follow', 'live'))
SELECT kind, name, id AS person, argMax(value, at) AS json
FROM live_values JOIN live_builds USING (kind, name, epoch)
WHERE at >= built_micros AND at >= (SELECT min(built_micros) FROM live_builds)
GROUP BY kind, name, id;

CREATE OR REPLACE VIEW segment_members AS
SELECT segment, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id
FROM (
    SELECT segment, person FROM people JOIN (
        SELECT segment, bitShiftLeft(toUInt64(bucket), 20) + arrayJoin(bitmapToArray(bitmap)) AS number FROM segment_bitmaps
        WHERE (segment, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'segment')
    ) AS members USING number
    WHERE (segment, person) NOT IN (SELECT name, person FROM current_live_values WHERE kind = 'segment')
    UNION ALL
    SELECT name, person FROM current_live_values WHERE kind = 'segment' AND json != '');

-- The people of current_live_values as a bitmap for each value and bucket. A person who has a value but no dense id yet
-- gets a hash of their id, between 2^51 and 2^52, where no dense id lies.
CREATE OR REPLACE VIEW current_live_bitmaps AS
SELECT kind, name, json, toUInt32(bitShiftRight(dense_id, 20)) AS bucket,
    groupBitmapState(toUInt32(bitAnd(dense_id, 1048575))) AS live_bitmap
FROM (
    SELECT kind, name, json, min(number) AS dense_id FROM (
        SELECT kind, name, person, json, number FROM people JOIN current_live_values USING person
        UNION ALL
        SELECT kind, name, person, json, bitOr(bitShiftRight(cityHash64(person), 13), 2251799813685248)
        FROM current_live_values WHERE json != '')
    GROUP BY kind, name, person, json)
GROUP BY kind, name, json, bucket;

CREATE OR REPLACE VIEW segments AS
SELECT segment, bucket, bitmapAndnot(groupBitmapMergeState(added), groupBitmapMergeState(removed)) AS bitmap
FROM (
    SELECT segment, bucket, bitmap AS added, bitmapBuild(emptyArrayUInt32()) AS removed FROM segment_bitmaps
    WHERE (segment, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'segment')
    UNION ALL
    SELECT name, bucket, groupBitmapMergeStateIf(live_bitmap, json != ''), groupBitmapMergeStateIf(live_bitmap, json = '')
    FROM current_live_bitmaps WHERE kind = 'segment' GROUP BY name, bucket)
GROUP BY segment, bucket;

-- Everyone who has a live value is removed from the build's bitmaps, and added to the bitmap of that value. A tag whose
-- build has no bitmaps has no rows.
CREATE OR REPLACE VIEW tags AS
SELECT tag, value, bucket, groupBitmapMergeState(partial_bitmap) AS bitmap
FROM (
    SELECT tag, value, bucket, bitmapAndnot(built.bitmap, superseded) AS partial_bitmap
    FROM (
        SELECT tag, value, bucket, bitmap FROM tag_bitmaps
        WHERE (tag, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'tag')
    ) AS built
    LEFT JOIN (
        SELECT name AS tag, bucket, groupBitmapMergeState(live_bitmap) AS superseded
        FROM current_live_bitmaps WHERE kind = 'tag' GROUP BY name, bucket
    ) AS evaluated USING (tag, bucket)
    UNION ALL
    SELECT name, json, bucket, live_bitmap FROM current_live_bitmaps
    WHERE kind = 'tag' AND json != ''
        AND name IN (SELECT name FROM current_builds WHERE kind = 'tag' AND JSONExtractBool(result, 'bitmaps')))
GROUP BY tag, value, bucket;

CREATE OR REPLACE VIEW person_tags AS
SELECT tag, person, if(startsWith(person, 'user:'), substring(person, 6), '') AS user_id,
    if(startsWith(json, '"'), JSONExtractString(json), json) AS value, toDecimal128OrNull(value, 9) AS amount, json
FROM (
    SELECT tag, person, json FROM people JOIN (
        SELECT tag, number, value AS json FROM tag_values
        WHERE (tag, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'tag')
    ) AS tagged USING number
    WHERE (tag, person) NOT IN (SELECT name, person FROM current_live_values WHERE kind = 'tag')
    UNION ALL
    SELECT name, person, json FROM current_live_values WHERE kind = 'tag' AND json != '');
