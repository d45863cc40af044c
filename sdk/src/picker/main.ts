// The element picker, footfall-picker.js: the overlay that `footfall pick` opens on a site. The user clicks an element,
// adjusts its selector, sees how many recorded clicks match, and copies an EventDefinition.
import { describeElement } from "../browser/element";
import type { Config } from "../config";
import type { PickerSession } from "../picker-api";
import { formatManifest, validateDefinition } from "./definition";
import { h } from "./dom";
import { createForm, type Form } from "./form";
import { drawHighlights, type Highlight } from "./highlights";
import { Panel } from "./panel";
import { interceptInput } from "./pointer";
import { type ClickCounts, type CountError, fetchClickCounts, fetchConfig, saveSessionToken } from "./session";
import { style } from "./style";
import { findMatchingTargets, type Target } from "./targets";

/** How long the selector must stay unchanged before its clicks are counted. */
const countDebounceMs = 250;
/** How often the page is searched for matches, since it may change without any event. */
const refreshIntervalMs = 1000;

/** Shows the overlay, and saves the session token so that this tab's later pages show it too. */
export async function open(session: PickerSession): Promise<void> {
  saveSessionToken(session.ticket);
  const config = await fetchConfig(session);
  if (!document.body) await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  new Overlay(session, config).start();
}

/** Holds the picker's state, and renders its panel and highlights in a shadow root. */
class Overlay {
  private shadowHost = document.createElement("footfall-picker");
  private highlightLayer = h("div", { ariaHidden: "true" });
  /** A popover is in the browser's top layer, above any z-index of the page. */
  private popover = h("div", { className: "top", popover: "manual" });
  private panel: Panel;
  private hoveredElement?: Element;
  private pickedElement?: Element;
  private form?: Form;
  /** The page's elements that the current selector matches. */
  private matches: Target[] = [];
  /** The result for the current selector. It is undefined while the request is pending. */
  private countResult?: ClickCounts | CountError;
  private countController = new AbortController();

  constructor(
    private session: PickerSession,
    private config: Config,
  ) {
    const capturesClicks =
      config.autocapture?.clicks || config.collect?.some(({ actions }) => actions?.includes("Click"));
    const warning = capturesClicks ? undefined : "This source captures no clicks. Set autocapture.clicks.";
    this.panel = new Panel(closePicker, warning);
  }

  /** Attaches the overlay to the page, starts to intercept input, and refreshes the matches periodically. */
  start(): void {
    // A constructed style sheet needs no exception in the site's Content-Security-Policy.
    const styleSheet = new CSSStyleSheet();
    styleSheet.replaceSync(style);
    const root = this.shadowHost.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [styleSheet];
    root.append(this.popover);
    this.popover.append(this.highlightLayer, this.panel.element);
    interceptInput(this.shadowHost, {
      isPicking: () => this.panel.isPicking,
      onPick: (element) => this.pickElement(element),
      onHover: (element) => {
        this.hoveredElement = element;
        this.renderHighlights();
      },
    });
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.renderHighlights(), true);
    setInterval(() => this.refreshMatches(), refreshIntervalMs);
    this.refreshMatches();
  }

  /** Shows a new form whose selector describes `element`, and requests its click counts. */
  private pickElement(element: Element): void {
    this.pickedElement = element;
    this.form = createForm(describeElement(element, this.config.query), () => this.onSelectorChange());
    this.form.nameInput.oninput = () => this.render();
    this.panel.showForm(this.form.element);
    this.onSelectorChange();
    this.form.nameInput.focus();
  }

  /** Aborts the pending count request, schedules a new one, and searches the page again. */
  private onSelectorChange(): void {
    this.countController.abort();
    this.countController = new AbortController();
    const { signal } = this.countController;
    setTimeout(async () => {
      const result = await fetchClickCounts(this.session, this.form?.getSelector() ?? {}, signal);
      if (signal.aborted) return;
      this.countResult = result;
      this.render();
    }, countDebounceMs);
    this.countResult = undefined;
    this.refreshMatches();
  }

  /** Attaches the overlay where it can receive input, finds the elements that the selector matches, and renders. */
  private refreshMatches(): void {
    // A modal dialog makes everything outside it inert.
    const parent = [...document.querySelectorAll("dialog:modal")].at(-1) ?? document.documentElement;
    if (this.shadowHost.parentNode !== parent) {
      parent.append(this.shadowHost);
      this.popover.showPopover();
    }
    if (this.form) this.matches = findMatchingTargets(this.shadowHost, this.form.getSelector(), this.config.query);
    this.render();
  }

  /** `countResult`, or undefined if the request is pending or has failed. */
  private get counts(): ClickCounts | undefined {
    return this.countResult && "clicks" in this.countResult ? this.countResult : undefined;
  }

  /** Redraws the highlights and, once an element has been picked, the panel. */
  private render(): void {
    this.renderHighlights();
    if (!this.form) return;
    const eventName = this.form.nameInput.value.trim();
    const selector = this.form.getSelector();
    const validationError = validateDefinition(eventName, selector);
    const countError = this.countResult && "message" in this.countResult ? this.countResult : undefined;
    this.panel.render({
      matchCount: this.matches.length,
      counts: this.counts,
      error: validationError ?? countError?.message,
      isValid: !validationError && !countError?.isInvalidSelector,
      manifest: formatManifest(eventName, selector),
    });
  }

  /** Outlines the elements that the selector matches, and the hovered element. */
  private renderHighlights(): void {
    const highlights = this.matches.map(
      (target): Highlight => ({
        element: target.element,
        kind: target.element === this.pickedElement ? "picked" : "match",
        label: this.counts ? formatClickCount(target, this.counts) : "",
      }),
    );
    const element = this.hoveredElement;
    if (element && element !== this.pickedElement) {
      highlights.unshift({ element, kind: "hover", label: element.localName });
    }
    drawHighlights(this.highlightLayer, highlights);
  }
}

/** Returns the label of a target, such as "4 clicks". `places` has the click counts by xpath and list index. */
function formatClickCount({ click }: Target, { places }: ClickCounts): string {
  const clicks = places.find(({ path, index }) => path === click.xpath && index === click.index)?.clicks ?? 0;
  return `${clicks.toLocaleString()} ${clicks === 1 ? "click" : "clicks"}`;
}

/** Removes the session token and reloads the page, which then runs the SDK as usual. */
function closePicker(): void {
  saveSessionToken();
  location.reload();
}
