// The picker's requests to `footfall pick` and to ingest, and the storage of its session token. The picker is the
// browser overlay in which a user selects an element.
import type { Config } from "../config";
import { type PickerSession, sessionTokenKey } from "../picker-api";
import type { WebSelector } from "./selector";

/** The API's summary of the clicks that a selector matches in the last seven days. */
export interface ClickCounts {
  clicks: number;
  /** The number of distinct user ids, and anonymous ids without a user id. */
  senders: number;
  /** The clicks by xpath and list index. */
  places: { path: string; index?: number; clicks: number }[];
}

/** The reason that clicks could not be counted. */
export interface CountError {
  message: string;
  /** Whether the server rejected the selector, in which case the cluster would reject its EventDefinition too. */
  isInvalidSelector?: boolean;
}

/** Requests the counts of the clicks that `selector` matches. It never rejects. */
export async function fetchClickCounts(
  session: PickerSession,
  selector: WebSelector,
  signal: AbortSignal,
): Promise<ClickCounts | CountError> {
  try {
    const response = await session.ask("/clicks", { method: "POST", body: JSON.stringify({ web: selector }), signal });
    const body = await response.json();
    return response.ok ? body : { message: body.message, isInvalidSelector: response.status === 400 };
  } catch {
    return { message: "No counts: footfall pick has ended. Run it again for a new link." };
  }
}

/**
 * Requests the SDK's config for the source (the TrackingConfig) whose write key is `key`. Its allowed query parameters
 * affect how a click is described.
 */
export async function fetchConfig({ ingest, key }: PickerSession): Promise<Config> {
  const response = await fetch(`${ingest}/v1/projects/${encodeURIComponent(key)}/config`, { cache: "no-cache" });
  if (!response.ok) throw new Error(`ingest answered ${response.status} for the source's config`);
  return response.json();
}

/** Saves `sessionToken` for the tab's next page, or removes the saved token if it is undefined. */
export function saveSessionToken(sessionToken?: string): void {
  try {
    if (sessionToken) sessionStorage.setItem(sessionTokenKey, sessionToken);
    else sessionStorage.removeItem(sessionTokenKey);
  } catch {
    // Without storage, the overlay is shown on this page only.
  }
}
