// Formats numbers, durations and times for display.
import { type NumericValue, unwrapNumber } from "../api/json";
import type { Slice } from "../api/types";

const locale = "en-GB";
/** Shown in place of a missing value. */
const placeholder = "–";
const exactFormat = new Intl.NumberFormat(locale, { maximumFractionDigits: 20 });
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const percentFormat = new Intl.NumberFormat(locale, {
  style: "percent",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});

/** Formats a number or a decimal string with group separators, and without rounding. */
export function formatNumber(value?: NumericValue | string | null): string {
  if (value == null) return placeholder;
  return exactFormat.format(typeof value === "string" ? (value as `${number}`) : unwrapNumber(value));
}

/** Formats `value` with three significant digits, as in 1.23M. */
export const formatCompactNumber = (value: number) => compactFormat.format(value);

/** Returns `part / total`, or 0 unless `total` is positive. */
export const getRatio = (part: number, total: number) => (total > 0 ? part / total : 0);

/**
 * Formats `part / total` as a percentage with one decimal place. Unless `total` is positive, it returns `placeholder`.
 */
export const formatPercent = (part: number, total: number) =>
  total > 0 ? percentFormat.format(part / total) : placeholder;

/** Formats a percentage that the API computed, such as 11.6. If there is none, it returns `placeholder`. */
export const formatOptionalPercent = (percent?: number | null) =>
  percent == null ? placeholder : percentFormat.format(percent / 100);

/** Formats a count of a response. If its counts are `rounded` down to tens, 0 stands for any count under 10. */
export const formatCount = (count: NumericValue | null | undefined, rounded: boolean) =>
  rounded && count === 0 ? "under 10" : formatNumber(count);

/** Appends "(partial)" to the `label` of an interval if `isPartial` is true. */
export const markIfPartial = (label: string, isPartial?: boolean) => (isPartial ? `${label} (partial)` : label);

/** Returns `part / total` as an unrounded CSS percentage. */
export const toCSSPercent = (part: number, total: number) => `${100 * getRatio(part, total)}%`;

/** Formats `count` as "1 person" or "1,200 people". `rounded` is as for `formatCount`. */
export const formatPeopleCount = (count: number, rounded = false) =>
  `${formatCount(count, rounded)} ${count === 1 ? "person" : "people"}`;

/** Returns the label of one bar of a tag's histogram: a value, or the numeric range from `from` to `below`. */
export function formatSlice({ value, from, below }: Pick<Slice, "value" | "from" | "below">): string {
  if (value !== undefined) return value || "(empty)";
  if (from && below) return `${formatNumber(from)} to under ${formatNumber(below)}`;
  return from ? `${formatNumber(from)} or more` : `Under ${formatNumber(below)}`;
}

/**
 * Adds group separators to the numbers at the start of an insight's headline, such as "465 of 1753". Later digits are
 * unchanged, since they may be part of an event name.
 */
export const formatHeadline = (headline: string) =>
  headline.replace(/^[\d.]+( of \d+)?/, (prefix) => prefix.replace(/[\d.]+/g, (digits) => formatNumber(digits)));

/** Converts an identifier of the API, such as dry_run, to a label, such as "Dry run". */
export const formatLabel = (identifier: string) =>
  identifier.charAt(0).toUpperCase() + identifier.slice(1).replaceAll("_", " ");

/** Formats a duration in its two largest units, as in "3h 20m". */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  const components = [
    [Math.floor(seconds / 86400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const firstIndex = components.findIndex(([amount]) => amount > 0);
  if (firstIndex < 0) return `${milliseconds}ms`;
  return components
    .slice(firstIndex, firstIndex + 2)
    .flatMap(([amount, unit]) => (amount > 0 ? amount + unit : []))
    .join(" ");
}

let projectTimeZone = "UTC";

/** Sets the IANA time zone in which the functions below format timestamps. */
export function setProjectTimeZone(timeZone: string) {
  projectTimeZone = timeZone;
}

/** Returns a function that formats an RFC 3339 timestamp or a date with `options`. */
function createTimeFormatter(options: Intl.DateTimeFormatOptions) {
  const formatsByZone = new Map<string, Intl.DateTimeFormat>();
  return (time?: string) => {
    if (!time) return placeholder;
    // A date without a time is already in the Project's calendar, and Date parses it as midnight in UTC.
    const timeZone = time.includes("T") ? projectTimeZone : "UTC";
    const format = formatsByZone.get(timeZone) ?? new Intl.DateTimeFormat(locale, { ...options, timeZone });
    formatsByZone.set(timeZone, format);
    return format.format(new Date(time));
  };
}

/** Formats a time as "Apr 2025". */
export const formatMonth = createTimeFormatter({ month: "short", year: "numeric" });
/** Formats a time as "25 Apr". */
export const formatDay = createTimeFormatter({ day: "numeric", month: "short" });
/** Formats a time as "25 Apr 2025". */
export const formatDate = createTimeFormatter({ day: "numeric", month: "short", year: "numeric" });
/** Formats a time as "Friday, 25 April 2025". */
export const formatFullDate = createTimeFormatter({ dateStyle: "full" });
/** Formats a time as "09:30". */
export const formatTime = createTimeFormatter({ timeStyle: "short" });
/** Formats a time as "09:30:15". */
export const formatTimeWithSeconds = createTimeFormatter({ timeStyle: "medium" });
/** Formats a time as "25 Apr, 09:30". */
export const formatDayTime = createTimeFormatter({
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});
/** Formats a time as "25 Apr 2025, 09:30". */
export const formatDateTime = createTimeFormatter({ dateStyle: "medium", timeStyle: "short" });

const seriesColors = [
  ...["#6366f1", "#14b8a6", "#f59e0b", "#ec4899", "#0ea5e9", "#84cc16"],
  ...["#a855f7", "#f97316", "#b08968", "#ef4444", "#94a3b8", "#64748b"],
];

/** Returns the color of the chart series at `index`. Each is legible in both the light and the dark theme. */
export const getSeriesColor = (index: number) => seriesColors[index % seriesColors.length] as string;
