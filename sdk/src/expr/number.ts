// Fixed-point decimal arithmetic that agrees with the Go and SQL back ends. A decimal is a bigint that counts
// billionths: it has nine fraction digits, and up to 28 integer digits.
const fractionDigits = 9;
const maxIntegerDigits = 28;

/** The decimal 1. */
export const decimalOne = 1_000_000_000n;

/** Parses `source` as a decimal. It returns undefined if `source` is not a number, or is too large. */
export function parseDecimal(source: string): bigint | undefined {
  const groups = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(source);
  if (!groups) return undefined;
  const [, sign, paddedInteger = "", fraction = "", exponent = 0] = groups;
  const integer = paddedInteger.replace(/^0+/, "");
  const pointIndex = integer.length + Number(exponent);
  if (Math.max(integer.length, pointIndex) > maxIntegerDigits) return undefined;
  // One extra fraction digit is kept for rounding.
  const digitCount = Math.max(pointIndex + fractionDigits + 1, 0);
  return roundLastDigit(BigInt(`${sign}0${(integer + fraction).padEnd(digitCount, "0").slice(0, digitCount)}`));
}

/** Rounds a value with ten fraction digits to nine, with halves away from zero. */
function roundLastDigit(unrounded: bigint): bigint {
  return (unrounded + (unrounded < 0n ? -5n : 5n)) / 10n;
}

/** Formats `decimal` with no exponent and no trailing zeros. */
export function formatDecimal(decimal: bigint): string {
  const digits = `${decimal < 0n ? -decimal : decimal}`.padStart(fractionDigits + 1, "0");
  return trimZeros(`${decimal < 0n ? "-" : ""}${digits.slice(0, -fractionDigits)}.${digits.slice(-fractionDigits)}`);
}

/** Returns the canonical string of a JSON number: 5.0 becomes "5" and 1e3 becomes "1000". All other digits are kept. */
export function normalizeNumber(source: string): string {
  if (!/e/i.test(source)) return trimZeros(source);
  const decimal = parseDecimal(source);
  return decimal === undefined ? source : formatDecimal(decimal);
}

/** Removes trailing zeros from the fraction of `source`, and the sign from negative zero. */
function trimZeros(source: string): string {
  return source.replace(/\.0*$|(\.\d*[1-9])0*$/, "$1").replace(/^-0$/, "0");
}

/** Applies `op` (+, -, * or /) to two decimals. It returns undefined on overflow and on division by zero. */
export function calculate(op: string, left: bigint, right: bigint): bigint | undefined {
  if (op === "/" && !right) return undefined;
  const unrounded = calculateUnrounded(op, left, right);
  // As in the other back ends, the limit is checked before rounding.
  const limit = 10n ** BigInt(maxIntegerDigits + fractionDigits + 1);
  return -limit < unrounded && unrounded < limit ? roundLastDigit(unrounded) : undefined;
}

/** Returns the result of `op` with ten fraction digits. */
function calculateUnrounded(op: string, left: bigint, right: bigint): bigint {
  if (op === "*") return (left * right * 10n) / decimalOne;
  if (op === "/") return (left * decimalOne * 10n) / right;
  return (op === "+" ? left + right : left - right) * 10n;
}
