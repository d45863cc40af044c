// The SDK never throws into the page. It reports errors on the browser's console.

/** Logs `error` for the site's developers. */
export function logWarning(error: unknown): void {
  console.warn("Footfall:", error);
}

/** Returns a wrapper of `callback` that logs exceptions instead of throwing them. */
export function catchErrors<A extends unknown[]>(callback: (...args: A) => void): (...args: A) => void {
  return (...args) => {
    try {
      callback(...args);
    } catch (error) {
      logWarning(error);
    }
  };
}

/** Returns the result of `action`, or undefined if it throws. Blocked, full or corrupt storage is too common to log. */
export function ignoreErrors<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
