// The interface between the core script and its plugins, which are separate bundles that load on demand.
//
// A cached or long-running core script may load a plugin of a newer version, so the property names in this file are
// a wire format: do not rename them.
import type { Match, Properties } from "./api";
import type { Config } from "./config";

/** The page on which an event occurs. */
export interface Page {
  /** The name from the config's `pages`, or else the path. */
  name: string;
  path: string;
  /** The page's URL and its referrer's, without the query values that must not be sent. */
  url: string;
  referrer: string;
  /** Whether a visit produces a "Page Report" event even if no index (a counter of actions) has counted anything. */
  countVisit: boolean;
}

/** The properties of an "Element Clicked" event. */
export type Click = {
  domain: string;
  path: string;
  query: string;
  /** The tag names from the root to the element, without positions. */
  xpath: string;
  /** The element's visible text. */
  value: string;
  /** The element's 1-based position in a list. */
  index?: number;
  /** The URL of the enclosing link. */
  link?: string;
};

/** An event in Twilio Segment's tracking protocol, before its ids and context are added. */
export interface Message {
  type: string;
  event?: string;
  name?: string;
  properties?: Properties;
  traits?: Properties;
  /** In an alias message, another anonymous id of the same person. */
  previousId?: string;
}

/** A complete event, as it is sent to ingest. */
export interface RecordedEvent extends Message {
  messageId: string;
  timestamp: Date;
  anonymousId: string;
  userId?: string;
  context: { sessionId: string; page: Omit<Page, "countVisit"> };
}

/**
 * A device rule's request to call the page's handlers that are registered under the name `handler`. A device rule is a
 * CEPRule that runs in the browser.
 */
export interface HandlerCall {
  /** Tabs that find the same match give it the same id. */
  id: string;
  handler: string;
  match: Match;
}

/**
 * The signals (notifications within one document), with the type of each one's detail. A plugin adds its own by
 * augmenting this interface.
 */
export interface Signals {
  /** A page is shown: the first, one reached by client-side routing, or one restored from the back/forward cache. */
  page: { from?: Page };
  /** The document became hidden. */
  hide: undefined;
  /** The document became visible. */
  show: undefined;
  /** The document is unloading, or entering the back/forward cache. Events that listeners queue are still sent. */
  end: undefined;
  /** The visitor id is about to be replaced. Events that listeners queue still belong to the old visitor. */
  reset: undefined;
  /** Recording has stopped, as when consent is withdrawn. Listeners must discard the data that they hold. */
  forget: undefined;
  click: Click;
  /** The page called `track`. */
  track: { event: string; properties: Properties };
  /** An event was recorded, even one that is collected with `send: false`. */
  event: RecordedEvent;
}

/**
 * Stores JSON values under a key prefix of one write key. It never throws, and holds a value in memory when it is not
 * allowed or not able to persist it.
 */
export interface Store {
  get<T>(key: string): T | undefined;
  /** Sets `key` to `value`, or removes `key` if `value` is undefined. */
  set(key: string, value?: unknown): void;
  keys(): string[];
}

/** The functions that the core offers to plugins. */
export interface PluginContext {
  /** The write key. */
  key: string;
  /** The base URL of the ingest service. */
  ingest: string;
  store: Store;
  /** Returns the latest config, or undefined until the first one is loaded. */
  config(): Config | undefined;
  /** Returns whether events are recorded: the config is loaded, consent allows it, and the visitor is sampled. */
  recording(): boolean;
  /** Returns the current page. */
  page(): Page;
  /** Returns the properties that the page has passed to `Client.set`. */
  properties(): Properties;
  /** Subscribes `listener` to a signal. It also receives the signal's page and time, and its exceptions are caught. */
  on<K extends keyof Signals>(kind: K, listener: (detail: Signals[K], page: Page, time: number) => void): void;
  /** Publishes a signal. It is buffered until the first config loads, and dropped unless `recording` is true. */
  emit<K extends keyof Signals>(kind: K, detail: Signals[K]): void;
  /** Queues a track event, with the properties from `Client.set`. It does not extend the session. */
  send(event: string, properties: Properties, page?: Page, time?: number): void;
  /** Acts like `send`, but only if the config collects `action` on `page`. */
  collect(action: string, event: string, properties: Properties, page?: Page, time?: number): void;
  /** Returns the event that `send` would queue. It can be stored, and passed to `enqueue` by any later document. */
  draft(event: string, properties: Properties, page: Page): RecordedEvent;
  /** Queues a complete event. */
  enqueue(message: unknown): void;
  /** Calls the handlers named `call.handler`, in one tab, as soon as a visible page has registered any. */
  call(call: HandlerCall): void;
  /** Loads the plugin in src/NAME/main.ts, once. */
  load(name: PluginName): void;
}

/** The plugins that the core loads when the config needs them. */
export type PluginName = "indexes" | "rules";

/**
 * The default export of a plugin. Once it has returned, its listeners receive every signal that was emitted while it
 * was loading, in order and starting with a `page` signal, so early calls are not missed.
 */
export type Plugin = (context: PluginContext) => void;
