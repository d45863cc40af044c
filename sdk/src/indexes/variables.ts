// The variables that an index's expressions can read, for each action. An index is a counter of actions that the config
// defines. Go's internal/ingest/sdkconfig compiles the expressions against the same names.
import { getRoutePath, scrubQuery } from "../core/url";
import { fromJavaScript, type Value } from "../expr/value";
import type { Click, Page, Signals } from "../plugin";
import { parseBoundedJSON, parseFormFields } from "./parse-body";
import type { HttpRequest, Navigation, StorageChange } from "./signals";

/** A getter for each variable, by name, so that a value is computed only if an expression reads it. */
export type Variables = Record<string, () => Value>;

/** A request, with the status of its response and access to both bodies. */
export interface HttpTransaction {
  request: HttpRequest;
  status: number;
  getRequestBody(): Value;
  getResponseBody(): Value;
}

/**
 * Returns the variables of a Navigate action. The query is scrubbed with `allowedKeys` for every kind of navigation,
 * because the URL of a route change arrives already scrubbed.
 */
export function getNavigationVariables({ kind, url }: Navigation, from: Page, allowedKeys?: string[]): Variables {
  return {
    "navigation.kind": () => kind,
    "navigation.from": () => from.path,
    "navigation.to": () => getRoutePath(url),
    "navigation.host": () => url.hostname,
    "navigation.query": () => parseFormFields(new URLSearchParams(scrubQuery(url.search, allowedKeys))),
  };
}

/** Returns the variables of a Request action. */
export function getRequestVariables({ request, status, getRequestBody, getResponseBody }: HttpTransaction): Variables {
  const { method, url } = request;
  return {
    "request.method": () => method.toUpperCase(),
    "request.host": () => url.hostname,
    "request.path": () => url.pathname,
    "request.query": () => parseFormFields(url.searchParams),
    "request.data": getRequestBody,
    "response.status": () => fromJavaScript(status),
    "response.data": getResponseBody,
  };
}

/** Returns the variables of a Click action. */
export function getClickVariables(click: Click): Variables {
  const keys = ["domain", "path", "query", "xpath", "value", "index", "link"] as const;
  return Object.fromEntries(keys.map((key) => [`click.${key}`, () => fromJavaScript(click[key])]));
}

/** Returns the variables of a Storage action. A value that is not JSON is given as a string. */
export function getStorageVariables({ area, operation, key, value }: StorageChange): Variables {
  return {
    "storage.area": () => area,
    "storage.operation": () => operation,
    "storage.key": () => (operation === "clear" ? undefined : `${key}`),
    "storage.value": () => (operation === "set" ? (parseBoundedJSON(`${value}`) ?? `${value}`) : undefined),
  };
}

/** Returns the variables of a Track action. */
export function getTrackVariables({ event, properties }: Signals["track"]): Variables {
  return { event: () => event, properties: () => fromJavaScript(properties) };
}
