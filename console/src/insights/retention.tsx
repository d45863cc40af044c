import { bindChoiceParam } from "../app/router";
import { type Binding, bindField, createBinding } from "../ui/binding";
import { Chart } from "../ui/chart";
import { Checkbox, Select, Tabs, toOptions } from "../ui/controls";
import { formatCount, formatDay, formatMonth, formatOptionalPercent, markIfPartial, toCSSPercent } from "../ui/format";
import { Card } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { HeadlineCard, InsightBuilder, NoEvents, type ResultProps } from "./builder";
import { DrillDownButton } from "./drill-down";
import { Section, SelectionFields } from "./fields";
import type { InsightResult, RetentionSpec } from "./spec";

/**
 * The people who started in one interval. `people[0]` is their number, and `people[n]` is how many returned n intervals
 * later.
 */
type Cohort = NonNullable<InsightResult["cohorts"]>[number];

/** The page that builds a retention query: how many people return after a start event. */
export const RetentionBuilder = () => (
  <InsightBuilder
    kind="retention"
    description="How many people come back."
    defaults={{ interval: "Week", cohort: "Recurring" }}
    Form={RetentionForm}
    Result={RetentionResult}
  />
);

/** The form that edits a retention query's events and cohorts. `kindSpec` binds `spec.retention`. */
function RetentionForm({ kindSpec }: { kindSpec: Binding<RetentionSpec | undefined> }) {
  const returnSelection = bindField(kindSpec, "return");
  const isSameEvent = createBinding<boolean | undefined>(!returnSelection.value, (isSameEvent) =>
    returnSelection.set(isSameEvent ? undefined : {}),
  );
  return (
    <>
      <Section title="People who did">
        <SelectionFields label="Start" selection={bindField(kindSpec, "start")} />
      </Section>
      <Section title="And came back to do">
        <Checkbox label="The same again" binding={isSameEvent} />
        {returnSelection.value && <SelectionFields label="Return" selection={returnSelection} />}
      </Section>
      <Section title="Cohorts">
        <div class="pair">
          <Select
            label="Interval"
            binding={bindField(kindSpec, "interval")}
            options={toOptions(["Day", "Week", "Month"])}
          />
          <Select
            label="Cohort"
            binding={bindField(kindSpec, "cohort")}
            options={{ FirstTime: "First time", Recurring: "Recurring" }}
          />
        </div>
      </Section>
    </>
  );
}

const getCohortSize = (cohort: Cohort) => cohort.people[0] ?? 0;

/** What the heat map can show, with its label: a percentage of the cohort, or a number of people. */
const units = { share: "Share", people: "People" };

/** Renders the overall retention curve, and a heat map of the cohorts. */
function RetentionResult({ result, spec }: ResultProps) {
  const unit = bindChoiceParam("unit", units, "share");
  const { cohorts = [] } = result;
  const { interval = "Day" } = spec.retention ?? {};
  const formatStart = interval === "Month" ? formatMonth : formatDay;
  const { cohorts: percentages = [], retention = [] } = result.percentages ?? {};
  // There is a cohort for each interval, and the first one has a count for each.
  const periods = [...cohorts.keys()];
  const maxPercent = percentages.flatMap((row) => row.slice(1)).reduce<number>((a, b) => Math.max(a, b ?? 0), 0);

  const createPeriodColumn = (period: number): Column<Cohort> => ({
    title: period === 0 ? "People" : `${interval} ${period}`,
    kind: "heat",
    cell: (cohort, index) => {
      const count = cohort.people[period];
      if (count === undefined) return null;
      const percent = percentages[index]?.[period];
      const isPartial = cohorts[index + period]?.partial;
      const showsCount = period === 0 || unit.value === "people" || (result.rounded && percent == null);
      const titleSuffix = period === 0 ? "" : `, back in ${interval.toLowerCase()} ${period}`;
      return (
        <DrillDownButton
          class="cell"
          style={{ "--heat": period === 0 ? "0%" : toCSSPercent(0.6 * (percent ?? 0), maxPercent) }}
          title={markIfPartial(`Cohort of ${formatStart(cohort.start)}${titleSuffix}`, isPartial)}
          cell={{ time: cohort.start, period }}
        >
          {showsCount ? formatCount(count, result.rounded) : formatOptionalPercent(percent)}
          {isPartial && "*"}
        </DrillDownButton>
      );
    },
  });
  const startColumn: Column<Cohort> = {
    title: "Start",
    cell: ({ start, partial }) => markIfPartial(formatStart(start), partial),
  };
  const hasPeople = cohorts.some(getCohortSize);
  const curve = { name: "Came back", values: retention };
  return (
    <>
      <HeadlineCard result={result}>
        {hasPeople ? (
          <Chart
            title="Retention"
            labels={periods.map((period) => `${interval} ${period}`)}
            series={[curve]}
            suffix="%"
          />
        ) : (
          <NoEvents result={result} />
        )}
      </HeadlineCard>
      {hasPeople && (
        <Card title="Cohorts" actions={<Tabs label="Unit" binding={unit} options={units} />}>
          <Table rows={cohorts} columns={[startColumn, ...periods.map(createPeriodColumn)]} />
          {cohorts.some(({ partial }) => partial) && (
            <p class="note">* A partial interval. The headline and the curve leave out its cohort and its returns.</p>
          )}
        </Card>
      )}
    </>
  );
}
