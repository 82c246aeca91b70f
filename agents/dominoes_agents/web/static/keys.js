// The keyboard. The page's keys work wherever the focus is, except in a dialog.

const isArrow = ({ key }) => key.startsWith("Arrow");

// Held down, Enter would press one button after another as the focus moves on.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});

/** Call `actions[key]` with the event of a plain key press. Only the arrows repeat. */
export function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isChord || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (!event.repeat || isArrow(event)) action(event);
  });
}

/** Move the focus `step` places along `elements`, round and round. */
export function moveFocus(elements, step) {
  const index = elements.indexOf(document.activeElement);
  elements.at(index < 0 ? Math.min(step, 0) : (index + step) % elements.length)?.focus();
}
