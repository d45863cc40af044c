// Matches clicks against an element selector. It must agree with Go's internal/expr/selector, so both run the test
// vectors in that package.
import { ignoreErrors } from "../core/errors";
import { escapablePattern } from "../core/url";
import type { Click } from "../plugin";

/**
 * The attributes of a click, in display order. "value" is the element's text, and "index" is its position in a list.
 */
export const attributes = ["domain", "path", "query", "xpath", "value", "index", "link"] as const;
export type Attribute = (typeof attributes)[number];

/** The `spec.web` of an EventDefinition: a pattern for any of a click's attributes. */
export type WebSelector = Partial<Click>;

/** Returns a predicate that tests a click against `selector`, or undefined if `selector.xpath` is invalid. */
export function compileSelector(selector: WebSelector): ((click: Click) => boolean) | undefined {
  if (selector.xpath && !/^(\/\/?[^/[\]]+)+$/.test(selector.xpath)) return undefined;
  const conditions = attributes.flatMap((key) => {
    const value = selector[key];
    if (value === undefined) return [];
    return { key, pattern: new RegExp(`^${attributeToRegExp(key, String(value))}$`, "s") };
  });
  return (click) =>
    conditions.every(({ key, pattern }) => {
      if (click[key] === undefined) return false;
      return pattern.test(key === "domain" ? hostToASCII(click.domain) : String(click[key]));
    });
}

/** Returns a glob that matches `value` literally. */
export function escapeGlob(value: string): string {
  // A truncated string may end in a lone surrogate, which YAML cannot represent, so that becomes a wildcard.
  return value.replace(/\*/g, "\\*").replace(/\p{Cs}/gu, "*");
}

/** Returns the source of the regular expression for the `value` of `attribute`, which is a glob or an xpath. */
function attributeToRegExp(attribute: Attribute, value: string): string {
  // The SDK captures a space in a query as a plus sign.
  if (attribute === "query") return urlGlobToRegExp(value.replaceAll(" ", "+"));
  if (attribute === "path") return urlGlobToRegExp(value);
  if (attribute === "link") return `(?:${urlGlobToRegExp(value)}|${urlGlobToRegExp(hostToASCII(value))})`;
  if (attribute === "domain") return globToRegExp(hostToASCII(value.toLowerCase()));
  if (attribute !== "xpath") return globToRegExp(value);
  return value.replace(
    /(\/\/?)([^/]+)/g,
    (_, slashes: string, name: string) =>
      `${slashes === "//" ? "(?:/.*)?/" : "/"}${name === "*" ? "[^/[\\]]+" : escapeRegExp(name)}(?:\\[\\d+\\])?`,
  );
}

/** Returns `pattern`, a host name or a URL that may have asterisks, with its host in Punycode. */
function hostToASCII(pattern: string): string {
  const convertLabel = (label: string) =>
    /\P{ASCII}/u.test(label) ? (ignoreErrors(() => new URL(`http://${label}`).hostname) ?? label) : label;
  return pattern.replace(/^(?:[^/]*\/\/)?[^/?#]*/, (hostPrefix) => hostPrefix.replace(/[^./:*]+/g, convertLabel));
}

/** Converts `glob`, in which * matches any characters and \* matches an asterisk. */
function globToRegExp(glob: string): string {
  return glob.replace(/\\\*|\W/g, (token) => (token === "*" ? ".*" : escapeRegExp(token.slice(-1))));
}

/** Converts a glob for a part of a URL. A character that browsers encode also matches its percent-encoding. */
function urlGlobToRegExp(glob: string): string {
  // The characters at which the glob is split are at the odd indexes.
  const parts = glob.split(new RegExp(`(${escapablePattern.source})`, "u"));
  const getForms = (character: string) => [
    escapeRegExp(character),
    encodeURI(character),
    encodeURI(character).toLowerCase(),
  ];
  return parts.map((part, i) => (i % 2 ? `(?:${getForms(part).join("|")})` : globToRegExp(part))).join("");
}

function escapeRegExp(value: string): string {
  return value.replace(/\W/g, "\\$&");
}
