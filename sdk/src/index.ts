// The entry point of the npm package.
import type { Client, Options } from "./api.js";
import { noopClient, startInBrowser } from "./browser/start";

export type { Bridged, Client, Handler, Match, Options, Properties } from "./api.js";

const clientsByKey = new Map<string, Client>();

/** Starts the SDK, once for each write key. Without a DOM, as on a server, it returns a client that does nothing. */
export function start(options: Options): Client {
  if (typeof document === "undefined") return noopClient;
  const client =
    clientsByKey.get(options?.key) ??
    startInBrowser(options, (name) => {
      // These plugins ship with the package, so their version matches the core's. Any other comes from ingest.
      if (name === "indexes") return import("./indexes/main");
      if (name === "rules") return import("./rules/main");
      const url = `${options.ingest.replace(/\/+$/, "")}/v1/footfall-${name}.js`;
      return import(/* webpackIgnore: true */ /* @vite-ignore */ url);
    });
  clientsByKey.set(options?.key, client);
  return client;
}
