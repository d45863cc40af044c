// JSON parsing that keeps every digit of a number. Sums and ids can exceed the precision of a double.

/** A number that a double cannot represent. JSON.stringify writes its original digits. */
export interface RawNumber {
  readonly rawJSON: `${number}`;
}

/** A number in a result of `parseJSON`. */
export type NumericValue = number | RawNumber;

declare global {
  interface JSON {
    rawJSON?(source: string): RawNumber;
  }
}

/** A double represents every decimal number of up to this many digits. */
const maxExactDigits = 15;

/** Parses `json`. A number that would lose digits becomes a RawNumber, in browsers that have JSON.rawJSON. */
export function parseJSON<T>(json: string): T {
  return JSON.parse(json, (_key, value, context?: { source: string }) => {
    if (typeof value !== "number" || !context) return value;
    const losesDigits = context.source.length > maxExactDigits && String(value) !== context.source;
    return losesDigits ? (JSON.rawJSON?.(context.source) ?? value) : value;
  });
}

/** Returns a plain number unchanged, and the digits of a RawNumber. */
export const unwrapNumber = (value: NumericValue) => (typeof value === "number" ? value : value.rawJSON);

/** Returns a string unchanged, and any other value as JSON. */
export const toDisplayString = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
