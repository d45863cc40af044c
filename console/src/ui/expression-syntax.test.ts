import { expect, test } from "vitest";
import { findLastTerm, formatMemberAccess, quoteString } from "./expression-syntax";

test("quoteString escapes quotes, backslashes and newlines", () => {
  expect(quoteString("it's \\ a\nb")).toBe(String.raw`'it\'s \\ a\nb'`);
});

test.each([
  ["price", "properties.price"],
  ["index", "properties.index"],
  ["in", "properties['in']"],
  ["Unit Price", "properties['Unit Price']"],
  ["2nd", "properties['2nd']"],
])("formatMemberAccess of the key %j is %s", (key, expected) => {
  expect(formatMemberAccess("properties", key)).toBe(expected);
});

test.each([
  ["", ""],
  ["prop", "prop"],
  ["trusted && tag('ti", "tag('ti"],
  ["!properties.co", "properties.co"],
  ["page == ", undefined],
  ["page == 'ho", undefined],
])("findLastTerm(%j) is %j", (expression, expected) => {
  expect(findLastTerm(expression)).toBe(expected);
});
