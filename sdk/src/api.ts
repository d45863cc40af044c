// The public API of the SDK: the types of `window.footfall` and of the npm package.

/** JSON-serializable values, by name. */
export type Properties = Record<string, unknown>;

/** The options of `start`. */
export interface Options {
  /** The TrackingConfig's public write key. */
  key: string;
  /** The base URL of the ingest service, such as https://events.shop.example. */
  ingest: string;
  /** Whether the page runs in an app's web view, where 30 seconds in the background end a session. */
  embedded?: boolean;
}

/** Describes one call of a native app's bridge function, as either a navigation (`to`) or a request (`path`). */
export interface Bridged {
  /** The URL that the call navigates to. */
  to?: string;
  /** The path that the call requests. */
  path?: string;
  /** The request's method. The default is "CALL". */
  method?: string;
  /** The request's body. */
  data?: unknown;
}

/** A match of a device rule (a CEPRule that runs in the browser), as passed to a `Handler`. */
export interface Match {
  /** The rule's name. */
  rule: string;
  /** The rule's payload, in which a missing value is null. */
  payload: Properties;
  /** The time of the match, in Unix milliseconds. */
  at: number;
}

/** The callback that a device rule's `handler` output invokes. */
export type Handler = (match: Match) => unknown;

/** The methods that a page may call. No method throws. */
export interface Client {
  /** Records an action of the visitor as a track event named `event`. */
  track(event: string, properties?: Properties): void;
  /** Records a view of the current page, for sites that do not capture page views automatically. */
  page(name?: string, properties?: Properties): void;
  /** Links the visitor's anonymous id to `userId`. */
  identify(userId: string | number, traits?: Properties): void;
  /** Removes the user id, and starts a new visitor and session. */
  reset(): void;
  /** Adds `properties` to this document's later events and page reports. */
  set(properties: Properties): void;
  /** Grants or withdraws consent. A withdrawal deletes all stored data. */
  consent(granted: boolean): void;
  /** Registers `handler` for the device rules that call `name`, and returns a function that unregisters it. */
  on(name: string, handler: Handler): () => void;
  /**
   * Returns a proxy of the native app's function `bridge`, whose calls indexes (the TrackingConfig's counters of
   * actions) can count. `describe` interprets the arguments of each call.
   */
  wrap<F extends (...args: never[]) => unknown>(
    bridge: F,
    describe: (...args: Parameters<F>) => Bridged | undefined,
  ): F;
  /** Runs `action` and returns its result. No index counts the requests, navigations or writes that it starts. */
  ignore<T>(action: () => T): T;
  /** Sends the queued events. The promise resolves once they are sent, or an attempt has failed. */
  flush(): Promise<void>;
}
