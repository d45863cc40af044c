// The run-time values of expressions, and the conversions between them, JSON and JavaScript values.
import { formatDecimal, normalizeNumber, parseDecimal } from "./number";

/** A number from JSON, held as its source text so that no digit is lost. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

/** A value of an expression. Undefined means missing, a bigint is a decimal in billionths, and a Map is an object. */
export type Value = undefined | boolean | string | bigint | JsonNumber | Date | Value[] | Map<string, Value>;

/**
 * Matches a JSON string, or matches and captures a JSON number. The closing quote is optional, so that invalid JSON is
 * still scanned in linear time.
 */
const tokenPattern = /"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?)/gi;

/** Parses `json` without loss of digits. Invalid JSON gives undefined. */
export function parseJSON(json: string): Value {
  // JSON.parse would round the numbers, so each is replaced by its index in `numbers`.
  const numbers: JsonNumber[] = [];
  const indexedJSON = json.replace(tokenPattern, (token, number) => {
    if (!number) return token;
    const count = numbers.push(new JsonNumber(token));
    return `${count - 1} `;
  });
  try {
    return restoreNumbers(JSON.parse(indexedJSON), numbers);
  } catch {
    return undefined;
  }
}

/** Converts a result of JSON.parse, in which each number is an index in `numbers`, to a Value. */
function restoreNumbers(value: unknown, numbers: JsonNumber[]): Value {
  if (value === null) return undefined;
  if (typeof value === "number") return numbers[value];
  if (Array.isArray(value)) return value.map((item) => restoreNumbers(item, numbers));
  if (typeof value !== "object") return value as string | boolean;
  return new Map(Object.entries(value).map(([key, member]) => [key, restoreNumbers(member, numbers)]));
}

/** Converts a JavaScript value as a server would receive it in JSON. What JSON cannot represent gives undefined. */
export function fromJavaScript(value: unknown): Value {
  try {
    return parseJSON(JSON.stringify(value) ?? "");
  } catch {
    return undefined;
  }
}

/**
 * Converts `value` to a JSON-serializable JavaScript value. A number that a double would round becomes a string, which
 * expressions treat as the same number.
 */
export function toJavaScript(value: Value): unknown {
  if (Array.isArray(value)) return value.map(toJavaScript);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, member]) => [key, toJavaScript(member)]));
  const formatted = asString(value);
  if (isNumber(value) && `${Number(formatted)}` === formatted) return Number(formatted);
  return typeof value === "boolean" ? value : (formatted ?? null);
}

/** Converts `value` to a decimal. It returns undefined unless `value` is a number or a numeric string, in range. */
export function asNumber(value: Value): bigint | undefined {
  if (typeof value === "string") return parseDecimal(value);
  if (value instanceof JsonNumber) return parseDecimal(value.text);
  return typeof value === "bigint" ? value : undefined;
}

/** Converts `value` to a string. It returns undefined if `value` is missing, a list or an object. */
export function asString(value: Value): string | undefined {
  if (typeof value === "bigint") return formatDecimal(value);
  if (value instanceof JsonNumber) return normalizeNumber(value.text);
  if (value instanceof Date) return value.toISOString();
  return value === undefined || typeof value === "object" ? undefined : `${value}`;
}

/** Converts a decimal or a time to the value that parsing its JSON would give, and returns any other unchanged. */
export function asDynamic(value: Value): Value {
  if (typeof value === "bigint") return new JsonNumber(formatDecimal(value));
  return value instanceof Date ? asString(value) : value;
}

/**
 * Returns a negative number, zero or a positive number as `left` is less than, equal to or greater than `right`. It
 * compares numbers if either is a number, and otherwise strings. It returns NaN if either cannot be converted.
 */
export function compareValues(left: Value, right: Value): number {
  if (left instanceof Date && right instanceof Date) return +left - +right;
  if (isNumber(left) || isNumber(right)) {
    const leftNumber = asNumber(left);
    const rightNumber = asNumber(right);
    return leftNumber === undefined || rightNumber === undefined ? NaN : Number(leftNumber - rightNumber);
  }
  const leftString = asString(left);
  const rightString = asString(right);
  if (leftString === undefined || rightString === undefined) return NaN;
  // Compare code points, as Go and SQL do. JavaScript's own order is by UTF-16 unit, which puts an emoji before U+FFEE.
  let index = 0;
  while (index < leftString.length && leftString[index] === rightString[index]) index++;
  return (leftString.codePointAt(index) ?? -1) - (rightString.codePointAt(index) ?? -1);
}

function isNumber(value: Value): boolean {
  return typeof value === "bigint" || value instanceof JsonNumber;
}
