import { apiPath } from "../api/client";
import { useQuery } from "../api/query";
import type { Distribution, Portrait, Slice } from "../api/types";
import { buildLink } from "../app/router";
import { formatCount, formatOptionalPercent, formatSlice, toCSSPercent } from "../ui/format";
import { Badge, Card } from "../ui/layout";
import { EmptyState, QueryResult, RoundingNote } from "../ui/states";
import { type Column, Table } from "../ui/table";

/**
 * The portrait of the segment `name`: a card for each tag (a computed attribute of people), which compares the tag's
 * distribution among the members with that among all people.
 */
export function PortraitCards({ name }: { name: string }) {
  return (
    <QueryResult query={useQuery<Portrait>(apiPath`v1/segments/${name}/portrait`)}>
      {(portrait) => (
        <>
          <RoundingNote />
          {portrait.tags.length === 0 && (
            <EmptyState title="No tag has been built">A portrait sets the members' tags beside everyone's.</EmptyState>
          )}
          <div class="masonry">
            {portrait.tags.map((tag) => (
              <Card key={tag.tag} title={<a href={buildLink("tags", tag.tag)}>{tag.tag}</a>}>
                <TagComparison tag={tag} portrait={portrait} />
              </Card>
            ))}
          </div>
        </>
      )}
    </QueryResult>
  );
}

/** A lift (the members' ratio divided by the overall ratio) of at least this is highlighted. */
const notableLift = 1.2;

/**
 * A row for each slice (a value or a numeric range) of `tag`, with its ratio among members, its overall ratio, and
 * their lift.
 */
function TagComparison({ tag, portrait }: { tag: Distribution; portrait: Portrait }) {
  const maxPercent = Math.max(...tag.slices.flatMap((slice) => [slice.memberPercent ?? 0, slice.everyonePercent ?? 0]));
  const renderMembers = ({ members, memberPercent }: Slice) =>
    memberPercent === undefined ? formatCount(members, portrait.rounded) : formatOptionalPercent(memberPercent);
  const renderLift = ({ lift }: Slice) =>
    lift !== undefined && <Badge tone={lift >= notableLift ? "good" : undefined}>{lift.toFixed(1)}×</Badge>;
  const columns: Column<Slice>[] = [
    { title: "Value", cell: formatSlice },
    {
      title: "",
      kind: "wide",
      cell: (slice) => (
        <span
          class="comparison-bars"
          style={{
            "--member-width": toCSSPercent(slice.memberPercent ?? 0, maxPercent),
            "--overall-width": toCSSPercent(slice.everyonePercent ?? 0, maxPercent),
          }}
        />
      ),
    },
    { title: "Members", kind: "numeric", cell: renderMembers },
    {
      title: "Everyone",
      kind: "numeric",
      cell: (slice) => <span class="muted">{formatOptionalPercent(slice.everyonePercent)}</span>,
    },
    { title: "Lift", kind: "numeric", cell: renderLift },
  ];
  return tag.slices.length > 0 ? (
    <Table rows={tag.slices} columns={columns} />
  ) : (
    <p class="note">No value is held by ten people or more.</p>
  );
}
