import type { Config } from "../config";
import { evaluate, evaluateCondition, isSupported, type Tree } from "../expr/evaluate";
import { decimalOne } from "../expr/number";
import { asNumber } from "../expr/value";
import type { Page } from "../plugin";
import type { Variables } from "./variables";

/** An entry of `Config.indexes`: a counter that is computed in the page, and sent in its "Page Report" event. */
export interface Index {
  name: string;
  /** The name of the page on which the index counts. If absent, it counts on every page. */
  page?: string;
  /** One of `supportedActions`. */
  action: string;
  /** The condition that an action must meet. */
  where?: Tree;
  /** The aggregation, one of `supportedAggregations`: add 1 for each action, 1 for the first only, or `of`. */
  value: string;
  /** The number that a Sum adds. */
  of?: Tree;
}

const supportedActions = ["Navigate", "Request", "Click", "Storage", "Track"];
const supportedAggregations = ["Count", "Once", "Sum"];

/** Returns the indexes that count on `page`, except those whose action or aggregation this version does not support. */
export function getPageIndexes(page: Page, config?: Config): Index[] {
  return ((config?.indexes ?? []) as Index[]).filter(
    (index) =>
      (index.page ?? page.name) === page.name &&
      supportedActions.includes(index.action) &&
      supportedAggregations.includes(index.value),
  );
}

/**
 * Returns the decimal that an action with `actionVariables` adds to an index, or undefined if it does not count. An
 * index whose expressions this version cannot evaluate counts nothing.
 */
export function getIncrement({ where, value, of }: Index, page: Page, actionVariables: Variables): bigint | undefined {
  const variables: Variables = { page: () => page.name, ...actionVariables };
  const scope = (name: string) => variables[name]?.();
  if ([where, of].some((tree) => tree && !isSupported(tree, Object.keys(variables)))) return undefined;
  if (where && !evaluateCondition(where, scope)) return undefined;
  return value === "Sum" ? of && asNumber(evaluate(of, scope)) : decimalOne;
}
