import { apiPath } from "../api/client";
import { useDestinations } from "../api/lists";
import { useQuery } from "../api/query";
import type { Deliveries, Delivery, Destination } from "../api/types";
import { bindChoiceParam, bindParam, buildLink } from "../app/router";
import { Input, Select } from "../ui/controls";
import { formatDateTime, formatLabel, formatNumber } from "../ui/format";
import { Badge, Card, KeyValueList, Page, PersonLink, type Tone } from "../ui/layout";
import { EmptyState, QueryResult, RequirePeopleAccess, RoundingNote } from "../ui/states";
import { type Column, Table } from "../ui/table";

/** The states of a message, in the order of their columns. */
const states = ["delivered", "pending", "dead", "excluded", "capped", "dry_run", "dropped"];
/** The badge color of each message state and Destination mode. */
const toneByState: Record<string, Tone> = {
  delivered: "good",
  sending: "good",
  dry_run: "accent",
  pending: "warn",
  capped: "warn",
  held: "warn",
  suspended: "warn",
  dead: "bad",
  halted: "bad",
};

/** Shows a message's state or a Destination's mode as a colored badge. */
const StateBadge = ({ state }: { state: string }) => <Badge tone={toneByState[state]}>{formatLabel(state)}</Badge>;

/** Shows the message counts of every Destination, and the latest messages of `name`, or else of the first. */
export function DeliveriesPage({ name }: { name?: string }) {
  const columns: Column<Destination>[] = [
    { title: "Destination", cell: ({ name }) => <a href={buildLink("deliveries", name)}>{name}</a> },
    { title: "Kind", cell: ({ kind }) => formatLabel(kind) },
    {
      title: "Mode",
      kind: "wide",
      cell: ({ mode, lastError }) => (
        <>
          <StateBadge state={mode} /> <span class="muted">{lastError}</span>
        </>
      ),
    },
    ...states.map(
      (state): Column<Destination> => ({
        title: formatLabel(state),
        kind: "numeric",
        cell: ({ messages }) => formatNumber(messages[state]),
      }),
    ),
  ];
  return (
    <Page title="Deliveries" description="The messages that rules and segments have sent to each destination.">
      <QueryResult query={useDestinations()}>
        {(destinations) => {
          const selectedName = name ?? destinations[0]?.name;
          if (!selectedName) return <EmptyState title="No Destination has been applied" />;
          return (
            <>
              <Card>
                <Table rows={destinations} columns={columns} />
                <RoundingNote />
              </Card>
              <Card title={`Latest messages to ${selectedName}`}>
                <RequirePeopleAccess>
                  <DeliveryTable destination={selectedName} />
                </RequirePeopleAccess>
              </Card>
            </>
          );
        }}
      </QueryResult>
    </Page>
  );
}

/** The latest messages to `destination`, with filters for their state and their cause (a rule or a segment). */
function DeliveryTable({ destination }: { destination: string }) {
  const options = { "": "Any state", ...Object.fromEntries(states.map((state) => [state, formatLabel(state)])) };
  const state = bindChoiceParam<string>("state", options, "");
  const cause = bindParam("cause");
  const filters = (state.value && apiPath`&state=${state.value}`) + (cause.value && apiPath`&cause=${cause.value}`);
  const query = useQuery<Deliveries>(apiPath`v1/destinations/${destination}/deliveries?limit=100` + filters, {
    refetchIntervalMs: 15_000,
  });
  const columns: Column<Delivery>[] = [
    { title: "Queued", cell: ({ queuedAt }) => formatDateTime(queuedAt) },
    { title: "Person", cell: ({ person }) => <PersonLink id={person} /> },
    { title: "Cause", cell: ({ cause }) => cause },
    { title: "State", cell: ({ state }) => <StateBadge state={state} /> },
    { title: "Tries", kind: "numeric", cell: ({ tries }) => formatNumber(tries) },
    { title: "Payload", kind: "wide", cell: ({ payload }) => <KeyValueList values={payload} /> },
    { title: "Error", cell: ({ error }) => <span class="muted">{error}</span> },
  ];
  return (
    <>
      <div class="row filters">
        <Select hideLabel label="State" binding={state} options={options} />
        <Input hideLabel label="Cause" placeholder="Any rule or segment" binding={cause} />
      </div>
      <QueryResult query={query}>
        {({ deliveries }) =>
          deliveries.length > 0 ? <Table rows={deliveries} columns={columns} /> : <EmptyState title="No messages" />
        }
      </QueryResult>
    </>
  );
}
