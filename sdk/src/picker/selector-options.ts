// Suggests values for each attribute of a selector, from the picked element's exact value to more general globs.
import type { Click } from "../plugin";
import { type Attribute, escapeGlob } from "./selector";

/** The values that the form's − and + buttons step through for one attribute. */
export interface SelectorOptions {
  /** From the most specific to "", which matches any value. */
  values: string[];
  /** The index in `values` of the initial value. */
  initialIndex: number;
}

/** Returns the options for one `attribute` of `click`. The initial values select this element on all similar pages. */
export function getSelectorOptions(attribute: Attribute, click: Click): SelectorOptions {
  const exact = attribute === "xpath" ? click.xpath : escapeGlob(String(click[attribute] ?? ""));
  const values = [...new Set([exact, ...(exact ? generalizations[attribute](exact) : []), ""])];
  const initialValues = {
    domain: exact,
    path: replaceIdSegments(exact),
    query: "",
    xpath: exact,
    value: exact,
    index: "",
    link: "",
  };
  return { values, initialIndex: values.indexOf(initialValues[attribute]) };
}

/** For each attribute, a function that returns increasingly general patterns that match its `exact` value. */
const generalizations: Record<Attribute, (exact: string) => string[]> = {
  domain: (host) => (/^[^.]+\..+\.\D+$/.test(host) ? [host.replace(/^[^.]+/, "*")] : []),
  path: (path) => [replaceIdSegments(path), ...getPathPrefixGlobs(replaceIdSegments(path), 1)],
  query: () => [],
  xpath: (path) => {
    const steps = path.split("/").slice(1);
    return [3, 2, 1].filter((count) => count < steps.length).map((count) => `//${steps.slice(-count).join("/")}`);
  },
  value: (text) => {
    const withoutNumbers = text.replace(/\d[\d.,]*/g, "*");
    return [withoutNumbers, withoutNumbers.replace(/ .*/, " *")];
  },
  index: () => [],
  link: (link) => getPathPrefixGlobs(link, 2),
};

/** Replaces each segment of `path` that contains a digit with *. */
function replaceIdSegments(path: string): string {
  return path.replace(/[^/]+/g, (segment) => (/\d/.test(segment) ? "*" : segment));
}

/**
 * Returns a glob for each prefix of `url` that ends before a slash and contains at least `minSlashes` slashes, longest
 * first.
 */
function getPathPrefixGlobs(url: string, minSlashes: number): string[] {
  const slashes = [...url.matchAll(/\//g)].slice(minSlashes).reverse();
  return slashes.map(({ index }) => `${url.slice(0, index)}/*`);
}
