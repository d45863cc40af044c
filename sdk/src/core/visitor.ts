// The visitor's anonymous id and session. Both are read from the store on every use, since other tabs may change them.
import type { PluginContext, Store } from "../plugin";

/** How long a session lasts without activity. */
const idleTimeoutMs = 30 * 60_000;
/** How long a session lasts while the app that embeds the page is in the background. */
const backgroundTimeoutMs = 30_000;

/** The JSON that is stored under the key "session". */
interface Session {
  id: string;
  /** The expiry time, in Unix milliseconds. */
  ends: number;
}

/** Returns 96 random bits, in hexadecimal. */
export function generateId(): string {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Returns the visitor's anonymous id, and creates it if there is none. */
export function getVisitorId(store: Store): string {
  const storedId = store.get<string>("visitor");
  if (storedId) return storedId;
  const id = generateId();
  store.set("visitor", id);
  return id;
}

/** Returns whether `visitorId` is sampled at `samplingRate`, from 0 to 1. A higher rate includes every lower one. */
export function isInSample(visitorId: string, samplingRate: number): boolean {
  return Number.parseInt(visitorId.slice(0, 8), 16) / 2 ** 32 < samplingRate;
}

/** Returns the id of the stored session, even an expired one, without extending it. If there is none, it starts one. */
export function getLatestSessionId(store: Store, time: number): string {
  return store.get<Session>("session")?.id ?? extendOrStartSession(store, time, idleTimeoutMs);
}

/**
 * Extends the session on each page view, click and return to the tab, and returns a function that extends it on demand.
 * While an `embedded` page (an app's web view) is hidden, the timeout is `backgroundTimeoutMs`.
 */
export function trackSession({ store, on }: PluginContext, embedded?: boolean): (time: number) => void {
  let timeoutMs = idleTimeoutMs;
  const extendSession = (time: number) => extendOrStartSession(store, time, timeoutMs);
  on("hide", (_, __, time) => {
    if (!embedded) return;
    timeoutMs = backgroundTimeoutMs;
    if (getActiveSessionId(store, time)) extendSession(time);
  });
  on("show", () => {
    timeoutMs = idleTimeoutMs;
  });
  for (const kind of ["page", "show", "click"] as const) on(kind, (_, __, time) => extendSession(time));
  return extendSession;
}

/** Returns the id of the stored session, unless it has expired by `time`. */
function getActiveSessionId(store: Store, time: number): string | undefined {
  const session = store.get<Session>("session");
  return session && time < session.ends ? session.id : undefined;
}

/** Makes the active session, or else a new one, expire `timeoutMs` after `time`, and returns its id. */
function extendOrStartSession(store: Store, time: number, timeoutMs: number): string {
  const id = getActiveSessionId(store, time) ?? generateId();
  store.set("session", { id, ends: time + timeoutMs });
  return id;
}
