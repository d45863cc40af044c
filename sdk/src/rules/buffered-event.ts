// The form in which a rule stores an event, and the variables that expressions read from it.
import type { Properties } from "../api";
import { evaluateCondition, type Scope } from "../expr/evaluate";
import { parseJSON, type Value } from "../expr/value";
import type { RecordedEvent } from "../plugin";
import { eventVariables, type FieldMask, type Rule } from "./rule";

/** An event in a rule's buffer. The property names are a storage format. */
export interface BufferedEvent {
  /** In Unix milliseconds. */
  time: number;
  /**
   * A bit mask, in which bit i is set if the event has one of the `names` of step i, and meets its `own` condition (the
   * part that reads no other event).
   */
  fits: number;
  /** The variables that the rule reads, as JSON. */
  data: string;
  /** Whether no further match can start at this event. */
  done?: boolean;
}

/**
 * Returns `message` as `rule` buffers it, or undefined if the rule does not need it. `isRuleOutput` says that a rule
 * produced the event. Such an event is visible only to the steps that name it.
 */
export function toBufferedEvent(rule: Rule, message: RecordedEvent, isRuleOutput: boolean): BufferedEvent | undefined {
  const event = message.type === "page" ? "Page Viewed" : message.event;
  const properties = { name: message.name, ...message.properties };
  const variables = {
    ...message,
    event,
    properties,
    source: rule.source,
    page: message.context.page.name,
    trusted: false,
  };
  const buffered = { time: +message.timestamp, fits: 0, data: JSON.stringify(applyFieldMask(variables, rule.keep)) };
  rule.steps.forEach(({ names, own }, stepIndex) => {
    const matchesName = names?.includes(event as string) ?? !isRuleOutput;
    if (matchesName && (!own || evaluateCondition(own, createScope(rule, [], buffered)))) {
      buffered.fits |= 1 << stepIndex;
    }
  });
  if (!buffered.fits) buffered.data = "";
  return buffered.time >= rule.since && (buffered.fits || (rule.seesAll && !isRuleOutput)) ? buffered : undefined;
}

/** Returns the fields of `value` that `mask` selects. */
function applyFieldMask(value: unknown, mask: FieldMask): unknown {
  if (!mask) return value;
  return Object.fromEntries(
    Object.entries(mask).map(([key, nestedMask]) => [key, applyFieldMask((value as Properties)[key], nestedMask)]),
  );
}

/**
 * Returns the scope of a rule's expressions. A step's name is the list of its events in `eventsByStep`, and a name such
 * as cart.properties reads the last of them. The plain event variables read `currentEvent`.
 */
export function createScope({ steps }: Rule, eventsByStep: BufferedEvent[][], currentEvent?: BufferedEvent): Scope {
  return (name) => {
    if (currentEvent && eventVariables.includes(name)) return readVariable(currentEvent, name);
    const [stepName, variable] = name.split(".");
    const events = eventsByStep[steps.findIndex((step) => step.name === stepName)] as BufferedEvent[];
    return variable ? readVariable(events.at(-1), variable) : events.map(parseVariables);
  };
}

/** Returns the variable `name` of `event`, or undefined if there is no event. */
function readVariable(event: BufferedEvent | undefined, name: string): Value {
  return event && (name === "timestamp" ? `${event.time}` : parseVariables(event).get(name));
}

const parseCache = new WeakMap<BufferedEvent, Value>();

/** Returns the variables in the JSON of `event.data`. The result is cached for each event. */
function parseVariables(event: BufferedEvent): Map<string, Value> {
  if (!parseCache.has(event)) parseCache.set(event, parseJSON(event.data));
  return parseCache.get(event) as Map<string, Value>;
}
