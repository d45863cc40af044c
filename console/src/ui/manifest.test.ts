import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { formatManifest, isValidObjectName } from "./manifest";

describe("formatManifest", () => {
  test("writes the object, without its undefined fields", () => {
    expect(formatManifest("Segment", "payers", { match: "did('Paid')", asOf: undefined })).toBe(
      "apiVersion: footfall.dev/v1alpha1\nkind: Segment\nmetadata:\n  name: payers\nspec:\n  match: did('Paid')\n",
    );
  });

  test.each(["no", "on", "007", "2026-01-01", "!segment('a')", "a: b # c", "a\nkind: Secret"])(
    "%j is still a string when read as YAML 1.1",
    (value) => {
      const manifest = parse(formatManifest("Segment", "a", { value }), { version: "1.1" });
      expect(manifest).toMatchObject({ kind: "Segment", spec: { value } });
    },
  );

  test("does not fold a long expression", () => {
    const match = Array(20).fill("did('Paid')").join(" || ");
    expect(formatManifest("Segment", "a", { match })).toContain(`  match: ${match}\n`);
  });

  test("repeats a shared object instead of using an alias", () => {
    const step = { event: "Paid" };
    expect(formatManifest("Insight", "a", { steps: [step, step] })).toContain("- event: Paid\n    - event: Paid\n");
  });
});

test.each([
  ["a", true],
  ["new-funnel-2", true],
  ["a".repeat(63), true],
  ["a".repeat(64), false],
  ["", false],
  ["Payers", false],
  ["-a", false],
  ["a-", false],
  ["a.b", false],
])("isValidObjectName(%j) is %s", (name, expected) => {
  expect(isValidObjectName(name)).toBe(expected);
});
