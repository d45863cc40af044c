// The types of an Insight, which is a saved trend, funnel, retention or paths query. The spec types follow the CRD in
// api/v1alpha1, which documents each field. The result types come from the API's schema.
import type { NumericValue } from "../api/json";
import type { Schemas } from "../api/types";
import { buildLink } from "../app/router";

/** A look-back window (`last`), or a range of dates. */
export interface Range {
  last?: string;
  from?: string;
  to?: string;
}

/** Selects events by name and by a condition. */
export interface Selection {
  event?: string;
  where?: string;
}

/** A query for a measure of the selected events in each interval of time. */
export interface TrendSpec extends Selection {
  measure?: string;
  of?: string;
  interval?: string;
  breakdown?: string;
}

/** One step of a funnel. */
export interface FunnelStep extends Selection {
  optional?: boolean;
  holdConstant?: string;
}

/** An event that must not occur between two steps of a funnel. Steps are numbered from 1. */
export interface Exclusion extends Selection {
  afterStep?: number;
  beforeStep?: number;
}

/** A query for how many people complete each step of a sequence. */
export interface FunnelSpec {
  steps?: FunnelStep[];
  within?: string;
  order?: string;
  holdConstant?: string;
  exclude?: Exclusion[];
  breakdown?: string;
}

/** A query for how many people return in each interval after a start event. */
export interface RetentionSpec {
  start?: Selection;
  return?: Selection;
  interval?: string;
  cohort?: string;
}

/** A query for the most common sequences of events after or before an event. */
export interface PathsSpec {
  after?: Selection;
  before?: Selection;
  steps?: number;
  within?: string;
  by?: string;
  where?: string;
}

export const kinds = ["trend", "funnel", "retention", "paths"] as const;
export type InsightKind = (typeof kinds)[number];

/** The spec of an Insight. It has exactly one of `trend`, `funnel`, `retention` and `paths`. */
export interface InsightSpec {
  range: Range;
  audience?: string;
  trend?: TrendSpec;
  funnel?: FunnelSpec;
  retention?: RetentionSpec;
  paths?: PathsSpec;
  suspend?: boolean;
}

/** An applied Insight, with the results in its status. */
export interface Insight extends Pick<InsightResult, "steps" | "cohorts" | "paths"> {
  name: string;
  spec: InsightSpec;
  builtAt?: string;
  headline?: string;
  warnings?: Schemas["Warning"][];
  series?: { points?: { value?: string }[] }[];
}

/** One group of a breakdown: a `value`, the people for whom it is `missing`, or all `other` values. */
export type Group = Schemas["BreakdownGroup"];

/** The values of a trend for one group. */
export interface Series extends Group {
  total: NumericValue | null;
  points: { time: string; value: NumericValue | null; partial?: boolean }[];
}

/** The counts of one step of a funnel. */
export type StepResult = Schemas["Steps"][number];

/** A sequence of steps, and the number of people who followed it. */
export type Path = NonNullable<Schemas["Answer"]["paths"]>[number];

/**
 * The response of v1/query, which the schema calls Answer. The generated type lacks the properties that the schema has
 * beside a $ref.
 */
export interface InsightResult extends Omit<Schemas["Answer"], "series" | "groups"> {
  series?: Series[];
  groups?: (Group & { steps: StepResult[] })[];
}

/** Identifies one number of a result, for listing the people whom it counts. */
export type Cell = Schemas["Cell"];

/** Returns the kind of query that `spec` has, or "trend" if it has none. */
export const getInsightKind = (spec: InsightSpec) => kinds.find((kind) => spec[kind]) ?? "trend";

/** Returns the href of the builder, loaded with an Insight's spec. */
export const buildInsightLink = ({ name, spec }: Insight) =>
  buildLink(getInsightKind(spec), undefined, { name, spec: JSON.stringify(spec) });

/** Returns only the properties that identify a group, for use in a Cell. */
export const toGroupKey = ({ value, missing, other }: Group): Group => ({ value, missing, other });

/** Returns the label of a group, or `defaultName` if the result has no breakdown. */
export function getGroupName({ value, missing, other }: Group, defaultName: string): string {
  if (missing) return "(no value)";
  if (other) return "(other)";
  if (value === "") return "(empty)";
  return value ?? defaultName;
}

/** Returns each group's conversion in a funnel's result, at the step that the headline measures, and its title. */
export function getGroupConversion({ steps = [], conversionStep = steps.length, percentages }: InsightResult) {
  return {
    title: conversionStep === steps.length ? "Converted" : `Converted at step ${conversionStep}`,
    percents: percentages?.groups?.map((groupSteps) => groupSteps[conversionStep - 1]?.ofFirst) ?? [],
  };
}
