import type { Properties } from "../api";
import type { Config } from "../config";
import type { Message, Page, RecordedEvent } from "../plugin";
import { type ConsentPolicy, consentKeys } from "./consent-policy";
import { getPageProperties, getSendSetting, isSamePage, resolvePage } from "./pages";
import type { Queue } from "./queue";
import { ruleKeyPrefix } from "./rule-storage";
import type { SignalBus } from "./signal-bus";
import { generateId, getLatestSessionId, getVisitorId } from "./visitor";

/**
 * Tracks the current page, and turns messages into queued events. Its methods need a loaded config. A message is an
 * event without its ids and context. A signal is a notification to the SDK's listeners in this document.
 */
export class Recorder {
  /** The properties that the page has passed to `Client.set`. */
  properties: Properties = {};
  /** Whether the page signal has been emitted for the current page. It is reset when recording stops. */
  started = false;

  constructor(
    private policy: ConsentPolicy,
    private bus: SignalBus,
    private queue: Queue,
    private url: string,
    private referrer: string,
  ) {}

  getPage(): Page {
    return resolvePage(this.url, this.referrer, this.policy.getConfig());
  }

  /**
   * Starts or stops recording, after a change of config, consent or visitor. With consent it caches the config, and
   * without consent it deletes all stored values but the `consentKeys`. A start records a view of the current page, and
   * a stop emits the forget signal.
   */
  sync(time: number): void {
    const { store, getConfig, hasConsent, isRecording } = this.policy;
    if (this.started && !isRecording()) {
      this.started = false;
      this.bus.emit("forget", undefined, this.getPage(), time);
    }
    if (hasConsent()) {
      store.set("config", getConfig());
    } else {
      for (const key of store.keys()) {
        if (!consentKeys.includes(key)) store.set(key);
      }
    }
    if (!this.started) this.recordPageView(time);
  }

  /** Emits the reset signal, and deletes the visitor's ids and the state of device rules. */
  resetVisitor(time: number): void {
    const { store } = this.policy;
    if (this.started) this.bus.emit("reset", undefined, this.getPage(), time);
    const ruleKeys = store.keys().filter((key) => key.startsWith(ruleKeyPrefix));
    // Calling store.set without a value removes the key.
    for (const key of ["visitor", "user", "session", "calls", ...ruleKeys]) store.set(key);
  }

  /** Sets the current URL, and records a page view if `url` is another page or the page `isRestored`. */
  navigate(url: string, time: number, isRestored?: boolean): void {
    const previousPage = isSamePage(this.url, url, this.policy.getConfig()) ? undefined : this.getPage();
    if (previousPage) this.referrer = this.url;
    this.url = url;
    if (this.started && (previousPage || isRestored)) this.recordPageView(time, previousPage);
  }

  /**
   * Queues `message` and emits the event signal, if recording is allowed. If `action` (such as "Click") is given, the
   * config's setting for that action decides whether the event is queued, only emitted, or dropped.
   */
  record(message: Message, page: Page, time: number, action?: string): void {
    const shouldSend = action ? getSendSetting(this.policy.getConfig() as Config, action, page) : true;
    if (shouldSend === undefined || !this.policy.isRecording()) return;
    const event = this.createEvent(message, page, time);
    if (shouldSend) this.queue.push(event);
    this.bus.emit("event", event, page, time);
  }

  /** Returns `message` with its ids, its context and the properties from `Client.set`. */
  createEvent(message: Message, page: Page, time: number): RecordedEvent {
    const { store } = this.policy;
    return {
      ...message,
      properties: message.properties && { ...this.properties, ...message.properties },
      messageId: generateId(),
      timestamp: new Date(time),
      anonymousId: getVisitorId(store),
      userId: store.get("user"),
      context: { sessionId: getLatestSessionId(store, time), page: { name: page.name, ...getPageProperties(page) } },
    };
  }

  /**
   * Sets `started`, emits the page signal and collects a page view, if recording is allowed. `from` is the previous
   * page of a client-side navigation.
   */
  private recordPageView(time: number, from?: Page): void {
    if (!this.policy.isRecording()) return;
    const page = this.getPage();
    this.started = true;
    this.bus.emit("page", { from }, page, time);
    this.record({ type: "page", properties: getPageProperties(page) }, page, time, "PageView");
  }
}
