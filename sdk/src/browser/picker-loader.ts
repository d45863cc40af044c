// Loads the element picker in a tab that was opened with a link from `footfall pick`. The picker is the browser overlay
// in which a user selects an element.
import type { Options } from "../api";
import { type PickerModule, sessionTokenKey } from "../picker-api";

/** Matches the end of a link from `footfall pick`, and captures its session token: a loopback port and a secret. */
const linkTokenPattern = /[#&]footfall-pick=(\d{1,5}\.\w+)$/;

/**
 * Returns undefined unless this tab has a session token. Otherwise it loads the picker if `footfall pick` accepts the
 * token, and resolves to whether it did. A link can specify neither a host nor a script to run. In either case, it
 * makes the page reload when such a link is pasted later.
 */
export function tryLoadPicker(options: Options): Promise<boolean> | undefined {
  // Pasting the link into a tab that already shows its page changes only the fragment, and does not reload the page.
  addEventListener("hashchange", () => {
    if (linkTokenPattern.test(location.hash)) location.reload();
  });
  const sessionToken = takeSessionToken();
  return sessionToken ? verifyTokenAndOpenPicker(sessionToken, options).catch(() => false) : undefined;
}

/**
 * Removes the session token from the URL and from sessionStorage, and returns it. A token in the URL has precedence.
 */
function takeSessionToken(): string | undefined {
  const linkToken = linkTokenPattern.exec(location.hash)?.[1];
  try {
    if (linkToken) history.replaceState(history.state, "", location.href.replace(linkTokenPattern, ""));
    const storedToken = sessionStorage[sessionTokenKey];
    if (storedToken) delete sessionStorage[sessionTokenKey];
    return linkToken ?? storedToken;
  } catch {
    return linkToken;
  }
}

/** Opens the picker if the loopback server confirms that `sessionToken` has not expired, and returns whether it did. */
async function verifyTokenAndOpenPicker(sessionToken: string, options: Options): Promise<boolean> {
  const [port, secret] = sessionToken.split(".");
  const request = (path: string, init?: RequestInit) =>
    fetch(`http://127.0.0.1:${Number(port)}/picker${path}`, {
      ...init,
      headers: { Authorization: `Bearer ${secret}` },
    });
  const response = await request("", { signal: AbortSignal.timeout(60_000) });
  const { pickerExpires: expires } = await response.json();
  if (!(expires > Date.now())) return false;
  const url = `${options.ingest}/v1/footfall-picker.js`;
  const picker: PickerModule = await import(/* webpackIgnore: true */ /* @vite-ignore */ url);
  await picker.open({ ...options, ticket: sessionToken, expires, ask: request });
  return true;
}
