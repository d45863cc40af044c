import { apiPath } from "../api/client";
import { useSegments } from "../api/lists";
import { useQuery } from "../api/query";
import type { History, Segment } from "../api/types";
import { bindChoiceParam } from "../app/router";
import { Chart } from "../ui/chart";
import { Tabs } from "../ui/controls";
import { formatDate, formatDateTime, formatDay, formatNumber } from "../ui/format";
import { Card, Page, ReferenceList, Stat } from "../ui/layout";
import { MemberList } from "../ui/member-list";
import { EmptyState, QueryResult, RequirePeopleAccess, Warnings } from "../ui/states";
import { Table } from "../ui/table";
import { buildDraftLink } from "./builder";
import { PortraitCards } from "./portrait";
import { sizeColumns } from "./size-columns";

const tabs = { portrait: "Portrait", history: "History", members: "Members" };

/**
 * The page of one segment, with tabs for its portrait (how its members' tags compare with everyone's), its history and
 * its members.
 */
export function SegmentPage({ name }: { name: string }) {
  const tab = bindChoiceParam("tab", tabs, "portrait");
  const segment = useSegments().data?.find((segment) => segment.name === name);
  const draftLink = segment && (
    <a class="button" href={buildDraftLink({ conditions: [{ about: "expression", subject: segment.match }] })}>
      Start a draft from it
    </a>
  );
  return (
    <Page
      title={name}
      description={segment?.builtAt ? `A segment, built ${formatDateTime(segment.builtAt)}.` : "A segment."}
      actions={draftLink}
    >
      {segment && <SegmentSummary {...segment} />}
      <Tabs label="Show" binding={tab} options={tabs} />
      {tab.value === "portrait" && <PortraitCards name={name} />}
      {tab.value === "history" && <HistoryCard name={name} />}
      {tab.value === "members" && (
        <Card>
          <RequirePeopleAccess>
            <MemberList path={apiPath`v1/segments/${name}/members`} />
          </RequirePeopleAccess>
        </Card>
      )}
    </Page>
  );
}

/** The size, the expression and the dependencies of a segment. */
function SegmentSummary({ members, entered, exited, match, dependsOn, warnings }: Segment) {
  return (
    <Card>
      <div class="stats">
        <Stat label="Members" value={formatNumber(members)} />
        <Stat label="Entered at the last build" value={formatNumber(entered)} />
        <Stat label="Exited" value={formatNumber(exited)} />
      </div>
      <Warnings warnings={warnings} />
      <pre>{match}</pre>
      {dependsOn && <ReferenceList names={dependsOn} />}
    </Card>
  );
}

/** The daily size of the segment `name`, as a chart and as a table. */
function HistoryCard({ name }: { name: string }) {
  return (
    <Card title="Members" description="At the last build of each day.">
      <QueryResult query={useQuery<History>(apiPath`v1/segments/${name}/history`)}>
        {({ days }) => {
          if (days.length === 0) return <EmptyState title="It has not been built" />;
          const series = { name, values: days.map(({ members }) => members) };
          return (
            <>
              <Chart title="Members" labels={days.map((size) => formatDay(size.date))} series={[series]} />
              <Table
                rows={days.toReversed()}
                columns={[{ title: "Day", kind: "wide", cell: (size) => formatDate(size.date) }, ...sizeColumns]}
              />
            </>
          );
        }}
      </QueryResult>
    </Card>
  );
}
