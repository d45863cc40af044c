/**
 * The JSON that the ingest service serves for a TrackingConfig, as Go's internal/ingest/sdkconfig compiles it.
 * Every field is optional, and unknown fields are ignored.
 */
export interface Config {
  revision?: number;
  /** Captures page views or clicks on every page. */
  autocapture?: { pageViews?: boolean; clicks?: boolean };
  /**
   * Names pages by a `path` glob. With `countVisit`, a visit to the page always produces a page report. That is the
   * event which carries the counts of `indexes`.
   */
  pages?: { name?: string; path?: string; countVisit?: boolean }[];
  /** Captures `actions` on `pages`. With `send: false`, the events reach device rules but not the server. */
  collect?: { actions?: string[]; pages?: string[]; send?: boolean }[];
  /** The metrics that are counted in the page. indexes/definitions.ts has their type. */
  indexes?: unknown[];
  /** The device rules: the CEPRules that run in the browser. rules/rule.ts has their full type. */
  rules?: { name: string }[];
  /** The fraction of visitors who are recorded, from 0 to 1. */
  sampling?: number;
  /** Whether consent is required before anything is stored or sent. */
  consent?: boolean;
  /** The query parameters whose values are kept in URLs. */
  query?: string[];
  /** "Origin" keeps the visitors of a site's subdomains apart. By default, a cookie shares one visitor among them. */
  visitorScope?: string;
}
