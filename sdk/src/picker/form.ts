import type { Click } from "../plugin";
import { suggestEventName } from "./definition";
import { createIconButton, h } from "./dom";
import { type Attribute, attributes, type WebSelector } from "./selector";
import { getSelectorOptions } from "./selector-options";

const labels: Record<Attribute, string> = {
  domain: "Domain",
  path: "Path",
  query: "Query",
  xpath: "XPath",
  value: "Text",
  index: "Index",
  link: "Link",
};

/**
 * The form that edits the event name and the selector of a picked element. It is part of the picker, the browser
 * overlay of `footfall pick`. A selector has a pattern for each attribute of a click, such as its path or its list
 * index.
 */
export interface Form {
  element: HTMLElement;
  nameInput: HTMLInputElement;
  /** Returns the attributes whose inputs are not empty. */
  getSelector(): WebSelector;
}

/** Creates the form for `click`. It calls `onChange` when an attribute changes. */
export function createForm(click: Click, onChange: () => void): Form {
  const rows = attributes.map((attribute) => createAttributeRow(attribute, click, onChange));
  const nameInput = h("input", { id: "event", value: suggestEventName(click), maxLength: 256, autocomplete: "off" });
  return {
    nameInput,
    element: h(
      "div",
      { className: "form" },
      h("label", { htmlFor: "event", className: "heading" }, "Event name"),
      nameInput,
      h("div", { className: "heading" }, "Match clicks by", h("span", {}, "− looser   + tighter   * any text")),
      ...rows.map((row) => row.element),
    ),
    getSelector: () =>
      Object.fromEntries(
        rows
          .filter(({ input }) => input.value !== "")
          .map(({ attribute, input }) => [attribute, attribute === "index" ? Number(input.value) : input.value]),
      ),
  };
}

/** Creates the input for `attribute`, with two buttons that step through its suggested values. */
function createAttributeRow(attribute: Attribute, click: Click, onChange: () => void) {
  const { values, initialIndex } = getSelectorOptions(attribute, click);
  const input = h("input", { id: attribute, placeholder: "any", spellcheck: false, autocomplete: "off" });
  const loosenButton = createIconButton("−", `Loosen ${labels[attribute]}`, () => selectOption(selectedIndex + 1));
  const tightenButton = createIconButton("+", `Tighten ${labels[attribute]}`, () => selectOption(selectedIndex - 1));
  let selectedIndex = initialIndex;

  /** Shows the suggested value at `index`, which is clamped to the list, and calls `onChange`. */
  function selectOption(index: number) {
    input.value = values[Math.min(Math.max(index, 0), values.length - 1)] ?? "";
    syncWithInput();
    onChange();
  }

  /**
   * Updates `selectedIndex` and the buttons from the input. A typed value that is not in `values` leaves
   * `selectedIndex` unchanged, so the buttons continue from the last suggested value.
   */
  function syncWithInput() {
    if (values.includes(input.value)) selectedIndex = values.indexOf(input.value);
    // The disabled attribute would make a button lose the keyboard focus.
    loosenButton.ariaDisabled = `${input.value === ""}`;
    tightenButton.ariaDisabled = `${input.value === values[0]}`;
    input.title = input.value;
  }

  input.value = values[initialIndex] ?? "";
  input.oninput = () => {
    syncWithInput();
    onChange();
  };
  syncWithInput();
  const label = h("label", { htmlFor: attribute }, labels[attribute]);
  const element = h("div", { className: "row" }, label, input, loosenButton, tightenButton);
  return { attribute, input, element };
}
