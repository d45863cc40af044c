import { apiPath } from "../api/client";
import { useQuery } from "../api/query";
import type { Activity, Traffic } from "../api/types";
import { bindChoiceParam } from "../app/router";
import { InsightTiles } from "../insights/insight-list";
import { Chart } from "../ui/chart";
import { Tabs } from "../ui/controls";
import { formatCount, formatDay, formatNumber, formatPercent, formatTime } from "../ui/format";
import { Badge, Card, Page, Stat } from "../ui/layout";
import { EmptyState, QueryResult, RoundingNote } from "../ui/states";
import { type Column, SizeBar, Table } from "../ui/table";

const dayRanges = { "7d": "7 days", "30d": "30 days", "90d": "90 days" };
const hourRanges = { "1h": "1 hour", "6h": "6 hours", "24h": "24 hours" };
const measures = { people: "People", events: "Events", pageViews: "Page views" };

/** The home page: the activity of recent days, and the applied Insights. */
export function OverviewPage() {
  const last = bindChoiceParam("last", dayRanges, "30d");
  const query = useQuery<Activity>(apiPath`v1/activity?last=${last.value}`);
  return (
    <Page
      title="Overview"
      description="What people have done lately."
      actions={<Tabs label="The last" binding={last} options={dayRanges} />}
    >
      <QueryResult query={query}>
        {(activity) => <ActivityCards activity={activity} kind="line" formatStart={formatDay} />}
      </QueryResult>
      <h2>Insights</h2>
      <InsightTiles />
    </Page>
  );
}

/** The activity of recent hours, which is fetched again every five seconds. */
export function RealTimePage() {
  const last = bindChoiceParam("last", hourRanges, "6h");
  const query = useQuery<Activity>(apiPath`v1/activity?last=${last.value}`, { refetchIntervalMs: 5000 });
  return (
    <Page
      title="Real time"
      description="Five-minute windows, read again every five seconds."
      actions={<Tabs label="The last" binding={last} options={hourRanges} />}
    >
      <QueryResult query={query}>
        {(activity) => <ActivityCards activity={activity} kind="bar" formatStart={formatTime} />}
      </QueryResult>
    </Page>
  );
}

/**
 * The totals, a chart of the selected measure, and the top events, pages and sources. `formatStart` labels the chart's
 * intervals.
 */
function ActivityCards({
  activity,
  kind,
  formatStart,
}: {
  activity: Activity;
  kind: "line" | "bar";
  formatStart: (time?: string) => string;
}) {
  const measure = bindChoiceParam("measure", measures, "people");
  const { total, before, points, rounded } = activity;
  const series = { name: measures[measure.value], values: points.map((point) => point[measure.value]) };
  return (
    <>
      <RoundingNote />
      <Card>
        <div class="stats">
          {(Object.keys(measures) as (keyof typeof measures)[]).map((key) => (
            <button key={key} type="button" aria-pressed={key === measure.value} onClick={() => measure.set(key)}>
              <Stat label={measures[key]} value={formatCount(total[key], rounded)}>
                {/* A ratio of rounded counts can be far from the true one. */}
                {!rounded && <ChangeBadge now={total[key]} before={before[key]} />}
              </Stat>
            </button>
          ))}
        </div>
        {total.events > 0 ? (
          <Chart
            title={series.name}
            kind={kind}
            labels={points.map(({ start }) => formatStart(start))}
            series={[series]}
            partial={points.map(({ partial }) => partial)}
            rounded={rounded}
          />
        ) : (
          <EmptyState title={rounded ? "Under 10 people in this time" : "No events in this time"}>
            They show here a few seconds after a source sends them.
          </EmptyState>
        )}
      </Card>
      <div class="thirds">
        <TopList title="Event" rows={activity.events} />
        <TopList title="Page" rows={activity.pages} />
        <TopList title="Source" rows={activity.sources} />
      </div>
    </>
  );
}

/** Shows the relative change from the previous period's total, `before`, to the current one's, `now`. */
function ChangeBadge({ now, before }: { now: number; before: number }) {
  if (before === 0) return <span class="muted">None in the period before</span>;
  return (
    <span class="muted">
      <Badge tone={now > before ? "good" : now < before ? "bad" : undefined}>
        {now < before ? "↓" : "↑"} {formatPercent(Math.abs(now - before), before)}
      </Badge>{" "}
      on the period before
    </span>
  );
}

/**
 * A table of the events, pages or sources that have the most events. A source is the TrackingConfig through which an
 * event arrived.
 */
function TopList({ title, rows }: { title: string; rows: Traffic[] }) {
  const columns: Column<Traffic>[] = [
    {
      title,
      kind: "wide",
      cell: ({ name, events }) => (
        <SizeBar value={events} total={rows[0]?.events ?? 0}>
          {name}
        </SizeBar>
      ),
    },
    { title: "Events", kind: "numeric", cell: ({ events }) => formatNumber(events) },
    { title: "People", kind: "numeric", cell: ({ people }) => formatNumber(people) },
  ];
  return (
    <Card title={`Top ${title.toLowerCase()}s`}>
      {rows.length > 0 ? <Table rows={rows} columns={columns} /> : <EmptyState title="None in this time" />}
    </Card>
  );
}
