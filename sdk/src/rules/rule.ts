// A compiled device rule, as Go's internal/ingest/sdkconfig writes it in the config. The property names are that JSON
// format. Times and durations are in milliseconds.
import type { Config } from "../config";
import { isSupported, type Tree } from "../expr/evaluate";

/** The variables that an expression can read about an event, as in the server's matcher, internal/realtime/cep. */
export const eventVariables = ["event", "type", "source", "page", "trusted", "timestamp", "properties", "context"];

/** One step of a pattern. An event matches it if it has one of `names`, and meets both `own` and `linked`. */
export interface Step {
  name: string;
  /** The minimum number of events that the step takes. It is 0 for an optional step. */
  min: number;
  /** The maximum number of events that the step takes. If absent, there is no limit. */
  max?: number;
  /** The event names. If absent, any name matches. */
  names?: string[];
  /** The part of the step's condition that reads only the event. */
  own?: Tree;
  /** The part of the step's condition that also reads the events of earlier steps. */
  linked?: Tree;
  /** Whether the step is a negation: NotNext or NotFollowedBy. */
  not?: boolean;
  /** Whether the step applies only to the very next event: Next or NotNext. */
  next?: boolean;
  /** Whether the step may skip matching events: FollowedByAny. */
  any?: boolean;
  /** Whether the step's repeats must be adjacent. */
  consecutive?: boolean;
}

/** Selects the fields of an object, recursively by key. Null selects the whole value. */
export type FieldMask = { [key: string]: FieldMask } | null;

/** A pattern over one visitor's events, and the outputs of its matches. */
export interface Rule {
  name: string;
  /** Changes when the stored events of partial matches must be discarded. */
  version: string;
  /** The value of the variable `source`: the name of the TrackingConfig. */
  source: string;
  /** Events before this time are ignored. */
  since: number;
  steps: Step[];
  /** The exclusive limit on the time from a match's first event to its last. */
  within: number;
  /** How long after `within` an absence (a last NotFollowedBy step) waits before it matches. */
  grace: number;
  /**
   * The skip strategy is SkipPastLastEvent: no match starts inside an earlier one. If neither this nor `noSkip` is set,
   * it is SkipToNext: each event starts at most one match.
   */
  pastLast?: boolean;
  /** The skip strategy is NoSkip: every match is emitted, even those that overlap. */
  noSkip?: boolean;
  /** Whether an event that matches no step must still be buffered, because it separates the events around it. */
  seesAll?: boolean;
  /** The fields of an event that the rule reads. */
  keep: FieldMask;
  /** The frequency cap: the rule fires at most `times` times in any `per` milliseconds. With no cap, `per` is 0. */
  times: number;
  per: number;
  payload: Record<string, Tree>;
  outputs: { event?: string; handler?: string }[];
}

const supportCache = new WeakMap<Rule, boolean>();

/** Returns the rules of `config`, except those with an expression that this version cannot evaluate. */
export function getSupportedRules(config?: Config): Rule[] {
  return ((config?.rules ?? []) as Rule[]).filter((rule) => {
    if (!supportCache.has(rule)) supportCache.set(rule, isRuleSupported(rule));
    return supportCache.get(rule);
  });
}

/** Returns whether this version knows every operation and variable in a rule's conditions and payload. */
function isRuleSupported({ steps, payload }: Rule): boolean {
  const variableNames = steps.flatMap(({ name }) => [
    name,
    ...eventVariables,
    ...eventVariables.map((variable) => `${name}.${variable}`),
  ]);
  return [...steps.flatMap((step) => [step.own, step.linked]), ...Object.values(payload)].every(
    (tree) => !tree || isSupported(tree, variableNames),
  );
}
