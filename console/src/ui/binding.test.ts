import { expect, test, vi } from "vitest";
import { appendItem, bindField, bindItems, createBinding } from "./binding";

/** Returns bindings for a spec that has three steps, and the spy that receives each new spec. */
function createStepBindings() {
  const setSpec = vi.fn();
  const steps = bindField(createBinding<{ steps?: string[] }>({ steps: ["a", "b", "c"] }, setSpec), "steps");
  return { setSpec, steps, secondStep: bindItems(steps)[1] };
}

test("a binding's path is the field path of the API's errors", () => {
  expect(createStepBindings().secondStep?.path).toBe("spec.steps[1]");
});

test("each edit of a list sets a new spec, and leaves the old one unchanged", () => {
  const { setSpec, steps, secondStep } = createStepBindings();
  secondStep?.set("x");
  secondStep?.moveUp();
  secondStep?.remove();
  appendItem(steps, "d");
  expect(setSpec.mock.calls.map(([spec]) => spec.steps.join(""))).toEqual(["axc", "bac", "ac", "abcd"]);
  expect(steps.value).toEqual(["a", "b", "c"]);
});

test.each([[""], [false], [undefined], [[]]])("setting a field to %j deletes it", (emptyValue) => {
  const setSpec = vi.fn();
  bindField(createBinding<Record<string, unknown>>({ a: 1, b: 2 }, setSpec), "a").set(emptyValue);
  expect(setSpec.mock.calls).toStrictEqual([[{ b: 2 }]]);
});
