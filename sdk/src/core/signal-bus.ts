import type { Page, PluginContext, Signals } from "../plugin";
import { catchErrors, logWarning } from "./errors";

/** The maximum number of calls that are buffered for the first config, and of signals for a plugin that is loading. */
export const maxBufferedCalls = 1000;

/** One notification within a document. `Signals` in plugin.ts describes each kind. */
type Signal = [kind: keyof Signals, detail: unknown, page: Page, time: number];
type Listener = (...signal: Signal) => void;
type Subscribe = PluginContext["on"];

/** Delivers signals, such as a click, to listeners, synchronously and in the order of subscription. */
export interface SignalBus {
  on: Subscribe;
  emit: Listener;
  /** Buffers signals until `loading` resolves, lets the plugin subscribe, and then replays them to its listeners. */
  attachPlugin(loading: Promise<(on: Subscribe) => void>): void;
}

/** Creates a bus that has no listeners. */
export function createSignalBus(): SignalBus {
  const listeners = new Set<Listener>();
  /** The signals that start each replay: a page signal for the current page, if there is one. */
  let initialSignals: Signal[] = [];

  function emit(...signal: Signal) {
    const [kind, , page, time] = signal;
    if (kind === "page") initialSignals = [["page", {}, page, time]];
    if (kind === "forget") initialSignals = [];
    for (const listener of listeners) listener(...signal);
  }

  async function attachPlugin(loading: Promise<(on: Subscribe) => void>) {
    const missedSignals = [...initialSignals];
    const pluginListeners = new Set<Listener>();
    const bufferSignal: Listener = (...signal) => {
      if (signal[0] === "forget") missedSignals.length = 0;
      else if (missedSignals.length < maxBufferedCalls) missedSignals.push(signal);
    };
    const forwardSignal: Listener = (...signal) => {
      for (const listener of pluginListeners) listener(...signal);
    };
    listeners.add(bufferSignal);
    try {
      const startPlugin = await loading;
      startPlugin(createSubscribe(pluginListeners));
      for (const signal of missedSignals) forwardSignal(...signal);
      listeners.add(forwardSignal);
    } catch (error) {
      logWarning(error);
    }
    listeners.delete(bufferSignal);
  }

  return { on: createSubscribe(listeners), emit, attachPlugin };
}

/** Returns a function that adds to `listeners` a listener for one kind of signal, with its exceptions caught. */
function createSubscribe(listeners: Set<Listener>): Subscribe {
  return (subscribedKind, listener) => {
    listeners.add(
      catchErrors((kind, detail, page, time) => {
        if (kind === subscribedKind) listener(detail as never, page, time);
      }),
    );
  };
}
