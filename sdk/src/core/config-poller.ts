import type { Config } from "../config";
import { logWarning } from "./errors";

const pollIntervalMs = 5 * 60_000;

/**
 * Calls `requestConfig` now and then every `pollIntervalMs`, or with exponential backoff after a failure, and passes
 * each config to `applyConfig`.
 *
 * @returns A function that returns the promise of the first fetch, or of the last one that it started. If `refetch` is
 * true, it starts a fetch first. The promise never rejects.
 */
export function pollConfig(
  requestConfig: () => Promise<Response>,
  applyConfig: (config: Config) => void,
): (refetch?: boolean) => Promise<void> {
  let consecutiveFailures = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let currentFetch = fetchConfig();

  /**
   * Fetches and applies the config once, and schedules the next fetch. It logs only the first of consecutive errors.
   */
  async function fetchConfig() {
    let delayMs = pollIntervalMs;
    try {
      const response = await requestConfig();
      if (!response.ok) {
        throw new Error(`the config was refused with status ${response.status}: ${await response.text()}`);
      }
      const config = await response.json();
      if (config?.constructor !== Object) throw new Error("the config is not an object");
      applyConfig(config);
      consecutiveFailures = 0;
    } catch (error) {
      if (!consecutiveFailures) logWarning(error);
      consecutiveFailures++;
      delayMs = Math.min(pollIntervalMs, 1000 * 2 ** consecutiveFailures);
    }
    clearTimeout(timer);
    timer = setTimeout(fetchConfig, delayMs);
  }

  return (refetch) => {
    if (refetch) currentFetch = fetchConfig();
    return currentFetch;
  };
}
