type Tags = HTMLElementTagNameMap;

/** Creates an element. A string in `children` becomes a text node, so nothing from the page is parsed as HTML. */
export function h<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Tags[Tag]> = {},
  ...children: (Node | string)[]
): Tags[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Creates a button that shows the character `icon`, and has `label` as its tooltip and accessible name. */
export function createIconButton(icon: string, label: string, onclick: () => void): HTMLButtonElement {
  return h("button", { className: "icon-button", title: label, ariaLabel: label, onclick }, icon);
}

/** Sets the text of `node` only if it differs, so that an ARIA live region does not announce it again. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}
