// Intercepts the page's fetch, XMLHttpRequest, storage and bridge calls, and emits the signals of signals.ts. This file
// is part of the core script, so that it sees the calls that the page makes before the indexes plugin has loaded.
import type { Client } from "../api";
import type { Config } from "../config";
import { catchErrors } from "../core/errors";
import type { PluginContext } from "../plugin";
import { cloneBody } from "./clone-body";
import type { HttpRequest, HttpResponse } from "./signals";

/** The maximum number of calls that are intercepted before the first config says whether any are needed. */
const maxCallsBeforeConfig = 100;

/** Runs in place of an intercepted function. `callOriginal` invokes the original with the same arguments. */
type Interceptor = (callOriginal: () => unknown, args: unknown[], self: unknown) => unknown;

/** Reports the start of a request. It returns the callback for its end, or undefined if the request is not needed. */
type OnRequestStart = (method: unknown, url: unknown, body: unknown) => OnRequestEnd | undefined;

/** Reports the end of a request. `getBody` is called only if an index reads the response body. */
type OnRequestEnd = (status: number, getBody?: () => unknown) => void;

/** Returns a proxy of the function `original` whose calls go to `interceptor`. */
export function interceptCalls<F extends object>(original: F, interceptor: Interceptor): F {
  return new Proxy(original, {
    apply: (target, self, args) => interceptor(() => Reflect.apply(target as () => unknown, self, args), args, self),
  });
}

/**
 * Replaces fetch and the methods of XMLHttpRequest and Storage with hooks, so that indexes (the config's counters of
 * actions) can count their calls. It returns the client's methods with which a page adds a hook or opts out of
 * counting.
 */
export function installHooks(context: PluginContext): Pick<Client, "wrap" | "ignore"> {
  let cachedConfig: Config | undefined;
  let configJSON = "";
  let interceptedCount = 0;

  /**
   * Returns whether the config may need the action or variable `name`. It only searches the config's JSON, since the
   * code that evaluates indexes is in the plugin. Before the first config, it returns true until `maxCallsBeforeConfig`
   * calls have been intercepted.
   */
  function isNeeded(name: string): boolean {
    const config = context.config();
    if (!config) return interceptedCount < maxCallsBeforeConfig;
    if (config !== cachedConfig) {
      cachedConfig = config;
      configJSON = JSON.stringify([config.indexes, config.collect]);
    }
    return configJSON.includes(`"${name}"`) && context.recording();
  }

  const onRequestStart: OnRequestStart = (method, href, body) => {
    let onRequestEnd: OnRequestEnd | undefined;
    catchErrors(() => {
      if (!isNeeded("Request")) return;
      interceptedCount++;
      const url = new URL(`${href}`, document.baseURI);
      if (body instanceof Request) body = isNeeded("request.data") ? cloneBody(body) : undefined;
      const response = new Promise<HttpResponse>((resolve) => {
        onRequestEnd = catchErrors((status, getBody) =>
          resolve({ status, body: request.wants(status) ? getBody?.() : undefined }),
        );
      });
      const request: HttpRequest = {
        method: `${method ?? "GET"}`,
        url,
        sent: body,
        answer: response,
        wants: () => isNeeded("response.data"),
      };
      context.emit("request", request);
    })();
    return onRequestEnd;
  };

  hookFetch(onRequestStart);
  hookXHR(onRequestStart);
  for (const operation of ["set", "remove", "clear"] as const) {
    const method = operation === "clear" ? operation : (`${operation}Item` as const);
    const emitChange = catchErrors((self: unknown, [key, value]: unknown[]) => {
      if (!isNeeded("Storage")) return;
      interceptedCount++;
      context.emit("storage", { area: self === sessionStorage ? "session" : "local", operation, key, value });
    });
    Storage.prototype[method] = interceptCalls(Storage.prototype[method] as () => void, (callOriginal, args, self) => {
      const result = callOriginal();
      emitChange(self, args);
      return result;
    });
  }

  return {
    wrap: (bridge, describe) =>
      interceptCalls(bridge, (callOriginal, args) => {
        let onRequestEnd: OnRequestEnd | undefined;
        catchErrors(() => {
          const { to, path, method = "CALL", data } = describe(...(args as never)) ?? {};
          if (to) context.emit("navigate", { kind: "bridge", url: new URL(to, document.baseURI) });
          else if (path) onRequestEnd = onRequestStart(method, new URL(path, location.origin), data);
        })();
        if (!onRequestEnd) return callOriginal();
        return observeResult(callOriginal(), onRequestEnd, (value) => onRequestEnd?.(200, () => value));
      }),
    ignore(action) {
      context.emit("ignoring", true);
      try {
        return action();
      } finally {
        context.emit("ignoring", false);
      }
    },
  };
}

/**
 * Passes `result`, or the value of that promise, to `onValue` before the page receives it. If the promise rejects, it
 * calls `onRequestEnd` with status 0. It returns what the page should receive in place of `result`.
 */
function observeResult(
  result: unknown,
  onRequestEnd: OnRequestEnd | undefined,
  onValue: (value: unknown) => void,
): unknown {
  if (!(result instanceof Promise)) {
    onValue(result);
    return result;
  }
  result.then(onValue, (error) => {
    onRequestEnd?.(0);
    // Chromium hides an unhandled rejection from the page if the top frame of its stack is in a cross-origin script,
    // such as this one. Once the stack has been read, it skips that check.
    return error?.stack;
  });
  // `result` now counts as handled, so the page gets a new promise, whose rejection is reported if the page ignores it.
  return result.then();
}

/** Intercepts window.fetch, except the calls that have the option `footfall: false`. */
function hookFetch(onRequestStart: OnRequestStart) {
  window.fetch = interceptCalls(fetch, (callOriginal, args) => {
    const [input, init] = args as [unknown, (RequestInit & { footfall?: boolean })?];
    const request = input instanceof Request ? input : undefined;
    const onRequestEnd =
      init?.footfall === false
        ? undefined
        : onRequestStart(init?.method ?? request?.method, request?.url ?? input, init?.body ?? request);
    return observeResult(callOriginal(), onRequestEnd, (response) =>
      onRequestEnd?.((response as Response)?.status, () => cloneBody(response as Response)),
    );
  });
}

/** Intercepts the open and send methods of XMLHttpRequest. */
function hookXHR(onRequestStart: OnRequestStart) {
  const { prototype } = XMLHttpRequest;
  const openArguments = new WeakMap<object, unknown[]>();
  const endCallbacks = new WeakMap<object, OnRequestEnd | undefined>();

  function onReadyStateChange(this: XMLHttpRequest) {
    if (this.readyState === this.DONE) endCallbacks.get(this)?.(this.status, () => this.response);
  }

  prototype.open = interceptCalls(prototype.open, (callOriginal, args, self) => {
    const result = callOriginal();
    openArguments.set(self as object, args);
    return result;
  });
  prototype.send = interceptCalls(prototype.send, (callOriginal, [body], self) => {
    const request = self as XMLHttpRequest;
    const args = openArguments.get(request);
    if (args) {
      const [method, url] = args;
      openArguments.delete(request);
      endCallbacks.set(request, onRequestStart(method, url, body));
      // A capturing listener runs before the page's own listeners, which may reopen the same object.
      request.addEventListener("readystatechange", onReadyStateChange, true);
    }
    return callOriginal();
  });
}
