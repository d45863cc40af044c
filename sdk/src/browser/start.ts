import type { Client, Options } from "../api";
import { createCore } from "../core/core";
import { logWarning } from "../core/errors";
import type { Platform } from "../core/platform";
import { installHooks } from "../indexes/hooks";
import { addDomListeners } from "./dom-listeners";
import { tryLoadPicker } from "./picker-loader";
import { createBrowserPlatform } from "./platform";

const noop = () => {};

/** The client that is used where the SDK cannot run, so that the page's calls are harmless. */
export const noopClient: Client = {
  track: noop,
  page: noop,
  identify: noop,
  reset: noop,
  set: noop,
  consent: noop,
  on: () => noop,
  wrap: (bridge) => bridge,
  ignore: (action) => action(),
  flush: async () => {},
};

/**
 * Starts the SDK in this document. On any error it logs a warning, and returns `noopClient`. In a tab that shows the
 * element picker of `footfall pick`, the SDK records nothing. The picker is the browser overlay in which a user selects
 * an element. In a prerendered document, it buffers the page's calls until the document is shown.
 */
export function startInBrowser(options: Options, loadPlugin: Platform["loadPlugin"]): Client {
  try {
    if (!options.key || !options.ingest) throw new Error("a write key and ingest's address are needed");
    const normalizedOptions = { ...options, ingest: options.ingest.replace(/\/+$/, "") };
    const pickerOpened = tryLoadPicker(normalizedOptions);
    const isBlocked = waitUntilShown()?.then(() => pickerOpened) ?? pickerOpened;
    const platform = blockRequests(isBlocked, createBrowserPlatform(options.key, loadPlugin));
    const core = createCore(normalizedOptions, platform);
    addDomListeners(core);
    const hookMethods = installHooks(core.context);
    if (isBlocked) {
      isBlocked.then((blocked) => {
        if (!blocked) core.start(Date.now());
      });
    } else {
      core.start();
    }
    return { ...core.client, ...hookMethods };
  } catch (error) {
    logWarning(error);
    return noopClient;
  }
}

/** If the browser is prerendering this document, returns a promise that resolves when the document is shown. */
function waitUntilShown(): Promise<unknown> | undefined {
  if (!(document as { prerendering?: boolean }).prerendering) return undefined;
  return new Promise((resolve) => document.addEventListener("prerenderingchange", resolve));
}

/**
 * Returns `platform`, with requests to ingest delayed until `isBlocked` resolves, and rejected if it resolves to true.
 * Without a request the SDK has no config, so it records, stores and sends nothing.
 */
function blockRequests(isBlocked: Promise<boolean | undefined> | undefined, platform: Platform): Platform {
  const request: Platform["request"] = async (...args) => {
    if (await isBlocked) throw new Error("this tab shows the picker, and sends nothing");
    return platform.request(...args);
  };
  return isBlocked ? { ...platform, request } : platform;
}
