// The persistent queue of events that are waiting to be sent. Each event has a key of its own in the store, so that
// tabs never overwrite each other's: `q.TIME.SEQUENCE.RANDOM_ID.SIZE_IN_BYTES`. The keys sort in the order of queuing.
//
// The key "dropped" counts the events that were dropped. The next event takes those counts to ingest.
import type { Store } from "../plugin";
import { logWarning } from "./errors";
import { generateId } from "./visitor";

/** The size of a burst that the queue holds until it is sent. */
const maxQueueBytes = 2_000_000;
/** What the queue keeps after a failed attempt. An outage may be long, and the site needs its storage too. */
const maxRetainedBytes = 512_000;
const maxBatchBytes = 128_000;
/** A page may have 64 KiB of keepalive requests in flight. The remainder is left for the site's own beacons. */
const maxKeepaliveBytes = 48_000;
/** How long the first event of a batch waits for others. */
const flushDelayMs = 1000;
const maxBackoffMs = 60_000;
/** Ingest drops duplicates for 48 hours. After that, resending an event that may have arrived could count it twice. */
const deduplicationWindowMs = 47 * 3_600_000;
/** The HTTP statuses that a retry would not change. */
const permanentErrorStatuses = [400, 401, 403, 413];

/** Why an event was dropped. An "unconfirmed" one was sent, but got no response within `deduplicationWindowMs`. */
type DropReason = "overflow" | "oversized" | "rejected" | "unconfirmed";

/** Numbers of dropped events, by `DropReason`. */
type DropCounts = Record<string, number>;

/** The part of a message that the queue reads and writes. */
interface QueuedMessage {
  context?: { droppedEvents?: DropCounts };
}

/** The stored JSON of one queued event. */
interface QueueEntry {
  message?: QueuedMessage;
  /** The time of the first attempt to send the message, in Unix milliseconds. */
  firstTried?: number;
}

/** Holds messages until ingest has accepted or permanently rejected them. */
export interface Queue {
  /**
   * Queues `message`, with the counts of the events dropped so far in `context.droppedEvents`, and schedules a flush.
   * If the queue is full, the oldest messages are dropped.
   */
  push(message: unknown): void;
  /** Sends all messages, until an attempt fails. It never rejects. */
  flush(): Promise<void>;
  /** Sends as many messages as fit in a keepalive request, which outlives the page. */
  flushOnExit(): void;
}

/** Creates a queue in `store`, whose batches are sent with `postBatch`. `beforeFlush` may delete messages. */
export function createQueue(
  store: Store,
  postBatch: (messages: unknown[], keepalive: boolean) => Promise<Response>,
  beforeFlush: () => void,
): Queue {
  /** The keys of the messages that are in flight in keepalive requests. */
  const keepaliveKeys = new Set<string>();
  /** Starts at 1e9, so that all values have ten digits and sort as strings. */
  let sequence = 1e9;
  let consecutiveFailures = 0;
  let bytesSinceTrim = 0;
  let flushTimer: ReturnType<typeof setTimeout> | undefined;
  let activeFlush: Promise<void> | undefined;

  /** Returns the keys of the queued messages that no keepalive request has, oldest first. */
  const listKeys = () =>
    store
      .keys()
      .filter((key) => key.startsWith("q.") && !keepaliveKeys.has(key))
      .sort();

  /** Adds 1 to the stored count of `reason`. It also adds the counts that the dropped `message` was carrying. */
  function countDrop(reason: DropReason, message?: QueuedMessage) {
    const counts = store.get<DropCounts>("dropped") ?? {};
    const carriedCounts = Object.entries(message?.context?.droppedEvents ?? {});
    for (const [name, count] of [[reason, 1] as const, ...carriedCounts]) counts[name] = (counts[name] ?? 0) + count;
    store.set("dropped", counts);
  }

  /** Deletes the entry at `key`, and counts its message unless it is corrupt or another tab has deleted it. */
  function dropEntry(key: string, reason: DropReason) {
    const message = store.get<QueueEntry>(key)?.message;
    if (message) countDrop(reason, message);
    // Calling store.set without a value removes the key.
    store.set(key);
  }

  /** Drops the oldest messages until the others total at most `maxBytes`. */
  function trimQueue(maxBytes: number) {
    bytesSinceTrim = 0;
    const newestFirst = listKeys().reverse();
    for (const key of newestFirst.slice(takeKeysUpToSize(newestFirst, maxBytes).length)) {
      dropEntry(key, "overflow");
      logWarning("the queue is full, so its oldest event was dropped");
    }
  }

  function push(message: QueuedMessage) {
    const size = new TextEncoder().encode(JSON.stringify(message)).length;
    if (size > maxBatchBytes) {
      countDrop("oversized");
      return logWarning(`an event of ${size} bytes was dropped: the limit is ${maxBatchBytes}`);
    }
    const context = { ...message.context, droppedEvents: store.get("dropped") };
    store.set("dropped");
    store.set(`q.${Date.now()}.${sequence}.${generateId()}.${size}`, { message: { ...message, context } });
    sequence++;
    // Listing the keys for every message would make a burst take quadratic time.
    bytesSinceTrim += size;
    if (bytesSinceTrim > maxBatchBytes) trimQueue(maxQueueBytes);
    flushTimer ??= setTimeout(flush, flushDelayMs);
  }

  /**
   * Sets `firstTried` in the entry at `key`, unless it is set, and returns a list of the entry's one message. If the
   * entry is corrupt or expired, it drops the entry and returns an empty list.
   */
  function prepareAttempt(key: string): unknown[] {
    const { message, firstTried = Date.now() } = store.get<QueueEntry>(key) ?? {};
    if (message && Date.now() - firstTried < deduplicationWindowMs) {
      store.set(key, { message, firstTried });
      return [message];
    }
    dropEntry(key, "unconfirmed");
    return [];
  }

  /**
   * Sends the messages at `keys`, and returns whether they left the queue. If not, it schedules a retry, and trims the
   * queue to `maxRetainedBytes`.
   */
  async function sendBatch(keys: string[], keepalive: boolean): Promise<boolean> {
    const messages = keys.flatMap(prepareAttempt);
    if (!messages.length) return true;
    const response = await postBatch(messages, keepalive).catch(() => undefined);
    if (response?.ok || permanentErrorStatuses.includes(response?.status ?? 0)) {
      if (!response?.ok) logWarning(`ingest refused ${messages.length} events with status ${response?.status}`);
      for (const key of keys) {
        if (response?.ok) store.set(key);
        else dropEntry(key, "rejected");
      }
      consecutiveFailures = 0;
      return true;
    }
    // A keepalive request can appear to fail merely because its page is closing.
    if (!keepalive) trimQueue(maxRetainedBytes);
    consecutiveFailures++;
    const backoffMs = Math.min(maxBackoffMs, flushDelayMs * 2 ** consecutiveFailures) * (0.5 + Math.random() / 2);
    const retryAfterMs = 1000 * Number(response?.headers.get("Retry-After")) || 0;
    clearTimeout(flushTimer);
    flushTimer = setTimeout(flush, Math.max(backoffMs, retryAfterMs));
    return false;
  }

  /** Sends batches until the queue is empty or an attempt fails, and then clears `activeFlush`. */
  async function drainQueue() {
    let succeeded: boolean;
    do {
      succeeded = await sendBatch(takeKeysUpToSize(listKeys(), maxBatchBytes), false);
    } while (succeeded && listKeys().length);
    activeFlush = undefined;
  }

  /** Cancels the scheduled flush, and returns the promise of `drainQueue`, which it starts unless it is running. */
  function flush() {
    beforeFlush();
    clearTimeout(flushTimer);
    flushTimer = undefined;
    activeFlush ??= drainQueue();
    return activeFlush;
  }

  async function flushOnExit() {
    // The messages that are already in flight count towards the limit.
    const keys = takeKeysUpToSize([...keepaliveKeys, ...listKeys()], maxKeepaliveBytes).slice(keepaliveKeys.size);
    for (const key of keys) keepaliveKeys.add(key);
    await sendBatch(keys, true);
    for (const key of keys) keepaliveKeys.delete(key);
  }

  return { push, flush, flushOnExit };
}

/** Returns the longest prefix of `keys` whose messages total at most `maxBytes`. */
function takeKeysUpToSize(keys: string[], maxBytes: number): string[] {
  let totalBytes = 0;
  return keys.filter((key) => {
    totalBytes += Number(key.split(".").pop()) || 0;
    return totalBytes <= maxBytes;
  });
}
