import type { Page, PluginContext } from "../plugin";

/**
 * Records a "Page Left" event at each navigation and when the document unloads, for the pages on which the config
 * collects the Leave action. Its `seconds` property is how long the page was visible. If recording stops ("forget"),
 * the current page gets no event.
 */
export function collectPageExits(context: PluginContext): void {
  let currentPage: Page | undefined;
  let isVisible = true;
  let lastUpdateTime = 0;
  let visibleMs = 0;

  /** Adds the time since the last update to `visibleMs`, if the page is visible. */
  function updateVisibleTime(time: number) {
    if (isVisible) visibleMs += Math.max(0, time - lastUpdateTime);
    lastUpdateTime = time;
  }

  /** Collects the event for `currentPage`, if there is one, and starts to time `nextPage`. */
  function exitPage(time: number, nextPage?: Page) {
    updateVisibleTime(time);
    if (currentPage) context.collect("Leave", "Page Left", { seconds: visibleMs / 1000 }, currentPage, time);
    currentPage = nextPage;
    visibleMs = 0;
  }

  context.on("page", (_, page, time) => exitPage(time, page));
  context.on("end", (_, __, time) => exitPage(time));
  context.on("forget", () => {
    currentPage = undefined;
    isVisible = true;
  });
  for (const kind of ["hide", "show"] as const) {
    context.on(kind, (_, __, time) => {
      updateVisibleTime(time);
      isVisible = kind === "show";
    });
  }
}
