// Applies a rule's skip strategy to the candidate matches of each start event. It gives the same results as the
// server's matcher, internal/realtime/cep, for events that arrive in order.
import type { BufferedEvent } from "./buffered-event";
import type { Rule, Step } from "./rule";
import { conditionCost, searchMatches } from "./search";

/**
 * The work that one rule may do for one event, where visiting one buffered event costs 1. When it is used up, the
 * start events that are not finished are abandoned.
 */
const workBudget = 1e6;
/** The cost of emitting a match, which limits one event to 200 matches. */
const matchCost = 5000;

/** One match of a rule's pattern. An absence is a pattern whose last step is an event that must not occur. */
export interface PatternMatch {
  /** The events that each step took. */
  eventsByStep: BufferedEvent[][];
  /** The time of the last event or, for an absence, of the deadline. */
  at: number;
}

/**
 * Returns the matches in `events` that are new at `time`, and removes from `events` those that no match can need.
 * `newEvent` is the last of `events`, if it has just been appended. It also sets `done` on each event at which no
 * further match can start. Each event starts at most one match, unless the rule has `noSkip`. With `pastLast`, no match
 * starts inside an earlier one.
 */
export function takeMatches(
  rule: Rule,
  events: BufferedEvent[],
  time: number,
  newEvent?: BufferedEvent,
): PatternMatch[] {
  const lastStep = rule.steps.at(-1) as Step;
  // An absence ends in a NotFollowedBy step, and so matches only once its deadline has passed.
  const isAbsence = lastStep.not && !lastStep.next;
  // The shift leaves only the bit of `fits` that says whether the event meets the last step.
  const canCompleteMatch = newEvent && (lastStep.not || !lastStep.min || newEvent.fits >> (rule.steps.length - 1));
  const matches: PatternMatch[] = [];
  let remainingBudget = workBudget;
  const consumeBudget = (cost: number) => {
    remainingBudget -= cost;
    return remainingBudget > 0;
  };

  for (const [startIndex, startEvent] of events.entries()) {
    if (startEvent.done) continue;
    const deadline = startEvent.time + rule.within;
    const isExpired = deadline + rule.grace <= time;
    const emitMatch = (eventsByStep: BufferedEvent[][], lastIndex: number) => {
      if (consumeBudget(matchCost)) {
        matches.push({ eventsByStep, at: isAbsence ? deadline : (events[lastIndex] as BufferedEvent).time });
      }
    };
    let best: [eventsByStep: BufferedEvent[][], lastIndex: number, rank: number] | undefined;
    let awaitsDeadline = false;

    const awaitsEvents = searchMatches(rule, events, startIndex, consumeBudget, (partial, lastIndex, decidingIndex) => {
      const eventsByStep = partial.map((stepEvents) => [...stepEvents]);
      const eventCount = eventsByStep.flat().length;
      // The lowest rank wins: the earliest finish, and then the most events. Absences all finish at the deadline.
      const rank = isAbsence ? lastIndex - eventCount * 1000 : lastIndex * 1000 - eventCount;
      consumeBudget(conditionCost);
      if (isAbsence && !isExpired) {
        awaitsDeadline = true;
      } else if (!rule.noSkip) {
        // Among equal ranks the last candidate wins, since it gives the earlier steps the most events.
        best = best && best[2] < rank ? best : [eventsByStep, lastIndex, rank];
      } else if (isAbsence || events[decidingIndex] === newEvent) {
        emitMatch(eventsByStep, lastIndex);
      }
    });

    if (best) {
      const [eventsByStep, lastIndex] = best;
      emitMatch(eventsByStep, lastIndex);
      // With SkipPastLastEvent, no later match may start inside this one. Otherwise the slice is empty.
      for (const event of events.slice(startIndex, rule.pastLast ? lastIndex + 1 : 0)) event.done = true;
    }
    if (best || isExpired || remainingBudget <= 0 || !(awaitsEvents || awaitsDeadline)) {
      startEvent.done = true;
    } else if (rule.pastLast || isAbsence || !canCompleteMatch) {
      // Later start events need no search yet: this one could skip them, or expires first, or no match can complete.
      break;
    }
  }
  while (events[0]?.done) events.shift();
  return matches;
}
