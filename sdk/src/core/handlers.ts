// Dispatches the matches of device rules to the handlers that the page registers with `Client.on`.
//
// A call is stored under the key "calls" until a visible page has its handler. So a call that is made while a page
// unloads reaches the next page, and a handler never runs inside the `track` call that caused it.
import type { Client, Handler } from "../api";
import type { HandlerCall, PluginContext } from "../plugin";
import { catchErrors, logWarning } from "./errors";

const maxPendingCalls = 20;
/** How long after its match a call may still be dispatched. */
const handlerCallTtlMs = 30 * 60_000;
/** How long a tab waits after it writes the lock. It is far longer than a write takes to reach other tabs. */
const storageSyncDelayMs = 100;

/** Holds the page's handlers, and dispatches the pending calls to them. */
export interface HandlerDispatcher {
  on: Client["on"];
  call: PluginContext["call"];
  /** Tries to dispatch after a delay, which gives priority to a tab that has just stored a call or taken the lock. */
  dispatchLater(): void;
}

/** Creates a dispatcher that has no handlers, and subscribes it to the signals that change the page's visibility. */
export function createHandlerDispatcher({ store, config, recording, on }: PluginContext): HandlerDispatcher {
  const registrations = new Set<{ name: string; handler: Handler }>();
  let isVisible = true;
  let isAcquiringLock = false;

  const findRegistrations = (name: string) => [...registrations].filter((registration) => registration.name === name);
  /** Returns the stored calls that have not expired. */
  const loadPendingCalls = () =>
    store.get<HandlerCall[]>("calls")?.filter(({ match }) => Date.now() < match.at + handlerCallTtlMs) ?? [];
  /** Returns whether this tab is visible and recording, has the call's handler, and still has the call's rule. */
  const canDispatch = ({ handler, match }: HandlerCall) =>
    isVisible &&
    findRegistrations(handler).length &&
    config()?.rules?.some(({ name }) => name === match.rule) &&
    recording();

  /**
   * Dispatches the pending calls if this tab acquires the lock, and otherwise retries later. Storage has no atomic
   * operation, so a tab writes a random value to the key "turn", and holds the lock if no other tab has overwritten it
   * after `storageSyncDelayMs`.
   */
  const tryDispatch = catchErrors(() => {
    if (isAcquiringLock || !loadPendingCalls().some(canDispatch)) return;
    isAcquiringLock = true;
    const lockId = Math.random();
    store.set("turn", lockId);
    setTimeout(() => {
      isAcquiringLock = false;
      if (store.get("turn") === lockId) dispatchCalls();
      else dispatchLater();
    }, storageSyncDelayMs);
  });
  const dispatchLater = () => void setTimeout(tryDispatch, 5 * storageSyncDelayMs);

  /** Removes from storage the calls that this tab can dispatch, and invokes their handlers. */
  const dispatchCalls = catchErrors(() => {
    const pendingCalls = loadPendingCalls();
    const readyCalls = pendingCalls.filter(canDispatch);
    const remainingCalls = pendingCalls.filter((call) => !readyCalls.includes(call));
    store.set("calls", remainingCalls.length ? remainingCalls : undefined);
    for (const call of readyCalls) {
      for (const { handler } of findRegistrations(call.handler)) {
        // The async wrapper turns both an exception and a rejection into a warning.
        (async () => handler(call.match))().catch(logWarning);
      }
    }
  });

  on("page", tryDispatch);
  for (const kind of ["hide", "end", "show", "forget"] as const) {
    on(kind, () => {
      // No signal is emitted while recording is stopped, so after "forget" the page is assumed to be visible.
      isVisible = kind === "show" || kind === "forget";
      tryDispatch();
    });
  }

  return {
    on(name, handler) {
      const registration = { name, handler };
      registrations.add(registration);
      tryDispatch();
      return () => void registrations.delete(registration);
    },
    call(call) {
      store.set("calls", [...loadPendingCalls().filter(({ id }) => id !== call.id), call].slice(-maxPendingCalls));
      tryDispatch();
    },
    dispatchLater,
  };
}
