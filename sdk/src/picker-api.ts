// The interface between the core script and the picker bundle, which is the overlay of `footfall pick`.
//
// The picker always comes from ingest, and the core may come from an older npm package, so the property names in this
// file are a wire format: do not rename them.
import type { Options } from "./api";

/** The sessionStorage key under which a tab keeps its session token from one page to the next. */
export const sessionTokenKey = "footfall-pick";

/** A connection to the loopback server of `footfall pick`, which has accepted the session token. */
export interface PickerSession extends Options {
  /** The session token, in the form PORT.SECRET. */
  ticket: string;
  /** The expiry time of the token, in Unix milliseconds. */
  expires: number;
  /** Sends an authenticated request to `path` on the loopback server. */
  ask(path: string, init?: RequestInit): Promise<Response>;
}

/** The exports of the picker bundle. */
export interface PickerModule {
  open(session: PickerSession): Promise<void>;
}
