// Builds elements. Children that are strings become text nodes, so nothing is ever read as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const haveSameShell = (one, other) => one.cloneNode().isEqualNode(other.cloneNode());

/**
 * Like `replaceChildren`, but a node that is there already stays, and so keeps the focus and any
 * click that is under way. It keeps its listeners too, so its attributes must say what it does.
 */
export function updateChildren(parent, children) {
  const present = [...parent.childNodes];
  for (const [index, child] of children.entries()) {
    const old = present[index];
    if (!old) parent.append(child);
    else if (haveSameShell(old, child)) updateChildren(old, [...child.childNodes]);
    else old.replaceWith(child);
  }
  for (const old of present.slice(children.length)) old.remove();
}

export const classes = (...names) => names.filter(Boolean).join(" ");

/** Text as children. Left to themselves, browsers would break a line inside "6-3". */
export const unbroken = (text) =>
  text
    .split(/(\d-\d(?:@\d-\d)?)/)
    .map((part, index) => (index % 2 ? html("span", { class: "move" }, part) : part));
