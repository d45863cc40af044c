// Converts the segment builder's form to the `match` expression of a Segment. The form's state is JSON in the URL, so
// saved links depend on the property names of Condition and SegmentDraft.
import { formatMemberAccess, quoteString } from "../ui/expression-syntax";

/** One row of the form. */
export interface Condition {
  /** The kind of condition. The default is "event". */
  about?: "event" | "tag" | "trait" | "segment" | "expression";
  /** The name of an event, a tag, a trait or a segment, or a whole expression. */
  subject?: string;
  /** A key of `operatorsByKind[about]`. */
  test?: string;
  /** The right-hand side of a comparison, as typed. */
  value?: string;
  /** The look-back window of an event condition, such as 30d. */
  last?: string;
  /** The filter expression of an event condition. */
  where?: string;
}

/** The state of the form. */
export interface SegmentDraft {
  conditions?: Condition[];
  join?: "all" | "any";
  asOf?: string;
  refresh?: string;
}

const valueOperators = {
  "==": "is",
  "!=": "is not",
  ">=": "is at least",
  "<=": "is at most",
  in: "includes",
  has: "is set",
  lacks: "is not set",
};

/** The operators of each kind of condition, with their labels. The first is the default. */
export const operatorsByKind = {
  event: { did: "did", not: "did not", ">=": "did at least", "<=": "did at most" },
  tag: valueOperators,
  trait: valueOperators,
  segment: { in: "is in", not: "is not in" },
  expression: {},
};

/** Returns whether the condition's operator has a right-hand side. */
export function needsValue({ about = "event", test }: Condition): boolean {
  if (about === "event") return test === ">=" || test === "<=";
  return (about === "tag" || about === "trait") && test !== "has" && test !== "lacks";
}

/**
 * Returns `input` as a number or boolean literal if it looks like one, and otherwise quoted. An id such as 007 is
 * quoted.
 */
const formatLiteral = (input: string) =>
  /^(-?(0|[1-9]\d{0,27})(\.\d+)?|true|false)$/.test(input) ? input : quoteString(input);

/** Returns the expression that applies the operator `test` to `operand` and `value`. */
function formatComparison(operand: string, test = "==", value = ""): string {
  if (test === "has") return `has(${operand})`;
  if (test === "lacks") return `!has(${operand})`;
  return test === "in" ? `${formatLiteral(value)} in ${operand}` : `${operand} ${test} ${formatLiteral(value)}`;
}

/** Returns the expression of `condition`. A free-form expression is parenthesized, unless `isOnlyCondition` is true. */
function formatCondition(condition: Condition, isOnlyCondition: boolean): string {
  const { about = "event", subject = "", test, value, last, where } = condition;
  const negation = test === "not" ? "!" : "";
  switch (about) {
    case "event": {
      const args = [quoteString(subject), last && quoteString(last), where].filter(Boolean).join(", ");
      return needsValue(condition) ? formatComparison(`count(${args})`, test, value) : `${negation}did(${args})`;
    }
    case "tag":
      return formatComparison(`tag(${quoteString(subject)})`, test, value);
    case "trait":
      return formatComparison(formatMemberAccess("traits", subject), test, value);
    case "segment":
      return `${negation}segment(${quoteString(subject)})`;
    case "expression":
      return isOnlyCondition ? subject : `(${subject})`;
  }
}

/** Returns the expression of a draft. Incomplete conditions are omitted. */
export function buildMatchExpression({ conditions = [], join }: SegmentDraft): string {
  const completeConditions = conditions.filter(
    (condition) => condition.subject && (condition.value || !needsValue(condition)),
  );
  return completeConditions
    .map((condition) => formatCondition(condition, completeConditions.length === 1))
    .join(join === "any" ? " || " : " && ");
}
