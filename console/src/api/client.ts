// The HTTP client for the api worker, which also serves the console.
import { getCredential } from "./credentials";
import { parseJSON } from "./json";

/** A failed request. `status` is the HTTP status, or 0 if the server was unreachable, and `code` is the API's own. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  /** Whether a retry may succeed. */
  get isTransient() {
    return this.status === 0 || this.status === 503;
  }
}

/** Returns `error` if it is an ApiError, and treats anything else as a network failure. */
export const toApiError = (error: unknown) =>
  error instanceof ApiError ? error : new ApiError(0, "unreachable", "The server cannot be reached.");

/** Dispatches an "unauthorized" CustomEvent, whose detail is the ApiError, for each response with status 401. */
export const authEvents = new EventTarget();

/** The options of `sendRequest`. */
export interface RequestOptions {
  /** The JSON body of a POST. If absent, the request is a GET. */
  body?: unknown;
  signal?: AbortSignal;
  /** Overrides the stored credential. */
  bearerToken?: string;
}

/** A template tag that builds a path, and URL-encodes each interpolated value. */
export const apiPath = (strings: TemplateStringsArray, ...values: (string | number | boolean)[]) =>
  String.raw(strings, ...values.map(encodeURIComponent));

/**
 * Sends an authenticated request, and throws an ApiError unless the status is 2xx. `path` is relative, so that the
 * console works under any URL prefix.
 */
export async function sendRequest(path: string, { body, signal, bearerToken }: RequestOptions = {}): Promise<Response> {
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    body: JSON.stringify(body),
    headers: { Authorization: `Bearer ${bearerToken ?? getCredential() ?? ""}`, "Content-Type": "application/json" },
    cache: "no-store",
    signal,
  });
  if (response.ok) return response;
  const { code, message } = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  const error = new ApiError(response.status, code, message);
  if (response.status === 401) authEvents.dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  throw error;
}

/** Parses the body of `response` as JSON, without loss of digits. */
export const readJSON = async <T>(response: Response) => parseJSON<T>(await response.text());

/** Parses the body of `response` as JSON Lines, and yields the complete lines of each chunk as it arrives. */
export async function* readJSONLines<T>(response: Response): AsyncGenerator<T[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  let partialLine = "";
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (partialLine + chunk.value).split("\n");
      partialLine = lines.pop() ?? "";
      yield lines.map((line) => parseJSON<T>(line));
    }
  } finally {
    // If the caller stops early, cancel the response so that the server stops too.
    reader.cancel().catch(() => {});
  }
}

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, delayMs);
    signal.addEventListener("abort", finish);
  });
}
