import { UserRound } from "lucide-preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { apiPath } from "../api/client";
import { toDisplayString } from "../api/json";
import { useQuery } from "../api/query";
import type { Profile, Timeline } from "../api/types";
import { buildLink } from "../app/router";
import { createBinding } from "../ui/binding";
import { Input } from "../ui/controls";
import { formatFullDate, formatTimeWithSeconds } from "../ui/format";
import { Card, Page, ReferenceList } from "../ui/layout";
import { EmptyState, QueryResult, RequirePeopleAccess } from "../ui/states";
import { EventProperties, EventRow, getEventTitle } from "./event-row";

/** Shows the lookup form, and the profile of the person whose id is `name`, if one is given. */
export function PeoplePage({ name: id }: { name?: string }) {
  return (
    <Page title={id ?? "People"} description="One person, under all of their ids." actions={<LookupForm />}>
      <RequirePeopleAccess>
        {id ? (
          <PersonProfile id={id} />
        ) : (
          <Card>
            <EmptyState title="Look someone up" Icon={UserRound}>
              Type an id, or click a number in an insight to see who is behind it.
            </EmptyState>
          </Card>
        )}
      </RequirePeopleAccess>
    </Page>
  );
}

/** Navigates to the profile for an id. An id without a TYPE: prefix is a user id. */
function LookupForm() {
  const [input, setInput] = useState<string>();
  const onSubmit = (event: Event) => {
    event.preventDefault();
    const id = input?.trim();
    if (id) location.hash = buildLink("people", id.includes(":") ? id : `user:${id}`);
  };
  return (
    <form class="row" onSubmit={onSubmit}>
      <Input hideLabel label="Id" placeholder="A user id, or type:id" binding={createBinding(input, setInput)} />
      <button type="submit" class="button">
        Look up
      </button>
    </form>
  );
}

/** A person's ids, segments, tags, traits and timeline. */
function PersonProfile({ id }: { id: string }) {
  return (
    <QueryResult query={useQuery<Profile>(apiPath`v1/profiles/${id}`)}>
      {(profile) => (
        <div class="builder">
          <div class="stack">
            <Card title="Ids">
              <div class="row wrap">
                {profile.ids.map((id) => (
                  <code key={id} class="chip">
                    {id}
                  </code>
                ))}
              </div>
            </Card>
            <Card title="Segments">
              <ReferenceList names={profile.segments.map((name) => `segment/${name}`)} />
            </Card>
            <AttributeCard title="Tags" values={profile.tags} view="tags" />
            <AttributeCard title="Traits" values={profile.traits} />
          </div>
          <Card title="Timeline">
            <TimelinePage id={id} />
          </Card>
        </div>
      )}
    </QueryResult>
  );
}

/** A card that lists `values` by name. If `view` is given, each name links to its page in that view. */
function AttributeCard({ title, values, view }: { title: string; values: Record<string, unknown>; view?: string }) {
  return (
    <Card title={title}>
      <dl>
        {Object.entries(values).map(([name, value]) => (
          <div key={name}>
            <dt>{view ? <a href={buildLink(view, name)}>{name}</a> : name}</dt>
            <dd>{Array.isArray(value) ? value.map(toDisplayString).join(", ") : toDisplayString(value)}</dd>
          </div>
        ))}
        {Object.keys(values).length === 0 && <span class="muted">None</span>}
      </dl>
    </Card>
  );
}

/**
 * One page of a person's events, and a button that appends the next. `previousDay` is the last date heading of the
 * previous page.
 */
function TimelinePage({ id, cursor = "", previousDay }: { id: string; cursor?: string; previousDay?: string }) {
  const [showNextPage, setShowNextPage] = useState(false);
  const query = useQuery<Timeline>(apiPath`v1/profiles/${id}/events` + (cursor && apiPath`?cursor=${cursor}`));
  return (
    <QueryResult query={query}>
      {({ events, next }) => {
        // days[index + 1] is the day of events[index], so days[index] is the day of the event before it.
        const days = [previousDay, ...events.map(({ timestamp }) => formatFullDate(timestamp))];
        return (
          <div>
            {events.length === 0 && <EmptyState title="No events" />}
            {events.map((event, index) => (
              <Fragment key={index}>
                {days[index + 1] !== days[index] && <h3>{days[index + 1]}</h3>}
                <EventRow time={formatTimeWithSeconds(event.timestamp)} details={event}>
                  <strong>{getEventTitle(event)}</strong>
                  <EventProperties {...event} />
                </EventRow>
              </Fragment>
            ))}
            {next && showNextPage && <TimelinePage id={id} cursor={next} previousDay={days.at(-1)} />}
            {next && !showNextPage && (
              <button type="button" class="button more" onClick={() => setShowNextPage(true)}>
                Show earlier events
              </button>
            )}
          </div>
        );
      }}
    </QueryResult>
  );
}
