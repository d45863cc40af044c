// The rules plugin, footfall-rules.js. It runs device rules: the CEPRules that match patterns in one visitor's events,
// in the browser. It loads only if the config has any.
import type { Properties } from "../api";
import { evaluate } from "../expr/evaluate";
import { toJavaScript } from "../expr/value";
import type { Plugin, RecordedEvent } from "../plugin";
import { createScope, toBufferedEvent } from "./buffered-event";
import { type PatternMatch, takeMatches } from "./matches";
import { getSupportedRules, type Rule } from "./rule";
import { appendEvent, loadState, type RuleState, saveState, tryCountFiring } from "./state";

declare module "../plugin" {
  interface Signals {
    /** The deadline of a partial match may have passed. */
    wake: undefined;
  }
}

/** How often a page checks storage for deadlines that other tabs have left. Timers also pause while a device sleeps. */
const pollIntervalMs = 60_000;
/**
 * The maximum length of a chain in which one rule's output triggers the next. The operator rejects a cycle of rules,
 * but ingest may briefly serve a config that has one.
 */
const maxChainDepth = 8;

/** Runs the rules on each recorded event, and at the deadline of each partial match. */
const rulesPlugin: Plugin = (context) => {
  const { store } = context;
  /** The earliest time at which a partial match expires. It is 0 until storage has been read. */
  let nextDeadline = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;

  /**
   * Advances every rule to `time`, with the `message` that was recorded then, if any. `chainDepth` is above 0 if a rule
   * produced `message`. It saves each rule's state, lowers `nextDeadline`, and calls itself for each output event.
   */
  function runRules(time: number, message?: RecordedEvent, chainDepth = 0) {
    const outputEvents = getSupportedRules(context.config()).flatMap((rule) => {
      const newEvent = message && toBufferedEvent(rule, message, chainDepth > 0);
      if (message && !newEvent) return [];
      const state = loadState(store, rule);
      const { entries } = state;
      const previousLength = entries.length;
      if (newEvent && !appendEvent(state, newEvent)) return [];
      const matches = takeMatches(rule, entries, time, newEvent);
      const events = matches.flatMap((match) => handleMatch(rule, state, match));
      // Writing an unchanged state could overwrite another tab's change.
      if ((newEvent && previousLength) || matches.length || entries.length !== previousLength) {
        saveState(store, rule, state);
      }
      if (entries[0]) nextDeadline = Math.min(nextDeadline, entries[0].time + rule.within + rule.grace);
      return events;
    });
    // Every rule receives an event before any rule receives the outputs that it caused.
    if (chainDepth < maxChainDepth) {
      for (const event of outputEvents) runRules(time, event, chainDepth + 1);
    }
  }

  /**
   * Sends a "Rule Matched" event and, unless the rule has reached its frequency cap, runs its outputs. It updates
   * `state.count` and `state.fired`, and returns the output events.
   */
  function handleMatch(rule: Rule, state: RuleState, { eventsByStep, at }: PatternMatch): RecordedEvent[] {
    // The server recognizes a rule's events by the "ceprule/" prefix. The rest of the id is deterministic, so a match
    // that two tabs find is stored once.
    const matchId = `ceprule/${rule.name}/${at}.${state.count}`;
    state.count++;
    const enqueueEvent = (messageId: string, event: string, properties: Properties) => {
      const message = { ...context.draft(event, properties, context.page()), messageId, timestamp: new Date(at) };
      context.enqueue(message);
      return message;
    };
    const fired = tryCountFiring(rule, state, at);
    enqueueEvent(matchId, "Rule Matched", { rule: rule.name, outcome: fired ? "fired" : "capped" });
    if (!fired) return [];
    const payload = Object.fromEntries(
      Object.entries(rule.payload).map(([key, tree]) => [
        key,
        toJavaScript(evaluate(tree, createScope(rule, eventsByStep))),
      ]),
    );
    return rule.outputs.flatMap(({ event, handler }, outputIndex) => {
      const id = `${matchId}.${outputIndex}`;
      if (handler) context.call({ id, handler, match: { rule: rule.name, payload, at } });
      return event ? enqueueEvent(id, event, payload) : [];
    });
  }

  /**
   * Processes the deadlines up to `time`, in order since one rule's output may feed another, and then `message`, if
   * any. It sets the timer for the next deadline.
   */
  function advanceTo(time: number, message?: RecordedEvent) {
    const previousDeadline = nextDeadline;
    while (nextDeadline <= time) {
      const deadline = nextDeadline;
      nextDeadline = Infinity;
      runRules(deadline);
    }
    if (message) runRules(time, message);
    if (nextDeadline === previousDeadline) return;
    clearTimeout(timer);
    timer = setTimeout(emitWake, Math.min(pollIntervalMs, nextDeadline - Date.now()));
  }

  // The timer goes through a signal, so that it is dropped while recording is stopped, and its exceptions are caught.
  const emitWake = () => context.emit("wake", undefined);
  context.on("wake", (_, __, time) => {
    nextDeadline = 0;
    advanceTo(time);
  });

  context.on("event", (message, _, time) => {
    // An event that was buffered while this plugin was loading may belong to the visitor before a reset.
    if (message.anonymousId === store.get("visitor")) advanceTo(time, message);
  });
  // The timeout lets those buffered events be replayed first, since they may prevent the match of an absence (a
  // pattern that ends in NotFollowedBy).
  for (const kind of ["page", "show"] as const) context.on(kind, () => setTimeout(emitWake));
};

export default rulesPlugin;
