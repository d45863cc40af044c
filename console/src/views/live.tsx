import { Pause, Play, Radio } from "lucide-preact";
import { useState } from "preact/hooks";
import { apiPath } from "../api/client";
import { useQuery } from "../api/query";
import { type TailState, useTail } from "../api/tail";
import type { RefusalCount, Refusals, TailLine } from "../api/types";
import { bindChoiceParam, bindParam } from "../app/router";
import { CompletionsProvider, EventNameInput } from "../ui/completions";
import { Input, Select, Tabs } from "../ui/controls";
import { formatLabel, formatNumber, formatTimeWithSeconds } from "../ui/format";
import { Badge, Card, Page, PersonLink } from "../ui/layout";
import { EmptyState, QueryResult, RequirePeopleAccess, RoundingNote } from "../ui/states";
import { type Column, Table } from "../ui/table";
import { EventProperties, EventRow, getEventTitle } from "./event-row";

const tabs = { all: "Everything", refused: "Refusals" };
const sinceOptions = { "5m": "The last 5 minutes", "1h": "The last hour", "24h": "The last 24 hours" };

/** Shows events as they are stored, or only refusals (the events that ingest rejected). */
export function LiveEventsPage() {
  const tab = bindChoiceParam("show", tabs, "all");
  const refused = tab.value === "refused";
  return (
    <Page
      title="Live events"
      description="What arrives, a few seconds after it is stored."
      actions={<Tabs label="Show" binding={tab} options={tabs} />}
    >
      {refused && <RefusalReasons />}
      <Card>
        <RequirePeopleAccess>
          <EventStream refused={refused} />
        </RequirePeopleAccess>
      </Card>
    </Page>
  );
}

/**
 * The number of refusals in the last 24 hours, by source and reason. A source is the TrackingConfig to which an event
 * was sent.
 */
function RefusalReasons() {
  const columns: Column<RefusalCount>[] = [
    { title: "Source", cell: ({ source }) => source },
    { title: "Reason", kind: "wide", cell: ({ reason }) => <Badge tone="bad">{reason}</Badge> },
    { title: "Events", kind: "numeric", cell: ({ events }) => formatNumber(events) },
  ];
  return (
    <Card title="Refused in the last 24 hours">
      <QueryResult query={useQuery<Refusals>("v1/refusals?last=24h", { refetchIntervalMs: 10_000 })}>
        {({ refusals }) =>
          refusals.length > 0 ? <Table rows={refusals} columns={columns} /> : <EmptyState title="No refusals to show" />
        }
      </QueryResult>
      <RoundingNote />
    </Card>
  );
}

/** The stream of events or, if `refused`, of refusals, with its filters and a pause button. */
function EventStream({ refused }: { refused: boolean }) {
  const event = bindParam("event");
  const source = bindParam("source");
  const since = bindChoiceParam("since", sinceOptions, refused ? "24h" : "5m");
  const path = apiPath`v1/tail?refused=${refused}&since=${since.value}&event=${event.value}&source=${source.value}`;
  const tail = useTail(path);
  // While paused, the view shows this copy. A change of filter resumes it.
  const [snapshot, setSnapshot] = useState<TailState & { path: string }>();
  const paused = snapshot?.path === path;
  const { lines, error } = paused ? snapshot : tail;
  return (
    <>
      <div class="row filters">
        <CompletionsProvider>
          <EventNameInput hideLabel label="Event" binding={event} />
        </CompletionsProvider>
        <Input hideLabel label="Source" placeholder="Any source" binding={source} />
        <Select hideLabel label="Since" binding={since} options={sinceOptions} />
        <button type="button" class="button" onClick={() => setSnapshot(paused ? undefined : { ...tail, path })}>
          {paused ? <Play size={14} /> : <Pause size={14} />} {paused ? "Resume" : "Pause"}
        </button>
      </div>
      <QueryResult query={{ data: lines, error, loading: !lines && !error }}>
        {(lines) => (
          <div>
            {lines.length === 0 && <EmptyState title="Waiting for events" Icon={Radio} />}
            {lines.map(({ key, line }) => (
              <TailRow key={key} line={line} />
            ))}
          </div>
        )}
      </QueryResult>
    </>
  );
}

/**
 * Renders one line of the stream: an event, a refusal, a notice, or a gap where rows were skipped. An event's sender is
 * its user id or, without one, its anonymous id.
 */
function TailRow({ line }: { line: TailLine }) {
  if (line.kind === "gap") return <p class="note">{formatNumber(line.skipped)} rows were left out.</p>;
  if (line.kind === "notice") return <p class="message-box">{formatLabel(line.detail ?? "")}</p>;
  return (
    <EventRow time={formatTimeWithSeconds(line.receivedAt)} details={line}>
      <strong>{getEventTitle(line)}</strong>
      <span class="sender">{line.kind === "event" && line.sender ? <PersonLink id={line.sender} /> : line.sender}</span>
      <Badge>{line.source}</Badge>
      {line.bot && <Badge tone="warn">bot</Badge>}
      {line.warning && <Badge tone="warn">{line.warning}</Badge>}
      {line.reason && <Badge tone="bad">{line.reason}</Badge>}
      {line.reason ? <span class="pairs">{line.detail}</span> : <EventProperties {...line} />}
    </EventRow>
  );
}
