// Says what went wrong: in a banner above the table, or in a box beside what it concerns.

import { byId } from "./dom.js";

/** No error hides the box. */
export function showErrorIn(box, error) {
  box.textContent = error ? `${error.message.replace(/^(the|there) /, capital)}.` : "";
  box.hidden = !error;
}

// Only our own first words, since an agent's or a file's name must stay as it is typed.
const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** `remedy` is called by a button with its `label`. No error hides the banner. */
export function showError(error, label, remedy) {
  showErrorIn(byId("error-text"), error);
  byId("error").hidden = !error;
  Object.assign(byId("remedy"), { hidden: !remedy, textContent: label ?? "", onclick: remedy });
  if (error) byId("error").scrollIntoView({ block: "nearest" });
  if (remedy) byId("remedy").focus();
}

byId("dismiss").onclick = () => showError(null);
