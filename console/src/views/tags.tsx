import { apiPath } from "../api/client";
import { useSegments, useTags } from "../api/lists";
import { useQuery } from "../api/query";
import type { Distribution, Segment, Slice, Tag } from "../api/types";
import { buildLink } from "../app/router";
import { formatDateTime, formatNumber, formatPercent, formatSlice } from "../ui/format";
import { Card, Page, ReferenceList, Stat } from "../ui/layout";
import { EmptyState, QueryResult, Warnings } from "../ui/states";
import { type Column, SizeBar, Table } from "../ui/table";

/** Shows the tree of tags (computed attributes of people), and the details of the tag `name`, or else of the first. */
export function TagsPage({ name }: { name?: string }) {
  return (
    <Page title="Tags" description="What is known of each person, and what it is made from.">
      <QueryResult query={useTags()}>
        {(tags) => {
          const selectedName = name ?? tags[0]?.name;
          if (!selectedName) return <EmptyState title="No TagDefinition has been applied" />;
          return (
            <div class="builder narrow">
              <nav class="card tree" aria-label="Tags">
                <TagTree tags={tags} depth={0} selectedName={selectedName} />
              </nav>
              <TagCards name={selectedName} tags={tags} />
            </div>
          );
        }}
      </QueryResult>
    </Page>
  );
}

/**
 * One level of the tree of tags, at `depth`. The first two elements of a tag's `path` are its category and subcategory.
 * The tree shows the tag's name in place of the third element.
 */
function TagTree({ tags, depth, selectedName }: { tags: Tag[]; depth: number; selectedName: string }) {
  const getCategory = (tag: Tag) => (depth < 2 ? tag.path?.[depth] : undefined);
  const categories = [...new Set(tags.flatMap((tag) => getCategory(tag) ?? []))].sort();
  return (
    <>
      {categories.map((category) => (
        <details key={category} open>
          <summary>{category}</summary>
          <TagTree
            tags={tags.filter((tag) => getCategory(tag) === category)}
            depth={depth + 1}
            selectedName={selectedName}
          />
        </details>
      ))}
      {tags
        .filter((tag) => getCategory(tag) === undefined)
        .map(({ name, people }) => (
          <a key={name} href={buildLink("tags", name)} aria-current={name === selectedName ? "page" : undefined}>
            {name} <small class="muted">{formatNumber(people)}</small>
          </a>
        ))}
    </>
  );
}

/** The statistics, the histogram, the dependencies and the dependents of the tag `name`. */
function TagCards({ name, tags }: { name: string; tags: Tag[] }) {
  const segments = useSegments().data ?? [];
  const findDependents = (kind: string, objects: (Tag | Segment)[]) =>
    objects
      .filter(({ dependsOn }) => dependsOn?.includes(`tag/${name}`))
      .map((dependent) => `${kind}/${dependent.name}`);
  return (
    <div class="stack">
      <QueryResult query={useQuery<Tag>(apiPath`v1/tags/${name}`)}>
        {(tag) => (
          <>
            <Card
              title={tag.name}
              description={tag.path?.join(" › ")}
              actions={tag.builtAt && <small class="muted">Built {formatDateTime(tag.builtAt)}</small>}
            >
              <div class="stats">
                <Stat label="People" value={formatNumber(tag.people)} />
                {tag.min && <Stat label="Least" value={formatNumber(tag.min)} />}
                {tag.max && <Stat label="Greatest" value={formatNumber(tag.max)} />}
                {tag.sum && <Stat label="Sum" value={formatNumber(tag.sum)} />}
                {!!tag.unmatched && <Stat label="Unmatched ids" value={formatNumber(tag.unmatched)} />}
              </div>
              <Warnings warnings={tag.warnings} />
              {tag.distribution ? <Histogram {...tag.distribution} /> : <EmptyState title="It has not been built" />}
            </Card>
            <div class="pair">
              <Card title="Made from">
                {tag.dependsOn ? <ReferenceList names={tag.dependsOn} /> : <p class="muted">No other tag or segment</p>}
              </Card>
              <Card title="Used by">
                <ReferenceList names={[...findDependents("tag", tags), ...findDependents("segment", segments)]} />
              </Card>
            </div>
          </>
        )}
      </QueryResult>
    </div>
  );
}

/** A row for each slice (a value or a numeric range) of a tag, with the number of people who have it. */
function Histogram({ slices, people: totalPeople }: Distribution) {
  const maxPeople = Math.max(...slices.map(({ people }) => people));
  const columns: Column<Slice>[] = [
    {
      title: "Value",
      kind: "wide",
      cell: (slice) => (
        <SizeBar value={slice.people} total={maxPeople}>
          {formatSlice(slice)}
        </SizeBar>
      ),
    },
    { title: "People", kind: "numeric", cell: ({ people }) => formatNumber(people) },
    { title: "Share", kind: "numeric", cell: ({ people }) => formatPercent(people, totalPeople) },
  ];
  return (
    <>
      {slices.length > 0 && <Table rows={slices} columns={columns} />}
      <p class="note">A value that fewer than ten people hold is left out.</p>
    </>
  );
}
