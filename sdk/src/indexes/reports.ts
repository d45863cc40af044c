import { catchErrors } from "../core/errors";
import { generateId } from "../core/visitor";
import { decimalOne } from "../expr/number";
import type { Page, PluginContext } from "../plugin";
import { IndexCounters } from "./counters";
import { getIncrement, getPageIndexes } from "./definitions";
import type { Variables } from "./variables";

/** How long a document stays hidden before its reports are sent. */
const hiddenFlushDelayMs = 15_000;
/** How often a visible document stores its reports, so that they survive a crash, and postpones their due time. */
const checkpointIntervalMs = 5000;
/** How long after its last checkpoint a visible document is presumed to have crashed. */
const crashTimeoutMs = 5 * 60_000;
/** A document that has counts for this many pages reports early, so that its last reports fit a keepalive request. */
const maxUnreportedPages = 40;
/** The prefix of the store's keys for `PendingReports`. Each document has its own key. */
const pendingKeyPrefix = "report.";

/**
 * The stored JSON of the reports of a document, which may crash or be killed without notice.
 *
 * Until `due`, only their own document may change them. After that they are immutable, and any document may send them.
 * Two documents that both do so send the same message ids, which the server deduplicates.
 */
interface PendingReports {
  /** In Unix milliseconds. */
  due: number;
  /** Complete "Page Report" events. */
  messages: unknown[];
}

/**
 * Counts one `action` in each index (a counter that the config defines) of `page` that is about that action, if
 * `variables` meet the index's condition.
 */
export type CountAction = (action: string, page: Page, variables: Variables) => void;

/**
 * Holds a document's counts, and sends them as "Page Report" events when the document unloads or has been hidden for
 * `hiddenFlushDelayMs`. It returns the function that adds to the counts.
 */
export function startReporting(context: PluginContext): CountAction {
  const pendingKey = pendingKeyPrefix + generateId();
  let counters = new IndexCounters();
  let isHidden = false;
  /** When this document's pending reports are due, if it has any. */
  let dueTime: number | undefined;

  const buildReports = () => counters.buildReports((page) => getPageIndexes(page, context.config()));

  /**
   * Moves the pending reports that are due from storage to the queue, whichever document stored them. If this
   * document's are due, it also clears `counters`.
   */
  const sendDueReports = catchErrors(() => {
    if (dueTime !== undefined && Date.now() >= dueTime) {
      dueTime = undefined;
      counters.clear();
    }
    for (const key of context.store.keys().filter((name) => name.startsWith(pendingKeyPrefix))) {
      const pending = context.store.get<PendingReports>(key);
      if (pending && Date.now() < pending.due) continue;
      for (const message of pending?.messages ?? []) context.enqueue(message);
      context.store.set(key);
    }
  });

  /** Calls `sendDueReports` at `time`. A timer may fire before the clock reaches `time`, and is then set again. */
  function scheduleSend(time: number) {
    setTimeout(
      () => (Date.now() < time ? scheduleSend(time) : sendDueReports()),
      Math.min(hiddenFlushDelayMs, time - Date.now()),
    );
  }

  /** Stores the counts as this document's pending reports, and sets when they are due. */
  function storePendingReports() {
    const now = Date.now();
    if (!isHidden) {
      dueTime = now + crashTimeoutMs;
    } else if (dueTime === undefined || dueTime > now + hiddenFlushDelayMs) {
      dueTime = now + hiddenFlushDelayMs;
      scheduleSend(dueTime);
    }
    const messages = buildReports().map(([page, totals]) => context.draft("Page Report", totals, page));
    context.store.set(pendingKey, { due: dueTime, messages });
  }

  /**
   * Runs `mutate`, which changes `counters` or `isHidden`, and updates this document's pending reports to match. A
   * visible document that has none gets them only if `isCheckpoint` is true.
   */
  function updateState(mutate: () => void, isCheckpoint = false) {
    // The timers of a frozen page run late, so reports that are already due must be sent before any change.
    if (dueTime !== undefined && Date.now() >= dueTime) sendDueReports();
    mutate();
    const hasPendingReports = dueTime !== undefined;
    if (counters.pageCount) {
      if (isHidden || hasPendingReports || isCheckpoint) storePendingReports();
    } else if (hasPendingReports) {
      dueTime = undefined;
      context.store.set(pendingKey);
    }
  }

  /** Queues a "Page Report" event for each page that has counts, and clears the counts. */
  function sendReports() {
    for (const [page, totals] of buildReports()) context.send("Page Report", totals, page);
    counters.clear();
  }

  /**
   * Discards the counts, and also the record of which Once indexes (which count only the first action on a page) have
   * been counted.
   */
  function resetCounters() {
    counters = new IndexCounters();
  }

  context.on("page", (_, page) => {
    if (page.countVisit) updateState(() => counters.add(page, { name: "visit", value: "Once" }, decimalOne));
  });
  context.on("end", () => updateState(sendReports));
  context.on("forget", () => updateState(resetCounters));
  context.on("reset", () => {
    updateState(sendReports);
    resetCounters();
  });
  for (const kind of ["hide", "show"] as const) {
    context.on(kind, () =>
      updateState(() => {
        isHidden = kind === "hide";
      }),
    );
  }

  // The reports of a document that was killed while hidden are due already, or will be within hiddenFlushDelayMs.
  sendDueReports();
  scheduleSend(Date.now() + hiddenFlushDelayMs);
  const storeCheckpoint = catchErrors(() => {
    if (!isHidden) updateState(() => {}, true);
  });
  setInterval(storeCheckpoint, checkpointIntervalMs);

  return (action, page, variables) => {
    for (const index of getPageIndexes(page, context.config())) {
      const increment = index.action === action ? getIncrement(index, page, variables) : undefined;
      if (increment !== undefined) updateState(() => counters.add(page, index, increment));
    }
    if (counters.pageCount >= maxUnreportedPages) updateState(sendReports);
  };
}
