// The stored state of a rule. It is read from the store for every event, since another tab may have changed it.
import { ruleKeyPrefix } from "../core/rule-storage";
import type { Store } from "../plugin";
import type { BufferedEvent } from "./buffered-event";
import type { Rule } from "./rule";

const maxBufferedEvents = 100;
/** The maximum total length of `BufferedEvent.data` in one rule's buffer. */
const maxBufferedCharacters = 16_000;

/**
 * The JSON that is stored for a rule. It is all under one key, so that two tabs which find the same match write the
 * same value.
 */
export interface RuleState {
  /** The `Rule.version` that buffered the events. */
  version: string;
  /** The buffered events, oldest first. */
  entries: BufferedEvent[];
  /** The number of matches so far, which distinguishes the ids of matches that have the same time. */
  count: number;
  /**
   * The times of the firings (the matches that ran the rule's outputs) that count towards the frequency cap. They are
   * kept when the version changes.
   */
  fired: number[];
}

/** Returns the stored state of a rule. If the rule's version has changed, only `fired` is kept. */
export function loadState(store: Store, { name, version }: Rule): RuleState {
  const state = store.get<RuleState>(ruleKeyPrefix + name);
  return state?.version === version ? state : { version, entries: [], count: 0, fired: state?.fired ?? [] };
}

/**
 * Stores `state`, without its oldest events if it exceeds a limit. That can lose a match, but cannot cause a false one:
 * an event that a negation forbids is always dropped after the start event.
 */
export function saveState(store: Store, { name }: Rule, state: RuleState): void {
  let characterCount = state.entries.reduce((sum, { data }) => sum + data.length, 0);
  while (characterCount > maxBufferedCharacters || state.entries.length > maxBufferedEvents) {
    const oldestEvent = state.entries.shift() as BufferedEvent;
    characterCount -= oldestEvent.data.length;
  }
  store.set(ruleKeyPrefix + name, state);
}

/**
 * Appends `event` to the buffer unless it cannot affect any match, and returns whether it did. If the clock has been
 * set back, it empties the buffer first. It raises `event.time` to at least the time of the last buffered event.
 */
export function appendEvent({ entries }: RuleState, event: BufferedEvent): boolean {
  const lastEvent = entries.at(-1);
  // Events that match no step only separate other events, so the first of a run is enough.
  if (!event.fits && !lastEvent?.fits) return false;
  // If the clock has been set back, the age of the buffered events is unknown.
  if (lastEvent && lastEvent.time > Date.now() + 1000) entries.length = 0;
  // Another tab may have appended a later event while this plugin was loading.
  event.time = Math.max(event.time, entries.at(-1)?.time ?? 0);
  entries.push(event);
  return true;
}

/**
 * Returns whether the rule's frequency cap allows a firing at `time` and, if it does, counts it in `state.fired`. In
 * either case, it removes from `state.fired` the times that are outside the cap's period.
 */
export function tryCountFiring({ times, per }: Rule, state: RuleState, time: number): boolean {
  state.fired = state.fired.filter((firingTime) => Math.abs(time - firingTime) < per);
  if (!per) return true;
  const isAllowed = state.fired.length < times;
  if (isAllowed) state.fired.push(time);
  return isAllowed;
}
