// The SDK's back end of the expression language, beside the Go and SQL back ends. It interprets the typed tree that
// the compiler in Go's internal/expr produces, so it needs no eval and infers no types.
import { calculate, decimalOne } from "./number";
import { asDynamic, asNumber, asString, compareValues, type Value } from "./value";

/**
 * A node of a compiled expression. `operand` is the value of a literal, or the name of a variable, an input, a field
 * or a loop variable. internal/expr/node.go documents the operations.
 */
export type Tree = [op: string, type: string, operand: string, ...args: Tree[]];

/** Returns the value of a variable, or of an input about a person, by name. */
export type Scope = (name: string) => Value;

/** A node that is being evaluated. Its arguments are evaluated lazily, by `evalArg`. */
interface BoundNode {
  op: string;
  type: string;
  operand: string;
  args: Tree[];
  scope: Scope;
  evalArg(index: number): Value;
}

type Operation = (node: BoundNode) => Value;

/** The implementation of each operation, by the `op` of a `Tree`. The type "text" is the language's string type. */
const operations: Record<string, Operation> = {
  literal: ({ type, operand }) => coerceToType(type, operand),
  variable: ({ type, operand, scope }) => {
    const value = coerceToType(type, scope(operand));
    return type === "text" && value === "" ? undefined : value;
  },
  read: ({ type, operand, scope }) => coerceToType(type, scope(operand)) ?? (type === "number" ? 0n : undefined),
  item: ({ operand, scope }) => scope(operand),
  convert: ({ type, evalArg }) => (type === "number" ? asNumber : type === "text" ? asString : asDynamic)(evalArg(0)),

  and: ({ args, scope }) => args.every((tree) => evaluateCondition(tree, scope)),
  or: ({ args, scope }) => args.some((tree) => evaluateCondition(tree, scope)),
  not: ({ evalArg }) => !evalArg(0),
  if: ({ evalArg }) => evalArg(evalArg(0) ? 1 : 2),
  has: ({ evalArg }) => evalArg(0) !== undefined,

  "==": ({ evalArg }) => compareValues(evalArg(0), evalArg(1)) === 0,
  "<": ({ evalArg }) => compareValues(evalArg(0), evalArg(1)) < 0,
  "<=": ({ evalArg }) => compareValues(evalArg(0), evalArg(1)) <= 0,
  in: ({ args, evalArg }) => {
    const value = evalArg(0);
    return args.some((_, index) => index > 0 && compareValues(value, evalArg(index)) === 0);
  },

  "+": evaluateArithmetic,
  "-": evaluateArithmetic,
  "*": evaluateArithmetic,
  "/": evaluateArithmetic,

  startsWith: createSubstringTest("startsWith"),
  endsWith: createSubstringTest("endsWith"),
  contains: createSubstringTest("includes"),
  // The compiler's patterns mean the same here as in RE2, once the inline (?s) flag becomes a RegExp flag.
  matches: ({ evalArg }) => {
    const value = asString(evalArg(0));
    return value !== undefined && new RegExp((evalArg(1) as string).replace("(?s)", ""), "su").test(value);
  },

  field: ({ operand, evalArg }) => getMember(evalArg(0), operand),
  index: ({ args, evalArg }) => {
    const container = evalArg(0);
    const key = evalArg(1);
    if (Array.isArray(container)) return container[Number(asString(asNumber(key)))];
    const keyType = args[1]?.[1];
    return keyType === "number" ? undefined : getMember(container, asString(key));
  },
  list: ({ args, evalArg }) => args.map((_, index) => evalArg(index)),
  size: ({ evalArg }) => {
    const value = evalArg(0);
    return typeof value === "string" || Array.isArray(value) ? BigInt([...value].length) * decimalOne : undefined;
  },
  sum: ({ evalArg }) => {
    const list = evalArg(0);
    return Array.isArray(list) ? list.reduce(addToSum, 0n) : undefined;
  },
  exists: (node) => {
    const list = node.evalArg(0);
    return Array.isArray(list) && list.some((item) => evaluateLoopBody(node, item));
  },
  map: (node) => {
    const list = node.evalArg(0);
    return Array.isArray(list) ? list.map((item) => evaluateLoopBody(node, item)) : undefined;
  },
};

/** Returns the value of a tree in `scope`. The tree must be one for which `isSupported` is true. */
export function evaluate([op, type, operand, ...args]: Tree, scope: Scope): Value {
  return operations[op]?.({ op, type, operand, args, scope, evalArg: (index) => evaluate(args[index] as Tree, scope) });
}

/** Returns whether the condition `tree` is true in `scope`. */
export function evaluateCondition(tree: Tree, scope: Scope): boolean {
  return evaluate(tree, scope) === true;
}

/** Returns whether a tree uses only known operations and `variableNames`. One from a newer compiler may not. */
export function isSupported([op, , operand, ...args]: Tree, variableNames: string[]): boolean {
  return (
    Object.hasOwn(operations, op) &&
    (op !== "variable" || variableNames.includes(operand)) &&
    args.every((arg) => isSupported(arg, variableNames))
  );
}

/** Converts the `value` of a literal or a variable to its compile-time `type`. A time is given in Unix milliseconds. */
function coerceToType(type: string, value: Value): Value {
  if (type === "bool") return asString(value) === "true";
  if (type === "number") return asNumber(value);
  return type === "time" && value !== undefined ? new Date(Number(asString(value))) : value;
}

/** Evaluates +, -, * or /. The result is undefined if an argument is not a number, or the calculation fails. */
function evaluateArithmetic({ op, evalArg }: BoundNode): Value {
  const left = asNumber(evalArg(0));
  const right = asNumber(evalArg(1));
  return left === undefined || right === undefined ? undefined : calculate(op, left, right);
}

/** Adds `item` to `total`, and skips an item that is not a number. A total that has overflowed stays undefined. */
function addToSum(total: bigint | undefined, item: Value): bigint | undefined {
  return total === undefined ? undefined : calculate("+", total, asNumber(item) ?? 0n);
}

/** Returns the operation that calls the string `method`, and is false if either argument is missing. */
function createSubstringTest(method: "startsWith" | "endsWith" | "includes"): Operation {
  return ({ evalArg }) => {
    const value = asString(evalArg(0));
    const substring = asString(evalArg(1));
    return value !== undefined && substring !== undefined && value[method](substring);
  };
}

/** Returns the member `key` of `object`, or undefined if it has none or is not an object. */
function getMember(object: Value, key?: string): Value {
  return object instanceof Map && key !== undefined ? object.get(key) : undefined;
}

/** Evaluates the body of an exists or map node for `item`. Loop variables have numeric names, so they hide no other. */
function evaluateLoopBody({ operand, args, scope }: BoundNode, item: Value): Value {
  return evaluate(args[1] as Tree, (name) => (name === operand ? item : scope(name)));
}
