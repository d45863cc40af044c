import type { Platform } from "../core/platform";
import { createSiteCookie } from "./site-cookie";

const requestTimeoutMs = 30_000;

/**
 * Returns the `Platform` of a browser. It bypasses the hooks of indexes/hooks.ts, by keeping the original `fetch` and
 * by accessing localStorage through properties. So indexes (the counters of a page's actions) do not count the SDK's
 * own requests and writes.
 */
export function createBrowserPlatform(writeKey: string, loadPlugin: Platform["loadPlugin"]): Platform {
  const originalFetch = fetch;
  return {
    storage: {
      read: (key) => localStorage[key],
      write(key, value) {
        localStorage[key] = value;
      },
      remove: (key) => delete localStorage[key],
      keys: () => Object.keys(localStorage),
    },
    cookie: createSiteCookie(writeKey),
    // Without custom headers, a request needs no CORS preflight. The browser revalidates the config by its ETag.
    request: async (url, body, keepalive) =>
      originalFetch(url, {
        method: body ? "POST" : "GET",
        body,
        keepalive,
        cache: "no-cache",
        credentials: "omit",
        referrerPolicy: "origin",
        signal: keepalive ? undefined : AbortSignal.timeout(requestTimeoutMs),
      }),
    loadPlugin,
    context: { locale: navigator.language, screen: { width: screen.width, height: screen.height } },
    url: location.href,
    referrer: document.referrer,
  };
}
