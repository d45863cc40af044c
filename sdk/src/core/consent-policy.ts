import type { Config } from "../config";
import type { Store } from "../plugin";
import { catchErrors, logWarning } from "./errors";
import type { KeyValueStorage } from "./platform";
import { maxBufferedCalls } from "./signal-bus";
import { createStore } from "./store";
import { getVisitorId, isInSample } from "./visitor";

/** The keys that are stored even without consent, because they record when and whether it was withdrawn. */
export const consentKeys = ["resetAt", "consent"];

/** A callback that may be deferred. `time` is when it was requested, in Unix milliseconds. */
type Action = (time: number) => void;

/** Decides, from the config, the visitor's consent and the sampling rate, whether data may be stored or recorded. */
export interface ConsentPolicy {
  /** Persists values only while `hasConsent` is true. The `consentKeys` are always persisted. */
  store: Store;
  getConfig(): Config | undefined;
  /** Returns whether the config is loaded, and consent is either granted, or neither required nor withdrawn. */
  hasConsent(): boolean;
  /** Returns whether `hasConsent` is true and the visitor is in the sample. */
  isRecording(): boolean;
  /**
   * Runs `action` now if a config is loaded. Otherwise it buffers `action`, in order, until the first `setConfig`, or
   * drops it if the buffer is full. An exception from `action` is only logged.
   */
  whenConfigured(action: Action): void;
  /** Acts like `whenConfigured`, but drops `action` unless `isRecording` is true when it would run. */
  whenRecording(action: Action): void;
  /** Replaces the config, and runs the buffered actions. */
  setConfig(config: Config): void;
}

/**
 * Creates the policy for `writeKey`, the public key of a TrackingConfig. Its values in `storage` have the key prefix
 * `footfall:WRITE_KEY:`. It runs each action through `run`.
 */
export function createConsentPolicy(
  storage: KeyValueStorage,
  writeKey: string,
  run: (action: Action, time: number) => void,
): ConsentPolicy {
  let config: Config | undefined;
  const bufferedActions: (() => void)[] = [];
  const store = createStore(storage, `footfall:${writeKey}:`, (key) => consentKeys.includes(key) || hasConsent());
  const hasConsent = (): boolean => !!config && (store.get<boolean>("consent") ?? !config.consent);
  const isRecording = () => hasConsent() && isInSample(getVisitorId(store), config?.sampling ?? 1);

  function whenConfigured(action: Action) {
    const runAction = catchErrors(run).bind(undefined, action, Date.now());
    if (config) return runAction();
    if (bufferedActions.length === maxBufferedCalls) return;
    bufferedActions.push(runAction);
    if (bufferedActions.length === maxBufferedCalls) logWarning("without a config, further calls are dropped");
  }

  return {
    store,
    getConfig: () => config,
    hasConsent,
    isRecording,
    whenConfigured,
    whenRecording: (action) =>
      whenConfigured((time) => {
        if (isRecording()) action(time);
      }),
    setConfig(newConfig) {
      config = newConfig;
      for (const runAction of bufferedActions.splice(0)) runAction();
    },
  };
}
