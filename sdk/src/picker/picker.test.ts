import { expect, test } from "vitest";
import vectors from "../../../internal/expr/selector/testdata/vectors.json";
import type { Click } from "../plugin";
import { formatManifest, suggestEventName, validateDefinition } from "./definition";
import { attributes, compileSelector } from "./selector";
import { getSelectorOptions } from "./selector-options";

// Each shared test vector has a selector (`web`), and changes to one click that must match it or must not.
test.each(vectors.cases)("$name", ({ web, matches, misses }) => {
  for (const changes of matches) expect(compileSelector(web)?.({ ...vectors.click, ...changes })).toBe(true);
  for (const changes of misses) expect(compileSelector(web)?.({ ...vectors.click, ...changes })).toBe(false);
});

test.each(vectors.unreadable)("%s is an invalid xpath", (xpath) => expect(compileSelector({ xpath })).toBeUndefined());

const click: Click = {
  domain: "www.shop.example",
  path: "/uk/item/42",
  query: "ref=",
  xpath: "/html/body/x-card/#shadow-root/a",
  value: "Buy 2* for £9.50 \\ \ud83d",
  index: 3,
  link: "https://shop.example/cart/add?sku=",
};

test.each(attributes)("every option of %s matches the element that was picked", (key) => {
  const { values, initialIndex } = getSelectorOptions(key, click);
  expect(values.at(-1)).toBe("");
  expect(initialIndex).toBeGreaterThanOrEqual(0);
  for (const option of values.slice(0, -1)) expect(compileSelector({ [key]: option })?.(click), option).toBe(true);
});

test("the initial path has wildcards in place of ids", () => {
  expect(getSelectorOptions("path", click)).toEqual({
    values: ["/uk/item/42", "/uk/item/*", "/uk/*", ""],
    initialIndex: 1,
  });
});

test("the manifest escapes text from the page", () => {
  const lines = formatManifest("Café 买 Clicked", { value: '"\nkind: Secret\u0085', index: 2 }).split("\n");
  expect(lines).toContain('  name: "cafe-fhs-clicked"');
  expect(lines.slice(-3)).toEqual(['    value: "\\"\\nkind: Secret\\u0085"', "    index: 2", ""]);
});

test("event names are suggested and validated", () => {
  expect(suggestEventName({ ...click, value: "Add to cart!" })).toBe("Add To Cart Clicked");
  expect(suggestEventName({ ...click, value: "" })).toBe("A Clicked");
  expect(validateDefinition("Element Clicked", {})).toMatch("choose another");
  expect(validateDefinition("Paid", { index: Number.NaN })).toMatch("whole number");
  expect(validateDefinition("Paid", { index: 1 })).toBeUndefined();
});
