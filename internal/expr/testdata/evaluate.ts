// Evaluates the requests on standard input with the SDK's back end, and prints the results. sdk_test.go runs it.
import { readFileSync } from "node:fs";
import { evaluate, isSupported, type Tree } from "../../../sdk/src/expr/evaluate";
import { asDynamic, asString, parseJSON, type Value } from "../../../sdk/src/expr/value";

/** Asks for the value of each of `trees` on each of `subjects`. */
interface EvaluationRequest {
  trees: Tree[];
  /** For each event or person, the JSON of each variable or input, by name. */
  subjects: Record<string, string>[];
}

/** Formats `value` as JSON, without loss of digits. */
function formatJSON(value: Value): string {
  if (value === undefined) return "null";
  if (Array.isArray(value)) return `[${value.map(formatJSON)}]`;
  if (value instanceof Map) {
    return `{${[...value].map(([key, member]) => `${JSON.stringify(key)}:${formatJSON(member)}`)}}`;
  }
  return typeof value === "string" ? JSON.stringify(value) : `${asString(value)}`;
}

/** Returns the JSON of each result, by subject and then by tree. A missing value is "". */
function evaluateRequest({ trees, subjects }: EvaluationRequest): string[][] {
  return subjects.map((subject) => {
    const values = new Map(Object.entries(subject).map(([name, json]) => [name, parseJSON(json)]));
    return trees.map((tree) => {
      if (!isSupported(tree, [...values.keys()])) throw new Error(`unsupported tree ${JSON.stringify(tree)}`);
      const value = asDynamic(evaluate(tree, (name) => values.get(name)));
      return value === undefined ? "" : formatJSON(value);
    });
  });
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(evaluateRequest)));
