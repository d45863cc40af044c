import { useCanReadPeople } from "../app/caller";
import { bindChoiceParam } from "../app/router";
import { type Binding, bindField } from "../ui/binding";
import { Chart, Legend } from "../ui/chart";
import { ExpressionInput } from "../ui/completions";
import { Select, Tabs, toOptions } from "../ui/controls";
import { formatCount, formatDay, formatDayTime, formatMonth, getSeriesColor, markIfPartial } from "../ui/format";
import { Card } from "../ui/layout";
import { type Column, Swatch, Table } from "../ui/table";
import { HeadlineCard, InsightBuilder, NoEvents, type ResultProps } from "./builder";
import { DrillDownButton, openDrillDown } from "./drill-down";
import { BreakdownField, Section, SelectionFields } from "./fields";
import { getGroupName, type Series, type TrendSpec, toGroupKey } from "./spec";

/** The page that builds a trend: a measure of events for each interval of time. */
export const TrendBuilder = () => (
  <InsightBuilder
    kind="trend"
    description="How a figure moves over time."
    defaults={{ measure: "People" }}
    Form={TrendForm}
    Result={TrendResult}
  />
);

/** Returns whether `measure` needs an `of` expression. */
const needsOperand = (measure?: string) => measure === "Sum" || measure === "Average";

/** The form that edits a trend's event, measure, interval and breakdown. `kindSpec` binds `spec.trend`. */
function TrendForm({ kindSpec }: { kindSpec: Binding<TrendSpec | undefined> }) {
  const trend = kindSpec.value ?? {};
  const measure = {
    ...bindField(kindSpec, "measure"),
    set: (measure?: string) => kindSpec.set({ ...trend, measure, of: needsOperand(measure) ? trend.of : undefined }),
  };
  return (
    <>
      <Section title="Event">
        <SelectionFields label="Event" selection={kindSpec} />
      </Section>
      <Section title="Figure">
        <div class="pair">
          <Select
            label="Measure"
            binding={measure}
            options={toOptions(["Events", "People", "Sessions", "Sum", "Average"])}
          />
          <Select
            label="Interval"
            binding={bindField(kindSpec, "interval")}
            options={toOptions(["Day", "Hour", "Week", "Month"])}
          />
        </div>
        {needsOperand(trend.measure) && (
          <ExpressionInput
            label="Of"
            placeholder="properties.price"
            scope="event"
            event={trend.event}
            binding={bindField(kindSpec, "of")}
          />
        )}
        <BreakdownField binding={bindField(kindSpec, "breakdown")} event={trend.event} />
      </Section>
    </>
  );
}

/** The maximum number of intervals in the table. */
const maxColumns = 100;
const chartKinds = { line: "Line", bar: "Bar" };

/** Renders the series as a chart and as a table. */
function TrendResult({ result, spec }: ResultProps) {
  const chartKind = bindChoiceParam("chart", chartKinds, "line");
  const canReadPeople = useCanReadPeople();
  const { series = [] } = result;
  const { event = "Any event", interval } = spec.trend ?? {};
  const formatInterval = interval === "Hour" ? formatDayTime : interval === "Month" ? formatMonth : formatDay;
  const times = series[0]?.points.map(({ time }) => time) ?? [];
  const partial = series[0]?.points.map((point) => point.partial) ?? [];
  const chartSeries = series.map((row) => ({
    name: getGroupName(row, event),
    values: row.points.map(({ value }) => value),
  }));
  if (!series.some(({ total }) => total !== null && total !== 0)) {
    return (
      <HeadlineCard result={result}>
        <NoEvents result={result} />
      </HeadlineCard>
    );
  }

  /** Returns the column of the interval at `index`, which starts at `time`. Without them, it shows the totals. */
  const createValueColumn = (title: string, time: string | undefined, index?: number): Column<Series> => ({
    title,
    kind: "numeric",
    cell: (row) => (
      <DrillDownButton title={`${getGroupName(row, event)}: ${title}`} cell={{ group: toGroupKey(row), time }}>
        {formatCount(index === undefined ? row.total : row.points[index]?.value, result.rounded)}
      </DrillDownButton>
    ),
  });
  const intervalColumns = times.map((time, index) =>
    createValueColumn(markIfPartial(formatInterval(time), partial[index]), time, index),
  );
  const nameColumn: Column<Series> = {
    title: "Series",
    cell: (row, index) => (
      <>
        <Swatch color={getSeriesColor(index)} /> {getGroupName(row, event)}
      </>
    ),
  };
  const onSelect = (index: number) =>
    openDrillDown({ title: formatInterval(times[index]), cell: { time: times[index] } });
  return (
    <>
      <HeadlineCard result={result} actions={<Tabs label="Chart" binding={chartKind} options={chartKinds} />}>
        <Chart
          title={result.headline}
          kind={chartKind.value}
          labels={times.map(formatInterval)}
          series={chartSeries}
          partial={partial}
          rounded={result.rounded}
          onSelect={canReadPeople ? onSelect : undefined}
        />
        <Legend names={chartSeries.map(({ name }) => name)} />
      </HeadlineCard>
      <Card>
        <Table
          rows={series}
          columns={[nameColumn, createValueColumn("Whole range", undefined), ...intervalColumns.slice(-maxColumns)]}
        />
        {times.length > maxColumns && <p class="note">The table has the last {maxColumns} intervals.</p>}
      </Card>
    </>
  );
}
