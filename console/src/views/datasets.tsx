import { apiPath } from "../api/client";
import { useDatasets } from "../api/lists";
import { useQuery } from "../api/query";
import type { Bucket, Dataset, Estimate, Finding } from "../api/types";
import { buildLink } from "../app/router";
import { formatDateTime, formatNumber, formatSlice, getRatio, toCSSPercent } from "../ui/format";
import { Badge, Card, Page, Stat } from "../ui/layout";
import { EmptyState, QueryResult, Warnings } from "../ui/states";
import { type Column, Table } from "../ui/table";

/**
 * Shows the analysis of the Dataset `name`, or else of the first. A Dataset compares the buckets (variants) of an
 * experiment.
 */
export function DatasetsPage({ name }: { name?: string }) {
  return (
    <Page title="Datasets" description="Experiments, compared person by person.">
      <QueryResult query={useDatasets()}>
        {(datasets) => {
          const selectedName = name ?? datasets[0]?.name;
          if (!selectedName) return <EmptyState title="No Dataset has been applied" />;
          return (
            <>
              <nav class="tabs" aria-label="Datasets">
                {datasets.map(({ name }) => (
                  <a
                    key={name}
                    href={buildLink("datasets", name)}
                    aria-current={name === selectedName ? "page" : undefined}
                  >
                    {name}
                  </a>
                ))}
              </nav>
              <SelectedDataset name={selectedName} />
            </>
          );
        }}
      </QueryResult>
    </Page>
  );
}

/** Fetches the Dataset `name`, and shows its analysis. */
function SelectedDataset({ name }: { name: string }) {
  return (
    <QueryResult query={useQuery<Dataset>(apiPath`v1/datasets/${name}`)}>
      {(dataset) => <DatasetAnalysis {...dataset} />}
    </QueryResult>
  );
}

/**
 * The summary, the findings, and a table for each index (a metric that the SDK counts), with the goal index first. The
 * goal is the metric that an A/B analysis compares.
 */
function DatasetAnalysis({
  name,
  headline,
  builtAt,
  table,
  rows,
  people,
  goal,
  indexes = [],
  buckets = [],
  warnings = [],
  findings = [],
  comparisons,
}: Dataset) {
  if (!builtAt) return <EmptyState title="It has not been built" />;
  // The sort is stable, so it only moves the goal to the front.
  const sortedIndexes = indexes.toSorted((a, b) => Number(b === goal) - Number(a === goal));
  return (
    <>
      <Card title={headline ?? name} description={`Built ${formatDateTime(builtAt)}, into the view ${table}.`}>
        <div class="stats">
          <Stat label="People" value={formatNumber(people)} />
          <Stat label="Rows" value={formatNumber(rows)} />
          {buckets.length > 0 && <Stat label="Buckets" value={formatNumber(buckets.length)} />}
        </div>
        <Warnings warnings={warnings} />
      </Card>
      {goal && (
        <Card
          title="Who responds differently"
          description={`From ${formatNumber(comparisons ?? 0)} comparisons on ${goal}, corrected for their number.`}
        >
          {findings.length > 0 ? <FindingTable findings={findings} /> : <p class="muted">No group stands out.</p>}
        </Card>
      )}
      {buckets.length > 0 &&
        sortedIndexes.map((index) => (
          <Card
            key={index}
            title={index}
            description="Per person, with 95% intervals."
            actions={index === goal && <Badge tone="accent">Goal</Badge>}
          >
            <BucketTable buckets={buckets} index={index} />
          </Card>
        ))}
    </>
  );
}

/** Returns the largest absolute bound of the confidence intervals, which is the scale of their bars. */
const getMaxMagnitude = (estimates: (Estimate | undefined)[]) =>
  Math.max(...estimates.flatMap((estimate) => (estimate ? [Math.abs(+estimate.low), Math.abs(+estimate.high)] : 0)));

/** Shows an estimate and its confidence interval, rounded so that the interval's width has two significant digits. */
function EstimateValue({ estimate }: { estimate?: Estimate }) {
  if (!estimate) return null;
  const width = +estimate.high - +estimate.low;
  const decimalPlaces = Math.min(12, Math.max(0, 1 - Math.floor(Math.log10(width))));
  const formatRounded = (value: string) => formatNumber(Number(Number(value).toFixed(decimalPlaces)));
  return (
    <span class="estimate" title={estimate.value}>
      {formatRounded(estimate.value)}
      <small class="muted">{`${formatRounded(estimate.low)} to ${formatRounded(estimate.high)}`}</small>
    </span>
  );
}

/**
 * Draws the confidence interval of a difference, on an axis of ±`maxMagnitude`. It is colored only if it excludes zero.
 */
function IntervalBar({ estimate, maxMagnitude }: { estimate?: Estimate; maxMagnitude: number }) {
  if (!estimate) return null;
  const toPosition = (value: string) => toCSSPercent(1 + getRatio(Number(value), maxMagnitude), 2);
  const tone = +estimate.low > 0 ? "good" : +estimate.high < 0 ? "bad" : "";
  return (
    <span
      class={`interval ${tone}`}
      style={{
        "--low": toPosition(estimate.low),
        "--value": toPosition(estimate.value),
        "--high": toPosition(estimate.high),
      }}
    />
  );
}

/**
 * A row for each bucket (experiment variant), with its mean of the metric named `index` and its difference from the
 * control variant.
 */
function BucketTable({ buckets, index }: { buckets: Bucket[]; index: string }) {
  const findIndexStats = (bucket: Bucket) => bucket.indexes?.find(({ name }) => name === index);
  const maxMagnitude = getMaxMagnitude(buckets.map((bucket) => findIndexStats(bucket)?.difference));
  const columns: Column<Bucket>[] = [
    { title: "Bucket", cell: ({ name, control }) => (control ? `${name} (control)` : name) },
    { title: "People", kind: "numeric", cell: ({ people }) => formatNumber(people) },
    { title: "Mean", kind: "numeric", cell: (bucket) => <EstimateValue estimate={findIndexStats(bucket)?.mean} /> },
    {
      title: "Against the control",
      kind: "numeric",
      cell: (bucket) => <EstimateValue estimate={findIndexStats(bucket)?.difference} />,
    },
    {
      title: "",
      kind: "wide",
      cell: (bucket) => <IntervalBar estimate={findIndexStats(bucket)?.difference} maxMagnitude={maxMagnitude} />,
    },
  ];
  return <Table rows={buckets} columns={columns} />;
}

/** A row for each finding: a group of people, defined by a tag, whose effect differs from everyone else's. */
function FindingTable({ findings }: { findings: Finding[] }) {
  const maxMagnitude = getMaxMagnitude(findings.map(({ effect }) => effect));
  const columns: Column<Finding>[] = [
    {
      title: "Group",
      cell: (finding) => (
        <span title={finding.message}>{`${finding.tag}: ${finding.missing ? "no value" : formatSlice(finding)}`}</span>
      ),
    },
    { title: "Bucket", cell: ({ bucket }) => bucket },
    { title: "People", kind: "numeric", cell: ({ people }) => formatNumber(people) },
    { title: "Effect on them", kind: "numeric", cell: ({ effect }) => <EstimateValue estimate={effect} /> },
    { title: "", kind: "wide", cell: ({ effect }) => <IntervalBar estimate={effect} maxMagnitude={maxMagnitude} /> },
    { title: "On everyone else", kind: "numeric", cell: ({ others }) => <EstimateValue estimate={others} /> },
    { title: "p", kind: "numeric", cell: ({ p }) => p },
  ];
  return <Table rows={findings} columns={columns} />;
}
