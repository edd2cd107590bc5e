/** Text only ever enters the page through here, as text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

export function button(className: string, label: string, onClick: () => void): HTMLButtonElement {
  const node = Object.assign(element("button", className, label), { type: "button" });
  node.addEventListener("click", ({ detail }) => {
    // A double click would add two cells, or end an agent that was only to stop.
    if (detail <= 1) onClick();
  });
  return node;
}
