// Assembles the parts of the SDK that do not depend on a browser. An event passes from the client's methods or from a
// signal, through the consent policy and the recorder, to the queue, which sends it to the ingest service.
import type { Client, Options } from "../api";
import type { Config } from "../config";
import type { PluginContext, PluginName } from "../plugin";
import { createTrackingMethods, type TrackingMethods } from "./client";
import { pollConfig } from "./config-poller";
import { createConsentPolicy } from "./consent-policy";
import { createHandlerDispatcher } from "./handlers";
import { collectPageExits } from "./page-exit";
import type { Platform } from "./platform";
import { createQueue } from "./queue";
import { Recorder } from "./recorder";
import { deleteStaleRuleState } from "./rule-storage";
import { createSignalBus } from "./signal-bus";
import { createSiteState, type SiteState } from "./site-state";
import { trackSession } from "./visitor";

const library = { name: "footfall", version: "0.1.0" };

/**
 * The SDK, as a platform adapter such as browser/start.ts drives it. A signal is a notification within one document,
 * such as a click or a change of visibility.
 */
export interface Core {
  client: TrackingMethods & Pick<Client, "flush" | "on">;
  context: PluginContext;
  /** Reports the current `url`. `isRestored` says that the page is shown again after its end signal. */
  navigate(url: string, isRestored?: boolean): void;
  /** Reports user input, which extends the session. */
  extendSession(): void;
  /** Reports that another tab has changed `storageKey`. */
  onStorageChange(storageKey: string): void;
  /**
   * Starts with the cached config, if there is one. All signal listeners must have been added by then. The actions that
   * precede `shownAt`, in Unix milliseconds, are recorded at that time.
   */
  start(shownAt?: number): void;
}

/** Creates the SDK for one write key. */
export function createCore({ key, ingest, embedded }: Options, platform: Platform): Core {
  let minTime = 0;
  const policy = createConsentPolicy(platform.storage, key, (action, time) =>
    site.run(action, Math.max(time, minTime)),
  );
  const { store, getConfig, isRecording, whenConfigured, whenRecording } = policy;
  const bus = createSignalBus();
  const queue = createQueue(
    store,
    (batch, keepalive) => {
      const body = { writeKey: key, sentAt: new Date(), context: { ...platform.context, library }, batch };
      return platform.request(`${ingest}/v1/batch`, JSON.stringify(body), keepalive);
    },
    // Any action imports the site's cookie, and so deletes the queue if another subdomain has withdrawn consent.
    () => whenConfigured(() => {}),
  );
  const recorder = new Recorder(policy, bus, queue, platform.url, platform.referrer);
  const site: SiteState = createSiteState(policy, platform.cookie, {
    onReset: (time) => recorder.resetVisitor(time),
    onImport(time, previousId) {
      if (previousId) recorder.record({ type: "alias", previousId }, recorder.getPage(), time);
      syncRecording(time);
    },
  });
  const loadedPlugins = new Set<PluginName>();
  /** Returns the promise of a fetch of the config. With the argument true, it starts a new fetch first. */
  const getConfigFetch = pollConfig(
    () => platform.request(`${ingest}/v1/projects/${encodeURIComponent(key)}/config`),
    (config) => {
      policy.setConfig(config);
      whenConfigured(syncRecording);
    },
  );

  /** Loads plugins, deletes stale state and starts or stops recording, after a change of config, consent or visitor. */
  function syncRecording(time: number) {
    if (isRecording()) {
      for (const name of getRequiredPlugins(getConfig())) context.load(name);
    }
    deleteStaleRuleState(store, getConfig());
    recorder.sync(time);
  }

  /**
   * Acts like `whenRecording`, but first starts the recorder if it is stopped. Recording can become allowed without
   * notice, when another tab stores a visitor id that is in the sample.
   */
  function whenStarted(action: (time: number) => void) {
    whenRecording((time) => {
      if (!recorder.started) syncRecording(time);
      action(time);
    });
  }

  /** Sends the queued events, if consent allows it. Without a config, it first waits for the config's fetch. */
  async function flush() {
    if (!getConfig()) await getConfigFetch();
    if (policy.hasConsent()) await queue.flush();
  }

  const context: PluginContext = {
    key,
    ingest,
    store,
    config: getConfig,
    recording: isRecording,
    page: () => recorder.getPage(),
    properties: () => recorder.properties,
    on: bus.on,
    emit: (kind, detail) =>
      whenStarted((time) => {
        bus.emit(kind, detail, context.page(), time);
        if (kind === "hide" || kind === "end") queue.flushOnExit();
      }),
    send: (event, properties, page, time) => context.collect("", event, properties, page, time),
    collect: (action, event, properties, page, time) =>
      whenConfigured((callTime) =>
        recorder.record({ type: "track", event, properties }, page ?? context.page(), time ?? callTime, action),
      ),
    draft: (event, properties, page) => recorder.createEvent({ type: "track", event, properties }, page, Date.now()),
    enqueue: queue.push,
    call: (call) => dispatcher.call(call),
    load(name) {
      if (loadedPlugins.has(name)) return;
      loadedPlugins.add(name);
      bus.attachPlugin(platform.loadPlugin(name).then((module) => (on) => module.default({ ...context, on })));
    },
  };

  // Listeners run in this order, so the exit from one page is recorded before the next page can start a new session.
  collectPageExits(context);
  const extendSession = trackSession(context, embedded);
  const dispatcher = createHandlerDispatcher(context);
  bus.on("click", (click, page, time) => context.collect("Click", "Element Clicked", click, page, time));
  bus.on("show", () => getConfigFetch(true));
  whenConfigured(syncRecording);

  return {
    client: {
      ...createTrackingMethods(policy, context, recorder, extendSession, syncRecording, site.markReset),
      flush,
      on: dispatcher.on,
    },
    context,
    navigate: (url, isRestored) =>
      whenConfigured((time) => {
        recorder.navigate(url, time, isRestored);
        if (!recorder.started) syncRecording(time);
      }),
    extendSession: () => whenStarted(extendSession),
    onStorageChange(storageKey) {
      if (storageKey.endsWith(":consent")) whenConfigured(syncRecording);
      if (storageKey.endsWith(":calls")) dispatcher.dispatchLater();
    },
    start(shownAt = 0) {
      minTime = shownAt;
      const cachedConfig = store.get<Config>("config");
      if (cachedConfig) policy.setConfig(cachedConfig);
      // Events that an earlier page left in the queue are sent once the config has been revalidated.
      getConfigFetch().then(flush);
    },
  };
}

/**
 * Returns the plugins that `config` needs. "indexes" counts actions in the page and collects requests and storage
 * changes, and "rules" matches patterns of events.
 */
function getRequiredPlugins(config: Config = {}): PluginName[] {
  const collectsHookedActions = config.collect?.some(
    ({ actions }) => actions?.includes("Request") || actions?.includes("Storage"),
  );
  const isRequired = {
    indexes: collectsHookedActions || config.indexes?.length || config.pages?.some((page) => page.countVisit),
    rules: config.rules?.length,
  };
  return (["indexes", "rules"] as const).filter((name) => isRequired[name]);
}
