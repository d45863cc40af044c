import { Plus } from "lucide-preact";
import { useSegments } from "../api/lists";
import type { Segment } from "../api/types";
import { buildLink } from "../app/router";
import { Card, Page } from "../ui/layout";
import { EmptyState, QueryResult } from "../ui/states";
import { type Column, SizeBar, Table } from "../ui/table";
import { SegmentPage } from "./segment-page";
import { sizeColumns } from "./size-columns";

/**
 * Shows the segment `name` or, without one, the list of all segments. A segment is the set of people who meet a
 * condition.
 */
export const SegmentsPage = ({ name }: { name?: string }) => (name ? <SegmentPage name={name} /> : <SegmentList />);

/** The page that lists all segments, with a link to the segment builder. */
function SegmentList() {
  const createLink = (
    <a class="button primary" href={buildLink("new-segment")}>
      <Plus size={15} /> New segment
    </a>
  );
  return (
    <Page title="Segments" description="Sets of people, as they were last built." actions={createLink}>
      <Card>
        <QueryResult query={useSegments()}>
          {(segments) =>
            segments.length > 0 ? (
              <SegmentTable segments={segments} />
            ) : (
              <EmptyState title="No Segment has been applied" />
            )
          }
        </QueryResult>
      </Card>
    </Page>
  );
}

/** A row for each segment, with its size and its `match` expression. */
function SegmentTable({ segments }: { segments: Segment[] }) {
  const maxMembers = Math.max(...segments.map(({ members = 0 }) => members));
  const columns: Column<Segment>[] = [
    {
      title: "Segment",
      cell: ({ name, members = 0 }) => (
        <SizeBar value={members} total={maxMembers}>
          <a href={buildLink("segments", name)}>{name}</a>
        </SizeBar>
      ),
    },
    ...sizeColumns,
    { title: "Who belongs", kind: "wide", cell: ({ match }) => <code class="muted">{match}</code> },
  ];
  return <Table rows={segments} columns={columns} />;
}
