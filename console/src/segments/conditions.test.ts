import { expect, test } from "vitest";
import { buildMatchExpression, type Condition } from "./conditions";

test.each<[string, Condition]>([
  ["did('Paid')", { subject: "Paid" }],
  ["!did('Paid', '30d', trusted)", { subject: "Paid", test: "not", last: "30d", where: "trusted" }],
  ["count('Paid') >= 3", { subject: "Paid", test: ">=", value: "3" }],
  ["tag('tier') == 'high'", { about: "tag", subject: "tier", value: "high" }],
  ["tag('spend') <= -1.5", { about: "tag", subject: "spend", test: "<=", value: "-1.5" }],
  ["tag('code') != '007'", { about: "tag", subject: "code", test: "!=", value: "007" }],
  ["'books' in tag('likes')", { about: "tag", subject: "likes", test: "in", value: "books" }],
  ["traits.vip == true", { about: "trait", subject: "vip", value: "true" }],
  ["has(traits['first name'])", { about: "trait", subject: "first name", test: "has" }],
  ["!has(traits.plan)", { about: "trait", subject: "plan", test: "lacks" }],
  ["!segment('payers')", { about: "segment", subject: "payers", test: "not" }],
  ["a || b", { about: "expression", subject: "a || b" }],
])("one condition gives %s", (expected, condition) => {
  expect(buildMatchExpression({ conditions: [condition] })).toBe(expected);
});

test.each([
  [undefined, "did('Paid') && (a || b)"],
  ["any" as const, "did('Paid') || (a || b)"],
])("conditions with the join %j give %s", (join, expected) => {
  const conditions: Condition[] = [{ subject: "Paid" }, { about: "expression", subject: "a || b" }];
  expect(buildMatchExpression({ conditions, join })).toBe(expected);
});

test("incomplete conditions are omitted", () => {
  const conditions: Condition[] = [{ last: "30d" }, { about: "tag", subject: "tier" }, { subject: "Paid", test: ">=" }];
  expect(buildMatchExpression({ conditions })).toBe("");
});
