// The indexes plugin, footfall-indexes.js. An index is a counter of the page's actions that is defined in the config,
// computed in the browser, and sent in one "Page Report" event for each page. The plugin also collects the "Request
// Made" and "Storage Changed" events. It loads only if the config needs it.
import { logWarning } from "../core/errors";
import type { Plugin, PluginContext } from "../plugin";
import { hookNavigation } from "./navigation-hook";
import { startReporting } from "./reports";
import { handleRequest } from "./requests";
import { getClickVariables, getNavigationVariables, getStorageVariables, getTrackVariables } from "./variables";

/** Starts the page reports, hooks navigations, and counts the action of each signal outside `Client.ignore`. */
const indexesPlugin: Plugin = (context) => {
  const countAction = startReporting(context);
  /** The number of `Client.ignore` calls in progress, which may nest. */
  let ignoreDepth = 0;
  context.on("ignoring", (isStart) => {
    ignoreDepth = Math.max(0, ignoreDepth + (isStart ? 1 : -1));
  });
  const onUnlessIgnored: PluginContext["on"] = (kind, listener) =>
    context.on(kind, (...signal) => {
      if (!ignoreDepth) listener(...signal);
    });

  onUnlessIgnored("page", ({ from }, page) => {
    if (!from) return;
    const variables = getNavigationVariables({ kind: "route", url: new URL(page.url) }, from, context.config()?.query);
    countAction("Navigate", from, variables);
  });
  onUnlessIgnored("navigate", (navigation, page) =>
    countAction("Navigate", page, getNavigationVariables(navigation, page, context.config()?.query)),
  );
  onUnlessIgnored("click", (click, page) => countAction("Click", page, getClickVariables(click)));
  onUnlessIgnored("track", (track, page) => countAction("Track", page, getTrackVariables(track)));
  onUnlessIgnored("request", (request, page, time) =>
    handleRequest(context, countAction, request, page, time).catch(logWarning),
  );
  onUnlessIgnored("storage", (change, page, time) => {
    const { area, operation } = change;
    const key = operation === "clear" ? undefined : `${change.key}`;
    context.collect("Storage", "Storage Changed", { area, operation, key }, page, time);
    countAction("Storage", page, getStorageVariables(change));
  });
  hookNavigation(context);
};

export default indexesPlugin;
