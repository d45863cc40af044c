import { catchErrors } from "../core/errors";
import type { PluginContext } from "../plugin";
import { interceptCalls } from "./hooks";
import type { Navigation } from "./signals";

/** The members of the Navigation API's NavigateEvent that this file uses. */
interface NavigateEvent extends Event {
  navigationType: string;
  downloadRequest: string | null;
  destination: { url: string; sameDocument: boolean };
}

/**
 * Emits a navigate signal for each navigation that loads another document. A navigation within this document produces
 * the core's page signal instead. It replaces window.open, and listens for clicks on links.
 */
export function hookNavigation(context: PluginContext): void {
  // Where the Navigation API exists, it reports every navigation that replaces this document, including those by a form
  // or by location.href.
  const { navigation } = window as { navigation?: EventTarget & { currentEntry: unknown } };
  const hasNavigationAPI = !!navigation?.currentEntry;

  const emitNavigation = (kind: Navigation["kind"], href: string) => {
    const url = new URL(href, document.baseURI);
    if (url.protocol !== "javascript:") context.emit("navigate", { kind, url });
  };

  /** Reports a link or a window.open call, unless the Navigation API reports it or only the fragment changes. */
  const reportLink = catchErrors((href: string, target: string) => {
    if (!/^(_self|_top|_parent)?$/i.test(target)) emitNavigation("window", href);
    else if (!hasNavigationAPI && href.split("#")[0] !== location.href.split("#")[0]) emitNavigation("load", href);
  });

  window.open = interceptCalls(open, (callOriginal, [href, target]) => {
    const openedWindow = callOriginal();
    if (href) reportLink(`${href}`, `${target || "_blank"}`);
    return openedWindow;
  });

  const onClick = (event: MouseEvent) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (!link?.href || link.hasAttribute("download") || event.button > 1) return;
    const opensNewWindow = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
    const target = link.target || document.querySelector<HTMLBaseElement>("base[target]")?.target || "";
    const { href } = link;
    // A client-side router calls preventDefault, which is known only after every listener has run.
    setTimeout(() => {
      if (!event.defaultPrevented) reportLink(href, opensNewWindow ? "_blank" : target);
    });
  };
  for (const type of ["click", "auxclick"] as const) addEventListener(type, catchErrors(onClick), true);

  const onNavigate = (event: Event) => {
    const { navigationType, downloadRequest, destination } = event as NavigateEvent;
    if (navigationType === "reload" || downloadRequest !== null || destination.sameDocument) return;
    if (!event.defaultPrevented) emitNavigation("load", destination.url);
  };
  navigation?.addEventListener("navigate", catchErrors(onNavigate));
}
