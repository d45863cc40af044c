import { createIconButton, h, setText } from "./dom";
import type { ClickCounts } from "./session";

/** The data that the panel shows about the definition that is being edited. */
export interface PanelState {
  /** The number of matching elements on this page. */
  matchCount: number;
  counts?: ClickCounts;
  /** Why the definition is invalid, or else why it has no counts. */
  error?: string;
  /** Whether the manifest may be copied. */
  isValid: boolean;
  manifest: string;
}

/**
 * The picker's dialog, which has the mode buttons, the counts, the form and the manifest. The picker is the browser
 * overlay in which a user selects an element.
 */
export class Panel {
  /** Whether a click picks an element (Pick mode), or reaches the page (Browse mode). */
  isPicking = true;
  private modeButtons = ["Pick", "Browse"].map((name) =>
    h("button", { onclick: () => this.setMode(name === "Pick") }, name),
  );
  private body = h("div", { className: "body" }, createInstructions());
  private matchCount = h("b", { id: "matches" });
  private clickCount = h("b", { id: "clicks" });
  private clickLabel = h("span");
  /** The number of senders, which are distinct user ids or anonymous ids. The panel labels them as visitors. */
  private senderCount = h("b", { id: "senders" });
  private senderLabel = h("span");
  private stats = h(
    "div",
    { className: "stats", role: "status" },
    h("p", {}, this.matchCount, "on this page"),
    h("p", {}, this.clickCount, this.clickLabel),
    h("p", {}, this.senderCount, this.senderLabel),
  );
  private errorMessage = h("p", { className: "error-message", role: "alert" });
  private manifest = h("textarea", { readOnly: true, wrap: "off", ariaLabel: "EventDefinition" });
  private copyButton = h("button", { className: "primary", onclick: () => this.copyManifest() });
  private footer = h("footer", { hidden: true }, this.errorMessage, this.copyButton);
  readonly element = h("section", { className: "panel", role: "dialog", ariaLabel: "Footfall picker", tabIndex: -1 });

  /** Creates the panel in Pick mode. A `warning` is shown permanently, below the header. */
  constructor(onClose: () => void, warning?: string) {
    const header = h(
      "header",
      {},
      h("h1", {}, "Footfall"),
      h("div", { className: "modes", role: "group", ariaLabel: "What a click does" }, ...this.modeButtons),
      createIconButton("⇄", "Move to the other side", () => this.element.classList.toggle("left")),
      createIconButton("✕", "Close the picker", onClose),
    );
    this.element.append(header, h("p", { className: "error-message" }, warning ?? ""), this.body, this.footer);
    this.element.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      // The default action would close the page's modal dialog, if the overlay is attached to one.
      event.preventDefault();
      (event.target as HTMLElement).blur();
    };
    this.setMode(true);
  }

  /** Replaces the panel's body with the counts, `form` and the manifest. */
  showForm(form: Element): void {
    this.body.replaceChildren(this.stats, form, this.manifest);
    this.footer.hidden = false;
  }

  /** Updates the counts, the error message, the manifest and the copy button. */
  render({ matchCount, counts, error, isValid, manifest }: PanelState): void {
    const formatCount = (count?: number) => count?.toLocaleString() ?? (error ? "–" : "…");
    setText(this.matchCount, formatCount(matchCount));
    setText(this.clickCount, formatCount(counts?.clicks));
    setText(this.senderCount, formatCount(counts?.senders));
    setText(this.clickLabel, `${counts?.clicks === 1 ? "click" : "clicks"} in 7 days`);
    setText(this.senderLabel, counts?.senders === 1 ? "visitor" : "visitors");
    setText(this.errorMessage, error ?? "");
    this.copyButton.disabled = !isValid;
    if (this.manifest.value === manifest) return;
    this.manifest.value = manifest;
    this.manifest.rows = manifest.split("\n").length - 1;
    setText(this.copyButton, "Copy EventDefinition");
  }

  private setMode(isPicking: boolean): void {
    this.isPicking = isPicking;
    for (const [i, button] of this.modeButtons.entries()) button.ariaPressed = `${isPicking === (i === 0)}`;
  }

  /** Copies the manifest to the clipboard. If that fails, it selects the text for the user to copy. */
  private async copyManifest(): Promise<void> {
    try {
      await navigator.clipboard.writeText(this.manifest.value);
      setText(this.copyButton, "Copied");
    } catch {
      // The Clipboard API exists only in a secure context.
      this.manifest.focus();
      this.manifest.select();
      setText(this.copyButton, "Selected: press Ctrl+C or ⌘C");
    }
  }
}

/** Creates the text that the panel shows until an element is picked. */
function createInstructions(): Element {
  const kbd = (name: string) => h("kbd", {}, name);
  return h(
    "div",
    { className: "instructions" },
    h("h2", {}, "Click an element to name its clicks"),
    h("p", {}, "Past clicks count too. Choose Browse to open a menu or go to another page. This tab sends no events."),
    h("p", {}, kbd("Tab"), kbd("↑"), kbd("↓"), " move, ", kbd("Enter"), " picks, ", kbd("Esc"), " leaves this panel."),
  );
}
