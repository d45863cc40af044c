import { useEffect, useState } from "preact/hooks";
import { type ApiError, apiPath, readJSONLines, sendRequest, sleep, toApiError } from "./client";
import type { TailLine } from "./types";

/** The state of a `useTail` hook. */
export interface TailState {
  /** The latest lines, newest first, each with a unique `key`. It is undefined until the stream has opened. */
  lines?: { key: number; line: TailLine }[];
  error?: ApiError;
}

const maxLines = 200;
/** The delay before the first request, which lets the user finish typing a filter. */
const debounceMs = 250;
const reconnectDelayMs = 2000;
let nextLineKey = 0;

/** Streams the newest events from `path`, a v1/tail URL with a query. It reconnects if the stream ends or breaks. */
export function useTail(path: string): TailState {
  const [state, setState] = useState<TailState>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;

    /** Reads one stream from `cursor`, and returns the cursor of its "end" line, if it has one. */
    const readStream = async (cursor?: string) => {
      const response = await sendRequest(path + (cursor ? apiPath`&after=${cursor}` : ""), { signal });
      // A stream without a cursor repeats the lines that are already shown.
      setState(({ lines }) => ({ lines: cursor ? lines : [] }));
      for await (const batch of readJSONLines<TailLine>(response)) {
        const newLines = batch.filter(({ kind }) => kind !== "end").map((line) => ({ key: nextLineKey++, line }));
        setState(({ lines = [] }) => ({ lines: [...newLines.toReversed(), ...lines].slice(0, maxLines) }));
        const lastLine = batch.at(-1);
        if (lastLine?.kind === "end") return lastLine.after;
      }
    };
    /** Reads one stream after another, until `signal` aborts or an error is not transient. */
    const runStreamLoop = async () => {
      let cursor: string | undefined;
      await sleep(debounceMs, signal);
      while (!signal.aborted) {
        try {
          cursor = await readStream(cursor);
        } catch (cause) {
          const error = toApiError(cause);
          if (!signal.aborted) setState(({ lines }) => ({ lines, error }));
          if (!error.isTransient) return;
          cursor = undefined;
        }
        await sleep(reconnectDelayMs, signal);
      }
    };
    runStreamLoop();
    return () => controller.abort();
  }, [path]);
  return state;
}
