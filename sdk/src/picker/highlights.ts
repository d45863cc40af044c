import { h } from "./dom";

/** An outline around one of the page's elements. */
export interface Highlight {
  element: Element;
  /** Whether the element is under the pointer, matches the selector, or is the one that the user selected. */
  kind: "hover" | "match" | "picked";
  label: string;
}

/** The maximum number of outlines that are drawn, among those in the viewport. */
const maxHighlights = 300;
const labelHeightPx = 22;

/** Replaces the children of `layer` with the outlines of `highlights`. It does not change the page's own elements. */
export function drawHighlights(layer: Element, highlights: Highlight[]): void {
  const visibleHighlights = highlights
    .map((highlight) => ({ ...highlight, box: highlight.element.getBoundingClientRect() }))
    .filter(({ box }) => box.width > 0 && box.bottom > 0 && box.top < innerHeight);
  layer.replaceChildren(
    ...visibleHighlights.slice(0, maxHighlights).map(({ kind, label, box }) => {
      const outline = h("div", { className: `highlight ${kind}` });
      // Above an element in a grid, a label could be mistaken for that of the element in the previous row.
      const isLabelInside = box.height > 3 * labelHeightPx || box.top < labelHeightPx;
      if (label) outline.append(h("span", { className: isLabelInside ? "inside" : "" }, label));
      for (const property of ["left", "top", "width", "height"] as const) {
        outline.style[property] = `${box[property]}px`;
      }
      return outline;
    }),
  );
}
