// Describes a DOM element with the properties of an "Element Clicked" event, without any user input.
import { getRoutePath, scrubQuery, scrubURL } from "../core/url";
import type { Click } from "../plugin";

/** The maximum length of `Click.value`, in code points. */
const maxTextLength = 100;
const controlSelector =
  "a,button,input,select,textarea,label,summary,[role=button],[role=link],[role=tab],[role=menuitem]";
const formFieldSelector =
  "input,textarea,select,option,output," +
  "[role=textbox],[role=searchbox],[role=combobox],[role=option],[role=radio],[role=checkbox]";

/** Returns the nearest control that contains the event's target (a button, not its icon), or else the target. */
export function getClickTarget(event: Pick<Event, "composedPath">): Element | undefined {
  const path = event.composedPath().filter((node) => node instanceof Element);
  return path.find((element) => element.matches(controlSelector)) ?? path[0];
}

/** Returns the properties of a click on `element`. Only the query parameters in `allowedKeys` keep their values. */
export function describeElement(element: Element, allowedKeys?: string[]): Click {
  const ancestors = getAncestors(element);
  const isMasked = ancestors.some(isPrivate);
  const anchor = ancestors.find((ancestor) => ancestor instanceof HTMLAnchorElement);
  return {
    domain: location.hostname,
    path: getRoutePath(location),
    query: scrubQuery(location.search, allowedKeys),
    xpath: ancestors.reduce(
      (path, ancestor) => `${getShadowHost(ancestor) ? "/#shadow-root" : ""}/${ancestor.localName}${path}`,
      "",
    ),
    value: isMasked ? "" : normalizeText(isInputButton(element) ? element.value : getPublicText(element)),
    // The index of an option would reveal which one was selected.
    index: ancestors.some(isFormField) ? undefined : getListIndex(ancestors),
    // An href that cannot be parsed has the protocol ":".
    link: anchor && !isMasked && anchor.protocol !== ":" ? scrubURL(anchor.href, allowedKeys) : undefined,
  };
}

/** Returns `element` and its ancestors, nearest first, across shadow roots. */
function getAncestors(element: Element): Element[] {
  const parent = element.parentElement ?? getShadowHost(element);
  return parent ? [element, ...getAncestors(parent)] : [element];
}

/** Returns the shadow host of an element that is a direct child of a shadow root. */
function getShadowHost({ parentNode }: Element): Element | undefined {
  return parentNode instanceof ShadowRoot ? parentNode.host : undefined;
}

/** Returns whether `element` holds user input. */
function isFormField(element: Element): boolean {
  return (element.matches(formFieldSelector) && !isInputButton(element)) || (element as HTMLElement).isContentEditable;
}

/** Returns whether the text of `element` must not be captured. */
function isPrivate(element: Element): boolean {
  return element.matches("[data-footfall-mask],script,style") || isFormField(element);
}

/** Returns whether `element` is an input whose value is a caption of the site's, and not user input. */
function isInputButton(element: Element): element is HTMLInputElement {
  return element.matches("input[type=submit],input[type=button],input[type=reset]");
}

/** Collapses white space, and truncates `text` to `maxTextLength`. */
function normalizeText(text: string): string {
  return [...text.replace(/\s+/g, " ").trim()].slice(0, maxTextLength).join("").trim();
}

/** Returns the children of `node` in the flattened tree, which follows slots and shadow roots. */
function getRenderedChildren(node: Node): Iterable<Node> {
  if (node instanceof HTMLSlotElement) return node.assignedNodes({ flatten: true });
  return ((node as Element).shadowRoot ?? node).childNodes;
}

/**
 * Returns the text in `node`, except that of private elements. It stops early if the text is far longer than
 * `maxTextLength`.
 */
function getPublicText(node: Node): string {
  if (node instanceof Text) return node.data;
  if (node instanceof Element && isPrivate(node)) return "";
  let text = "";
  for (const child of getRenderedChildren(node)) {
    text += getPublicText(child);
    // A click on the background must not traverse the whole document.
    if (text.trim().length > 10 * maxTextLength) break;
  }
  return text;
}

/**
 * Returns the 1-based position of the nearest list item among `ancestors`. A list item is an li or a tr or, if there
 * is neither, an element that has a sibling with the same tag and first class.
 */
function getListIndex(ancestors: Element[]): number | undefined {
  const listItem = ancestors.find((ancestor) => ancestor.matches("li,tr"));
  for (const candidate of listItem ? [listItem] : ancestors) {
    const similarSiblings = [...(candidate.parentNode?.children ?? [])].filter(
      (sibling) =>
        sibling.localName === candidate.localName && (listItem || sibling.classList[0] === candidate.classList[0]),
    );
    if (listItem || similarSiblings.length > 1) return similarSiblings.indexOf(candidate) + 1;
  }
  return undefined;
}
