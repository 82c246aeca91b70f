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

export const classes = (...names) => names.filter(Boolean).join(" ");

export function showError(error, box = byId("error")) {
  box.textContent = error ? `${error.message[0].toUpperCase()}${error.message.slice(1)}.` : "";
  box.hidden = !error;
}

/** Call `actions[key]` for a plain key press, unless a dialog or a field needs it. */
export function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isChord || event.target.closest("select, input, dialog[open]")) return;
    event.preventDefault();
    action();
  });
}
