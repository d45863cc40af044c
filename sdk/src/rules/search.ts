// A depth-first search for a pattern's matches, in the same order as the server's matcher, internal/realtime/cep. No
// partial match is kept between events, so a rule stores only its buffered events.
import { evaluateCondition } from "../expr/evaluate";
import { type BufferedEvent, createScope } from "./buffered-event";
import type { Rule, Step } from "./rule";

/**
 * Receives a candidate match.
 *
 * @param eventsByStep - The events that each step took. The search mutates it afterwards.
 * @param lastIndex - The index of the last event taken.
 * @param decidingIndex - The index of the event that completed the match, which for a last NotNext is the next one.
 */
export type OnMatch = (eventsByStep: BufferedEvent[][], lastIndex: number, decidingIndex: number) => void;

/** Subtracts `cost` from the work budget, and returns whether any is left. Visiting one event costs 1. */
export type ConsumeBudget = (cost: number) => boolean;

/** The cost of evaluating a condition, or of ranking a candidate match. */
export const conditionCost = 100;

/**
 * Calls `onMatch` for each match that starts at `events[startIndex]`, and returns whether a future event could produce
 * another.
 */
export function searchMatches(
  rule: Rule,
  events: BufferedEvent[],
  startIndex: number,
  consumeBudget: ConsumeBudget,
  onMatch: OnMatch,
): boolean {
  const { steps } = rule;
  const deadline = (events[startIndex] as BufferedEvent).time + rule.within;
  const eventsByStep = steps.map((): BufferedEvent[] => []);
  let awaitsEvents = false;

  /**
   * Returns a truthy value if `event` meets the step's conditions. `event.fits` has the result of those that read only
   * the event. Evaluating `linked`, which also reads earlier steps, consumes work budget, and the step does not match
   * once the budget is used up.
   */
  function matchesStep(stepIndex: number, event: BufferedEvent) {
    const { linked } = steps[stepIndex] as Step;
    return (
      (event.fits >> stepIndex) & 1 &&
      (!linked || (consumeBudget(conditionCost) && evaluateCondition(linked, createScope(rule, eventsByStep, event))))
    );
  }

  /**
   * Assigns an event to a step, and continues the search in two ways: with the next step that is not a negation, and
   * with a repeat of this step. It then undoes the assignment.
   */
  function takeEvent(stepIndex: number, eventIndex: number) {
    const { min, max } = steps[stepIndex] as Step;
    const count = eventsByStep[stepIndex]?.push(events[eventIndex] as BufferedEvent) as number;
    if (count >= min) enterStep(stepIndex + (steps[stepIndex + 1]?.not ? 2 : 1), stepIndex, eventIndex);
    if (count !== max) seekEvent(stepIndex, stepIndex, eventIndex);
    eventsByStep[stepIndex]?.pop();
  }

  /**
   * Continues the search at the step at `stepIndex` and, if that step is optional, also at the following one. Past the
   * last step, it reports a match, or first checks the pattern's final negation.
   */
  function enterStep(stepIndex: number, previousStepIndex: number, lastIndex: number) {
    if (steps[stepIndex]?.min === 0) enterStep(stepIndex + 1, previousStepIndex, lastIndex);
    if (steps[stepIndex] || steps[previousStepIndex + 1]?.not) seekEvent(stepIndex, previousStepIndex, lastIndex);
    else onMatch(eventsByStep, lastIndex, lastIndex);
  }

  /**
   * Scans the events after `lastIndex` for one that the step at `stepIndex` can take. The event at `lastIndex` was
   * taken by the step at `previousStepIndex`. If `stepIndex` is past the last step, it only checks the pattern's final
   * negation.
   */
  function seekEvent(stepIndex: number, previousStepIndex: number, lastIndex: number) {
    const step = steps[stepIndex];
    /** The step that directly follows the previous one, which ends the scan if it is a negation and matches. */
    const successor = steps[previousStepIndex + 1];
    const isRepeat = stepIndex === previousStepIndex;
    for (let index = lastIndex + 1; consumeBudget(1); index++) {
      const event = events[index];
      if (!event || event.time >= deadline) {
        awaitsEvents ||= !event;
        if (!step && !successor?.next) onMatch(eventsByStep, lastIndex, lastIndex);
        return;
      }
      const negationApplies = successor?.not && (!successor.next || index === lastIndex + 1);
      if (negationApplies && matchesStep(previousStepIndex + 1, event)) return;
      if (!step) {
        if (successor?.next) return onMatch(eventsByStep, lastIndex, index);
      } else if (matchesStep(stepIndex, event)) {
        takeEvent(stepIndex, index);
        if (isRepeat || !step.any) return;
      } else if (isRepeat ? step.consecutive : step.next) {
        return;
      }
    }
  }

  // A match may start at any leading optional step, or at the first required one.
  for (const [stepIndex, { min }] of steps.entries()) {
    if (matchesStep(stepIndex, events[startIndex] as BufferedEvent)) takeEvent(stepIndex, startIndex);
    if (min) break;
  }
  return awaitsEvents;
}
