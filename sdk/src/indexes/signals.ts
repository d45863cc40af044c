// The signals that the hooks in the core script emit for the indexes plugin. A signal is a notification within one
// document, and an index is a counter of actions that the config defines. The two bundles may be of different versions,
// so, as in plugin.ts, the property names are a wire format: do not rename them.

/** The result of an intercepted request. */
export interface HttpResponse {
  /** The HTTP status, or 0 if the request failed without a response. */
  status: number;
  body?: unknown;
}

/** An intercepted request that has just started. */
export interface HttpRequest {
  method: string;
  url: URL;
  /** The request body, not yet read. */
  sent: unknown;
  /** The response. The promise never rejects. */
  answer: Promise<HttpResponse>;
  /**
   * Returns whether to keep the body of a response with `status`. The hooks set an approximation, which the plugin
   * replaces with a function that evaluates the indexes.
   */
  wants(status: number): boolean;
}

/** A change to localStorage or sessionStorage. */
export interface StorageChange {
  area: "local" | "session";
  operation: "set" | "remove" | "clear";
  key?: unknown;
  value?: unknown;
}

/** A navigation to `url`: by a client-side route, a document load, a new window, or a native app's bridge. */
export interface Navigation {
  kind: "route" | "load" | "window" | "bridge";
  url: URL;
}

declare module "../plugin" {
  interface Signals {
    request: HttpRequest;
    storage: StorageChange;
    navigate: Navigation;
    /** True at the start of a `Client.ignore` call, and false at its end. */
    ignoring: boolean;
  }
}
