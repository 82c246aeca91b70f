// Lets the person pick a playable tile and, where it fits several ends, one of them.

import { drawTargets } from "./board.js";
import { byId, html, onKeys } from "./dom.js";

let cancelEnd = () => {};

function moveFocus(step) {
  const options = [...document.querySelectorAll("#ends button")];
  if (!options.length) options.push(...document.querySelectorAll("#own-hand button:enabled"));
  const index = options.indexOf(document.activeElement) + step;
  options.at(index % options.length)?.focus();
}

export function chooseByKeys() {
  onKeys({
    ArrowLeft: () => moveFocus(-1),
    ArrowRight: () => moveFocus(1),
    Escape: () => cancelEnd(),
  });
}

function clearEnds() {
  drawTargets([]);
  byId("ends").replaceChildren();
  document.querySelector("#own-hand [aria-pressed]")?.removeAttribute("aria-pressed");
  cancelEnd = () => {};
}

export function withdrawMoves() {
  clearEnds();
  byId("own-hand")?.classList.remove("choosing");
  for (const button of document.querySelectorAll("#own-hand button")) button.disabled = true;
}

function nameEnd({ move, points }) {
  const double = move.split("@")[1];
  return `On the ${double ?? move[0]}${points === null ? "" : ` (+${points})`}`;
}

/** Mark a tile in the hand with the most that it can score. */
function markPoints(button, moves) {
  const most = Math.max(0, ...moves.map(({ points }) => points));
  if (!most) return;
  button.append(html("span", { class: "bubble gain" }, `+${most}`));
  button.ariaLabel = `${button.value}, scores ${moves.length > 1 ? "up to " : ""}${most}`;
}

function offerEnds(button, moves, prompt, play) {
  clearEnds();
  button.ariaPressed = true;
  const ends = moves.map((move) =>
    html("button", { class: "primary", onclick: () => play(move) }, nameEnd(move)),
  );
  const number = { 2: "two", 3: "three", 4: "four" }[moves.length];
  byId("status").textContent = `${button.value} fits ${number} ends.`;
  byId("ends").replaceChildren(...ends);
  drawTargets(moves, play);
  ends[0].focus();
  cancelEnd = () => {
    clearEnds();
    byId("status").textContent = prompt;
    button.focus();
  };
}

/** `play` is called once, with the chosen one of `moves`. */
export function offerMoves(moves, prompt, play) {
  const choose = (move) => {
    withdrawMoves();
    play(move);
  };
  byId("status").textContent = prompt;
  byId("own-hand").classList.add("choosing");
  for (const button of byId("own-hand").children) {
    const fitting = moves.filter(({ tile }) => tile.join("-") === button.value);
    button.disabled = fitting.length === 0;
    markPoints(button, fitting);
    button.onclick = () => {
      if (fitting.length === 1) choose(fitting[0]);
      else if (button.ariaPressed) cancelEnd();
      else offerEnds(button, fitting, prompt, choose);
    };
  }
  if (!document.activeElement.closest("aside")) {
    document.querySelector("#own-hand button:enabled").focus({ preventScroll: true });
  }
}
