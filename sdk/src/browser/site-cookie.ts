import type { SiteCookie } from "../core/platform";

const maxAgeSeconds = 365 * 86_400;

/**
 * Returns the cookie `footfall_WRITE_KEY` of the page's registrable domain, or undefined on an IP address or a name
 * such as localhost, which has no subdomains to share it with. The cookie holds `DOMAIN|URL_ENCODED_VALUE`.
 */
export function createSiteCookie(writeKey: string): SiteCookie | undefined {
  if (!/\.[a-z][^.]*$/.test(location.hostname)) return undefined;
  const prefix = `footfall_${writeKey}=`;
  /** Returns the cookie's domain and its encoded value, or an empty list if there is no cookie. */
  const readFields = () =>
    document.cookie
      .split("; ")
      .find((cookie) => cookie.startsWith(prefix))
      ?.slice(prefix.length)
      .split("|") ?? [];

  return {
    read: () => decodeURIComponent(readFields()[1] ?? "") || undefined,
    write(value = "") {
      const labels = location.hostname.split(".");
      const attributes = `path=/;max-age=${value ? maxAgeSeconds : 0};samesite=lax`;
      const secure = location.protocol === "https:" ? ";secure" : "";
      // A browser rejects a public suffix such as co.uk, so the shortest domain that it accepts is the registrable one.
      for (let labelCount = 2; labelCount <= labels.length; labelCount++) {
        const domain = labels.slice(-labelCount).join(".");
        // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is asynchronous, and requires HTTPS.
        document.cookie = `${prefix}${domain}|${encodeURIComponent(value)};domain=${domain};${attributes}${secure}`;
        if (readFields()[0] === domain) return;
      }
    },
  };
}
