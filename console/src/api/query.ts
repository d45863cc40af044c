import { useEffect, useState } from "preact/hooks";
import { type ApiError, readJSON, sendRequest, sleep, toApiError } from "./client";

/** The state of a `useQuery` hook. */
export interface QueryState<T> {
  /** The last successful result. It is kept during the next request and after an error, so a view does not flicker. */
  data?: T;
  error?: ApiError;
  /** Whether the current request has no result yet, so that any `data` is from an earlier one. */
  loading: boolean;
}

/** The options of `useQuery`. */
interface QueryOptions<T> {
  /** The JSON body of a POST. If absent, the request is a GET. */
  body?: unknown;
  /** If set, the request is repeated at this interval while the tab is visible. */
  refetchIntervalMs?: number;
  /** Converts the response. The default parses it as JSON. */
  parse?: (response: Response) => Promise<T>;
}

/** How long `path` and `body` must stay unchanged before a new request is sent. The first request is not delayed. */
const debounceMs = 250;
const retryDelayMs = 2000;

/**
 * Fetches `path` from the API, unless it is undefined, and retries after a transient error. A change of `path` or
 * `body` aborts the previous request.
 */
export function useQuery<T>(
  path: string | undefined,
  { body, refetchIntervalMs, parse = readJSON }: QueryOptions<T> = {},
): QueryState<T> {
  const queryKey = JSON.stringify([path, body]);
  const [result, setResult] = useState<{ queryKey?: string; data?: T; error?: ApiError }>({});

  useEffect(() => {
    if (!path) return;
    const controller = new AbortController();
    const { signal } = controller;

    /** Sends one request, and returns the delay before the next, or undefined if there is none. */
    const fetchOnce = async () => {
      try {
        const data = await parse(await sendRequest(path, { body, signal }));
        if (!signal.aborted) setResult({ queryKey, data });
        return refetchIntervalMs;
      } catch (cause) {
        const error = toApiError(cause);
        if (!signal.aborted) setResult(({ data }) => ({ queryKey, data, error }));
        return error.isTransient ? retryDelayMs : undefined;
      }
    };
    /** Calls `fetchOnce` until it asks for no further request or `signal` aborts. A hidden tab skips its refetches. */
    const runFetchLoop = async () => {
      let delayMs: number | undefined = result.queryKey ? debounceMs : 0;
      while (delayMs !== undefined) {
        await sleep(delayMs, signal);
        if (signal.aborted) return;
        const isBackgroundRefetch = document.hidden && delayMs === refetchIntervalMs;
        if (!isBackgroundRefetch) delayMs = await fetchOnce();
      }
    };
    runFetchLoop();
    return () => controller.abort();
  }, [queryKey]);

  if (!path) return { loading: false };
  const loading = result.queryKey !== queryKey;
  return { data: result.data, error: loading ? undefined : result.error, loading };
}
