// Removes personal data from URLs, and matches their paths.

const campaignKeyPattern = /^utm_(source|medium|campaign|term|content|id)$/;

/**
 * Returns `query` with its values emptied, except those of campaign parameters and of `allowedKeys`. An item without
 * "=" may be a bare value, so it is removed.
 */
export function scrubQuery(query: string, allowedKeys: string[] = []): string {
  // The regular expression removes the items that have no "=".
  return [...new URLSearchParams(query.replace(/(^|&)[^&=]*(?=&|$)/g, ""))]
    .map(
      ([key, value]) =>
        new URLSearchParams({ [key]: campaignKeyPattern.test(key) || allowedKeys.includes(key) ? value : "" }),
    )
    .join("&");
}

/** Returns `href` without a user name and password, and with `scrubQuery` applied to its query and its fragment. */
export function scrubURL(href: string, allowedKeys?: string[]): string {
  if (!href) return "";
  const url = new URL(href);
  // The remainder of a mailto:, tel: or data: URL is personal data.
  if (!url.host) return url.protocol;
  url.username = "";
  url.password = "";
  url.search = scrubQuery(url.search, allowedKeys);
  // A fragment may be an anchor, a route with a query, or a bare query, as after an OAuth login.
  url.hash = url.hash.replace(/^#([^?=]*\?|(?=.*=))(.*)/, (_, route, query) => route + scrubQuery(query, allowedKeys));
  return url.href;
}

/** Returns the path of `url`, followed by the route in its fragment if there is one, as in /app#/item/1. */
export function getRoutePath(url: { pathname: string; hash: string }): string {
  return url.pathname + (/^#!?\/[^?=&]*/.exec(url.hash)?.[0] ?? "");
}

/** Returns whether `path` matches `glob`, in which * stands for any characters. Either may be percent-encoded. */
export function matchesGlob(glob: string, path: string): boolean {
  const pattern = normalizeEscapes(glob)
    .replace(/[^\w*]/g, "\\$&")
    .replace(/\*+/g, ".*");
  return new RegExp(`^${pattern}$`).test(normalizeEscapes(path));
}

/** Matches a character that browsers may percent-encode in a URL. It must agree with Go's internal/base/urlescape. */
export const escapablePattern = /[^!#-;=?-\]_a-z~]/gu;

/** Returns `path` with each match of `escapablePattern` encoded, and with every escape in upper case. */
function normalizeEscapes(path: string): string {
  return path.replace(escapablePattern, encodeURI).replace(/%[\da-f]{2}/gi, (sequence) => sequence.toUpperCase());
}
