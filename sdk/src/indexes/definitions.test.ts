import { expect, test } from "vitest";
import type { Tree } from "../expr/evaluate";
import { decimalOne } from "../expr/number";
import { parseJSON } from "../expr/value";
import { getIncrement, getPageIndexes, type Index } from "./definitions";
import { getTrackVariables } from "./variables";

const page = {
  name: "lottery",
  path: "/lottery",
  url: "https://shop.example/lottery",
  referrer: "",
  countVisit: false,
};
const index: Index = { name: "a", action: "Track", value: "Count" };
const negate = (tree: Tree): Tree => ["not", "bool", "", tree];
/** Returns what one track call adds to an index (a counter of actions) that has the condition `where`. */
const getTrackIncrement = (where: Tree) =>
  getIncrement({ ...index, where }, page, getTrackVariables({ event: "Won", properties: {} }));

test("an index with an unsupported operation or variable counts nothing, even under a negation", () => {
  expect(getTrackIncrement(negate(["has", "bool", "", ["field", "any", "x", ["variable", "any", "properties"]]]))).toBe(
    decimalOne,
  );
  expect(getTrackIncrement(negate(["has", "bool", "", ["variable", "any", "weather"]]))).toBeUndefined();
  expect(getTrackIncrement(negate(["soundsLike", "bool", "", ["variable", "text", "event"]]))).toBeUndefined();
});

test("a page has its own indexes and the global ones, of the supported kinds", () => {
  const pageIndex = { ...index, page: "lottery" };
  const excludedIndexes = [{ page: "item" }, { action: "Scroll" }, { value: "Max" }].map((change) => ({
    ...index,
    ...change,
  }));
  expect(getPageIndexes(page, { indexes: [index, pageIndex, ...excludedIndexes] })).toEqual([index, pageIndex]);
});

test("invalid JSON is parsed as missing", () => {
  for (const body of ["", "01", "1.", "[1 2]", "<p>1</p>", '"\\'.repeat(100_000), "[".repeat(100_000)]) {
    expect(parseJSON(body)).toBeUndefined();
  }
});
