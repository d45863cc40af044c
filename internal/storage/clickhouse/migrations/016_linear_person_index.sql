-- ARRAY JOIN copies every other column for each element. So the first one separates the canonical id, whose row lists
-- all the person's ids, from the other ids, and the second copies only a list of at most 16 ids and 2 KiB.
ALTER TABLE identities_to_profile_index MODIFY QUERY
SELECT member AS id, 'person' AS fact, member_values AS values,
    toUInt128(toUnixTimestamp64Micro(resolved_to)) AS version
FROM (
    SELECT members, member_values, resolved_to
    FROM (
        SELECT person, ids, resolved_to,
            if(length(ids) <= 16 AND arraySum(arrayMap(item -> length(item), ids)) <= 2048, ids, []) AS bounded_ids
        FROM identities WHERE notEmpty(ids)
    )
    ARRAY JOIN
        [[person], arrayFilter(item -> item != person, ids)] AS members,
        [arrayPushFront(ids, person), arrayPushFront(bounded_ids, person)] AS member_values
)
ARRAY JOIN members AS member;
