import { describeElement, getClickTarget } from "../browser/element";
import type { Click } from "../plugin";
import { compileSelector, type WebSelector } from "./selector";

/** A clickable element, with the properties that a click on it would record. */
export interface Target {
  element: Element;
  click: Click;
}

/**
 * Returns the rendered elements outside `overlay` that can be the target of a recorded click, in document order and
 * across open shadow roots.
 */
export function findClickableElements(overlay: Element): Element[] {
  const getDescendants = (parent: Element | ShadowRoot): Element[] =>
    [...parent.children]
      .filter((child) => child !== overlay)
      .flatMap((child) => [
        child,
        ...(child.shadowRoot ? getDescendants(child.shadowRoot) : []),
        ...getDescendants(child),
      ]);
  return getDescendants(document.body).filter(
    (element) =>
      element.getClientRects().length > 0 &&
      getClickTarget({ composedPath: () => getComposedPath(element) }) === element,
  );
}

/**
 * Returns the clickable elements that `selector` matches. `allowedKeys` is the config's `query`. It lists the query
 * parameters whose values are recorded.
 */
export function findMatchingTargets(overlay: Element, selector: WebSelector, allowedKeys?: string[]): Target[] {
  const matchesSelector = compileSelector(selector);
  if (!matchesSelector) return [];
  // Filter by tag first, because describeElement is far slower.
  const tagName = selector.xpath?.split("/").at(-1) ?? "*";
  return findClickableElements(overlay)
    .filter((element) => tagName === "*" || element.localName === tagName)
    .map((element) => ({ element, click: describeElement(element, allowedKeys) }))
    .filter(({ click }) => matchesSelector(click));
}

/** Returns the elements that a click on `element` would bubble through, as Event.composedPath does. */
function getComposedPath(element: Element): Element[] {
  const parent = element.assignedSlot ?? element.parentElement ?? (element.parentNode as ShadowRoot).host;
  return parent ? [element, ...getComposedPath(parent)] : [element];
}
