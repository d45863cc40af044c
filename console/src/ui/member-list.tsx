import { readJSONLines } from "../api/client";
import { useQuery } from "../api/query";
import type { Member } from "../api/types";
import { PersonLink } from "./layout";
import { EmptyState, QueryResult } from "./states";

const maxListedMembers = 200;

/** One more than `maxListedMembers`, to detect that the list is truncated. */
export const memberRequestLimit = maxListedMembers + 1;

/** Reads a JSON Lines response until it has at least `memberRequestLimit` members. */
async function readFirstMembers(response: Response): Promise<Member[]> {
  const members: Member[] = [];
  for await (const batch of readJSONLines<Member>(response)) {
    members.push(...batch.slice(0, memberRequestLimit));
    if (members.length >= memberRequestLimit) break;
  }
  return members;
}

/** Lists the first `maxListedMembers` people that the API streams for `path` and `body`. */
export function MemberList({ path, body }: { path: string; body?: unknown }) {
  return (
    <QueryResult query={useQuery(path, { body, parse: readFirstMembers })}>
      {(members) => (
        <>
          {members.length === 0 && <EmptyState title="Nobody" />}
          {members.length > maxListedMembers && <p class="note">These are the first {maxListedMembers}.</p>}
          <ul class="members">
            {members.slice(0, maxListedMembers).map(({ person }) => (
              <li key={person}>
                <PersonLink id={person} />
              </li>
            ))}
          </ul>
        </>
      )}
    </QueryResult>
  );
}
