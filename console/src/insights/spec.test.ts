import { expect, test } from "vitest";
import { getGroupConversion, type InsightResult } from "./spec";

test("a group's conversion is measured at the step of the headline, and not at an optional last step", () => {
  const steps = [
    { name: "View", people: 4 },
    { name: "Buy", people: 2 },
    { name: "Review", people: 1, optional: true },
  ];
  const stepPercentages = [100, 50, 25].map((ofFirst) => ({ ofFirst, ofPrevious: null }));
  const result = { steps, conversionStep: 2, percentages: { groups: [stepPercentages] } } as InsightResult;

  expect(getGroupConversion(result)).toEqual({ title: "Converted at step 2", percents: [50] });
});
