import { expect, test } from "vitest";
import { layOutFlow } from "./flow-layout";

test("no people give no nodes", () => {
  expect(layOutFlow([])).toEqual([]);
  expect(layOutFlow([{ steps: [], people: 0 }])).toEqual([]);
});

test("nodes are sized by their people, and ordered by their parents", () => {
  const nodes = layOutFlow([
    { steps: [], people: 100 },
    { steps: ["b"], people: 25 },
    { steps: ["a"], people: 50 },
    { steps: ["b", "y"], people: 25 },
    { steps: ["a", "x"], people: 5 },
  ]);
  expect(nodes).toMatchObject([
    { steps: [], top: 0, height: 340 },
    { steps: ["a"], top: 0, height: 170, sourceTop: 0 },
    { steps: ["b"], top: 180, height: 85, sourceTop: 170 },
    { steps: ["a", "x"], top: 0, height: 17, sourceTop: 0 },
    { steps: ["b", "y"], top: 180, height: 85, sourceTop: 180 },
  ]);
});

test("a column has only the nine most common paths", () => {
  const paths = Array.from({ length: 12 }, (_, index) => ({ steps: [`${index}`], people: index + 1 }));
  const [, ...column] = layOutFlow([{ steps: [], people: 100 }, ...paths]);
  expect(column.map(({ people }) => people)).toEqual([12, 11, 10, 9, 8, 7, 6, 5, 4]);
});
