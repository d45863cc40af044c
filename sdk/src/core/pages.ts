import type { Config } from "../config";
import type { Page } from "../plugin";
import { getRoutePath, matchesGlob, scrubURL } from "./url";

/** Returns the page at `url`. The first entry of `config.pages` whose path matches gives its name. */
export function resolvePage(url: string, referrer: string, config: Config = {}): Page {
  const path = getRoutePath(new URL(url));
  const configuredPage = config.pages?.find((page) => page.path && matchesGlob(page.path, path));
  return {
    name: configuredPage?.name ?? path,
    path,
    url: scrubURL(url, config.query),
    referrer: scrubURL(referrer, config.query),
    countVisit: !!configuredPage?.countVisit,
  };
}

/** Returns whether two URLs have the same route path, and the same values for the parameters in `config.query`. */
export function isSamePage(firstURL: string, secondURL: string, config: Config = {}): boolean {
  const first = new URL(firstURL);
  const second = new URL(secondURL);
  return (
    getRoutePath(first) === getRoutePath(second) &&
    !config.query?.some((key) => getQueryValue(first, key) !== getQueryValue(second, key))
  );
}

/** Returns the value of `key` in the query of `url`, or else in the query of the route in its fragment. */
function getQueryValue(url: URL, key: string): string | null {
  return url.searchParams.get(key) ?? new URLSearchParams(url.hash.split("?")[1]).get(key);
}

/**
 * Returns how `config` collects `action` on `page`: true if the event is sent, false if it stays on the device, and
 * undefined if it is not collected.
 */
export function getSendSetting(config: Config, action: string, page: Page): boolean | undefined {
  const { pageViews, clicks } = config.autocapture ?? {};
  if ((action === "PageView" && pageViews) || (action === "Click" && clicks)) return true;
  const matchingEntries = config.collect?.filter(
    ({ actions, pages }) => actions?.includes(action) && (!pages?.length || pages.includes(page.name)),
  );
  return matchingEntries?.length ? matchingEntries.some((entry) => entry.send !== false) : undefined;
}

/**
 * Returns the properties of a page event in Twilio Segment's tracking protocol. The title is omitted, since it often
 * repeats a search query.
 */
export function getPageProperties({ path, url, referrer }: Page): Pick<Page, "path" | "url" | "referrer"> {
  return { path, url, referrer };
}
