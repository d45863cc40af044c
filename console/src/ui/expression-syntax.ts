// Writes and inspects source text in Footfall's expression language, a subset of CEL.

/** Returns `value` as a single-quoted string literal. The language has the same escapes as JSON. */
export const quoteString = (value: string) => `'${JSON.stringify(value).slice(1, -1).replaceAll("'", "\\'")}'`;

/** Returns `object.key`, or `object['key']` if `key` is a keyword or is not an identifier. */
export const formatMemberAccess = (object: string, key: string) =>
  /^(?!(in|true|false|null)$)[a-z_]\w*$/i.test(key) ? `${object}.${key}` : `${object}[${quoteString(key)}]`;

/**
 * Returns the incomplete term at the end of `expression`, such as `tag('ti`, which a suggestion replaces. It returns
 * undefined if a name cannot appear there, as inside a string literal or after a comparison operator.
 */
export function findLastTerm(expression: string): string | undefined {
  const term = expression.match(/[a-z][\w.]*(?:[([]'?[^'()]*)?$/i)?.[0] ?? "";
  const prefix = expression.slice(0, expression.length - term.length);
  // An odd number of quotes splits the prefix into an even number of parts.
  const isInString = prefix.split("'").length % 2 === 0;
  return isInString || !/(^|[&|!(,*/+?:-])\s*$/.test(prefix) ? undefined : term;
}
