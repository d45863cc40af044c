import type { Core } from "../core/core";
import { catchErrors } from "../core/errors";
import { describeElement, getClickTarget } from "./element";

/** The minimum time between two extensions of the session by user input, since each is a write to storage. */
const activityThrottleMs = 5000;

/** Forwards the document's navigations, visibility changes, clicks, user input and storage events to `core`. */
export function addDomListeners(core: Core): void {
  watchRoutes(core);
  watchLifecycle(core);
  watchClicks(core);
  watchActivity(core);
  addWindowListener("storage", (event) => core.onStorageChange(event.key ?? ""));
}

/** Listens in the capture phase, which also receives the events that the page stops from bubbling. */
function addWindowListener<K extends keyof WindowEventMap>(
  type: K | "visibilitychange",
  listener: (event: WindowEventMap[K]) => void,
) {
  addEventListener(type as K, catchErrors(listener), { capture: true, passive: true });
}

/** Reports the URL changes of client-side routing. It replaces history.pushState and history.replaceState to do so. */
function watchRoutes(core: Core) {
  const reportURL = () => core.navigate(location.href);
  for (const method of ["pushState", "replaceState"] as const) {
    history[method] = new Proxy(history[method], {
      apply(original, self, args) {
        const result = Reflect.apply(original, self, args);
        reportURL();
        return result;
      },
    });
  }
  // A change of the fragment fires popstate too.
  addWindowListener("popstate", reportURL);
}

/**
 * Emits a signal (a notification to the SDK's listeners) when the document is hidden, is shown or unloads. It also
 * reports a page that is restored from the back/forward cache.
 */
function watchLifecycle({ context, navigate }: Core) {
  const emitVisibility = () => context.emit(document.visibilityState === "hidden" ? "hide" : "show", undefined);
  if (document.visibilityState === "hidden") emitVisibility();
  addWindowListener("visibilitychange", emitVisibility);
  addWindowListener("pagehide", () => context.emit("end", undefined));
  addWindowListener("pageshow", (event) => {
    if (event.persisted) navigate(location.href, true);
  });
}

/** Emits the click signal, with a description of the element, for each click except one on a label of a control. */
function watchClicks({ context }: Core) {
  addWindowListener("click", (event) => {
    const target = getClickTarget(event);
    // A label forwards its click to its control, and its text would reveal which option was selected.
    if (!target || (target instanceof HTMLLabelElement && target.control)) return;
    context.emit("click", describeElement(target, context.config()?.query));
  });
}

/** Extends the session on user input, at most once in `activityThrottleMs`. */
function watchActivity({ extendSession }: Core) {
  let lastActivityTime = 0;
  for (const type of ["pointerdown", "keydown", "wheel"] as const) {
    addWindowListener(type, () => {
      if (Math.abs(Date.now() - lastActivityTime) < activityThrottleMs) return;
      lastActivityTime = Date.now();
      extendSession();
    });
  }
}
