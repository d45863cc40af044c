import { scrubURL } from "../core/url";
import type { Value } from "../expr/value";
import type { Page, PluginContext } from "../plugin";
import { getIncrement, getPageIndexes } from "./definitions";
import { parseBody } from "./parse-body";
import type { CountAction } from "./reports";
import type { HttpRequest } from "./signals";
import { getRequestVariables } from "./variables";

/**
 * Waits for the response to `request`, then collects a "Request Made" event and counts the request in the indexes (the
 * config's counters), both for the `page` that made it. The SDK's own requests are skipped. It replaces
 * `request.wants`, so that the response body is kept only if an index reads it.
 */
export async function handleRequest(
  context: PluginContext,
  countAction: CountAction,
  request: HttpRequest,
  page: Page,
  time: number,
): Promise<void> {
  const { method, url } = request;
  const { ingest } = context;
  if (url.href.startsWith(`${ingest}/v1/batch`) || url.href.startsWith(`${ingest}/v1/projects/`)) return;
  request.wants = (status) => findRequiredBodies(context, request, status, page).has("response.data");

  const { status, body } = await request.answer;
  const properties = { method: method.toUpperCase(), url: scrubURL(url.href, context.config()?.query), status };
  context.collect("Request", "Request Made", properties, page, time);

  const requiredBodies = findRequiredBodies(context, request, status, page);
  const parseIfRequired = (variable: string, content: unknown) =>
    requiredBodies.has(variable) ? parseBody(content) : undefined;
  const [requestBody, responseBody] = await Promise.all([
    parseIfRequired("request.data", request.sent),
    parseIfRequired("response.data", body),
  ]);
  if (!context.recording()) return;
  const transaction = { request, status, getRequestBody: () => requestBody, getResponseBody: () => responseBody };
  countAction("Request", page, getRequestVariables(transaction));
}

/**
 * Returns which of the variables request.data and response.data the indexes need, by evaluating them without bodies.
 *
 * An index that short-circuits before it reads a body needs none, and the compiler puts such terms first. An index that
 * reads one body needs every body that it names, since the value of the first may make it read the other.
 */
function findRequiredBodies(context: PluginContext, request: HttpRequest, status: number, page: Page): Set<string> {
  const variableNames = new Set<string>();
  for (const index of getPageIndexes(page, context.config()).filter(({ action }) => action === "Request")) {
    /** Stands in for a body's getter: it records every body that the index names, and returns a missing value. */
    const markRequired = (): Value => {
      const json = JSON.stringify([index.where, index.of]);
      for (const name of ["request.data", "response.data"]) {
        if (json.includes(`"${name}"`)) variableNames.add(name);
      }
      return undefined;
    };
    const transaction = { request, status, getRequestBody: markRequired, getResponseBody: markRequired };
    getIncrement(index, page, getRequestVariables(transaction));
  }
  return variableNames;
}
