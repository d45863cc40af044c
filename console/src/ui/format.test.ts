import { afterEach, describe, expect, test } from "vitest";
import {
  formatCount,
  formatDate,
  formatDuration,
  formatHeadline,
  formatLabel,
  formatNumber,
  formatOptionalPercent,
  formatPeopleCount,
  formatPercent,
  formatSlice,
  formatTime,
  setProjectTimeZone,
  toCSSPercent,
} from "./format";

test.each([
  [0, "0"],
  [1234567.891, "1,234,567.891"],
  ["9007199254740993.000000001", "9,007,199,254,740,993.000000001"],
  [{ rawJSON: "9007199254740993" as const }, "9,007,199,254,740,993"],
  [null, "–"],
  [undefined, "–"],
])("formatNumber(%j) is %s", (value, expected) => {
  expect(formatNumber(value)).toBe(expected);
});

test("percentages do not divide by a total of zero", () => {
  expect([formatPercent(1, 3), formatPercent(1, 0)]).toEqual(["33.3%", "–"]);
  expect([toCSSPercent(1, 4), toCSSPercent(1, 0)]).toEqual(["25%", "0%"]);
});

test("formatPeopleCount uses the singular only for 1", () => {
  expect([0, 1, 1200].map((count) => formatPeopleCount(count))).toEqual(["0 people", "1 person", "1,200 people"]);
});

test.each([
  [{ value: "high" }, "high"],
  [{ value: "" }, "(empty)"],
  [{ from: "0", below: "1000" }, "0 to under 1,000"],
  [{ from: "1000" }, "1,000 or more"],
  [{ below: "5" }, "Under 5"],
])("formatSlice(%j) is %s", (slice, expected) => {
  expect(formatSlice(slice)).toBe(expected);
});

test.each([
  ["465 of 1753 reached Sale 2025", "465 of 1,753 reached Sale 2025"],
  ["12000.5 in total", "12,000.5 in total"],
  ["Top 1000", "Top 1000"],
])("formatHeadline(%j) is %s", (headline, expected) => {
  expect(formatHeadline(headline)).toBe(expected);
});

test("formatLabel capitalizes an identifier and replaces its underscores", () => {
  expect(formatLabel("dry_run")).toBe("Dry run");
});

test.each([
  [999, "999ms"],
  [1000, "1s"],
  [61_000, "1m 1s"],
  [3_605_000, "1h"],
  [90_061_000, "1d 1h"],
])("formatDuration(%i) is %s", (milliseconds, expected) => {
  expect(formatDuration(milliseconds)).toBe(expected);
});

describe("in a time zone west of UTC", () => {
  afterEach(() => setProjectTimeZone("UTC"));

  test("a timestamp is converted, and a date is not", () => {
    setProjectTimeZone("America/New_York");
    expect(formatDate("2025-04-25T01:30:00Z")).toBe("24 Apr 2025");
    expect(formatTime("2025-04-25T01:30:00Z")).toBe("21:30");
    expect(formatDate("2025-04-25")).toBe("25 Apr 2025");
  });
});

test("a rounded count of 0 is shown as under 10, and a missing rate as a placeholder", () => {
  expect([formatCount(0, true), formatCount(1230, true), formatCount(0, false)]).toEqual(["under 10", "1,230", "0"]);
  expect([formatOptionalPercent(11.6), formatOptionalPercent(null)]).toEqual(["11.6%", "–"]);
});
