import { getClickTarget } from "../browser/element";
import { findClickableElements } from "./targets";

/** The callbacks for the user's pointer and keyboard input on the page. */
export interface PointerHandlers {
  /** Returns whether input selects elements. If not, it reaches the page as usual. */
  isPicking(): boolean;
  /** Receives the element under the pointer or the keyboard cursor, or undefined if there is none. */
  onHover(element?: Element): void;
  onPick(element: Element): void;
}

const pressEventTypes = [
  ...["pointerdown", "pointerup", "mousedown", "mouseup", "touchstart", "touchend"],
  ...["click", "dblclick", "auxclick", "contextmenu"],
];
/** How far each arrow key moves in the list of clickable elements. */
const arrowKeyOffsets: Record<string, number> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/**
 * While `handlers.isPicking` is true, captures pointer and keyboard events outside `overlay` before the page receives
 * them, and calls `handlers`. It also stops the input events inside `overlay` from bubbling to the page.
 */
export function interceptInput(overlay: Element, handlers: PointerHandlers): void {
  let hoveredElement: Element | undefined;
  const setHovered = (element?: Element) => {
    hoveredElement = element;
    handlers.onHover(element);
  };
  /** Adds `listener` for the events that occur outside the overlay while picking. Any other event clears the hover. */
  const addPageListener = <E extends Event>(type: string, listener: (event: E) => void) =>
    addEventListener(
      type,
      (event) => {
        if (handlers.isPicking() && !event.composedPath().includes(overlay)) listener(event as E);
        else if (hoveredElement) setHovered();
      },
      { capture: true, passive: false },
    );

  for (const type of pressEventTypes) {
    addPageListener<MouseEvent>(type, (event) => {
      event.stopImmediatePropagation();
      // Cancelling touchstart would prevent scrolling, and cancelling pointerdown would leave no mousedown to cancel.
      if (type !== "touchstart" && type !== "pointerdown") event.preventDefault();
      // A disabled button gets pointerup but no click. A screen reader sends only a click, whose detail is 0.
      const isPick = type === "pointerup" ? event.button === 0 : type === "click" && event.detail === 0;
      const element = getClickTarget(event);
      if (isPick && element) handlers.onPick(element);
    });
  }
  for (const type of ["pointermove", "focusin"]) addPageListener(type, (event) => setHovered(getClickTarget(event)));
  for (const type of ["keypress", "keyup"]) addPageListener(type, (event) => event.stopImmediatePropagation());
  addPageListener<KeyboardEvent>("keydown", (event) => {
    event.stopImmediatePropagation();
    const offset = arrowKeyOffsets[event.key];
    if (offset) {
      const elements = findClickableElements(overlay);
      const index = hoveredElement ? elements.indexOf(hoveredElement) + offset : Math.min(offset, 0);
      setHovered(elements.at(index % elements.length));
      hoveredElement?.scrollIntoView({ block: "nearest" });
      event.preventDefault();
    } else if (event.key === "Enter" || event.key === " ") {
      const element = hoveredElement ?? getClickTarget(event);
      if (element) handlers.onPick(element);
      event.preventDefault();
    }
  });

  // Input inside the overlay must not trigger the page's keyboard shortcuts, or close its menus.
  for (const type of [...pressEventTypes, "keydown", "keypress", "keyup", "input", "focusin"]) {
    overlay.addEventListener(type, (event) => event.stopPropagation());
  }
}
