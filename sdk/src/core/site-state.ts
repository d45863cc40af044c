// Gives the subdomains of a site one visitor, login, session and consent. Each origin keeps these in its own store, and
// exchanges them with the others through a cookie, before and after each action.
//
// The key "resetAt" has the time of the last reset or withdrawal of consent, in Unix milliseconds. Of two states, the
// one with the later time replaces the other. Two states with the same time belong to one person, and are merged.
import { type ConsentPolicy, consentKeys } from "./consent-policy";
import { ignoreErrors } from "./errors";
import type { SiteCookie } from "./platform";

/** The keys in the cookie's JSON. `consentKeys` come first, since they decide whether the others may be persisted. */
const sharedKeys = [...consentKeys, "visitor", "user", "session"];

/** How the core reacts to what another subdomain has written to the cookie. */
export interface SiteListener {
  /** Precedes the replacement of the visitor, after a reset or a withdrawal of consent. */
  onReset(time: number): void;
  /** Follows each import of the cookie. `previousId` is the visitor id that the same person had on this origin. */
  onImport(time: number, previousId?: string): void;
}

/** Keeps the store of one origin consistent with the site's cookie. */
export interface SiteState {
  /** Imports the cookie if it has changed, runs `action`, and exports the result. It needs a loaded config. */
  run(action: (time: number) => void, time: number): void;
  /** Records that the visitor is discarded at `time`, so that other subdomains discard it too. */
  markReset(time: number): void;
}

/** Creates the state. Without a `cookie`, or with the config's `visitorScope` Origin, it shares nothing. */
export function createSiteState(
  { store, getConfig, hasConsent }: ConsentPolicy,
  cookie: SiteCookie | undefined,
  listener: SiteListener,
): SiteState {
  /** The cookie's value when this document last read it. */
  let lastRead: string | undefined;
  /** The value that this document last tried to write. Each document writes once at least, which renews the cookie. */
  let lastWritten: string | undefined;
  let isRunning = false;

  const isShared = () => cookie && getConfig()?.visitorScope !== "Origin";
  const readCookie = () => ignoreErrors(() => cookie?.read());
  const getResetTime = () => store.get<number>("resetAt") ?? 0;

  function markReset(time: number) {
    // The time must increase even if the clock was set back.
    if (isShared()) store.set("resetAt", Math.max(time, getResetTime() + 1));
  }

  /** Merges the cookie into the store and notifies `listener`, unless it is unchanged or has an earlier "resetAt". */
  function importCookie(time: number) {
    // An opt-out that was stored without the cookie applies to the whole site.
    if (store.get("consent") === false && !getResetTime()) markReset(time);
    const json = readCookie();
    if (json === lastRead) return;
    lastRead = json;
    lastWritten = undefined;
    const shared = ignoreErrors(() => JSON.parse(json as string));
    const resetTime = shared?.resetAt ?? 0;
    if (!shared || resetTime < getResetTime()) return;

    const isReset = resetTime > getResetTime();
    if (isReset) listener.onReset(time);
    const previousId = store.get<string>("visitor");
    for (const key of sharedKeys) {
      if (isReset || shared[key] !== undefined) store.set(key, shared[key]);
    }
    listener.onImport(time, previousId === store.get("visitor") ? undefined : previousId);
  }

  /** Writes the shared values to the cookie, or deletes the cookie if there are none. */
  function exportCookie() {
    const keys = hasConsent() ? sharedKeys : consentKeys;
    const json = isShared() ? JSON.stringify(Object.fromEntries(keys.map((key) => [key, store.get(key)]))) : "{}";
    if (json === lastWritten) return;
    const value = json === "{}" ? undefined : json;
    if (value || readCookie()) ignoreErrors(() => cookie?.write(value));
    lastWritten = json;
    lastRead = readCookie();
  }

  return {
    run(action, time) {
      // A nested action must not export a state that is half changed.
      if (isRunning) return action(time);
      isRunning = true;
      try {
        if (isShared()) importCookie(time);
        action(time);
        exportCookie();
      } finally {
        isRunning = false;
      }
    },
    markReset,
  };
}
