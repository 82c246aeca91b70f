// Lets the person pick a playable tile and, where it fits several ends, one of them.

import { drawTargets } from "./board.js";
import { byId, html } from "./dom.js";
import { moveFocus, onKeys } from "./keys.js";
import { endOf } from "./opinion.js";

/** The moves on offer, with the `prompt`, what to `choose` them by, and any that is `advised`. */
let offer = null;

const all = (selector) => [...document.querySelectorAll(selector)];
const buttonOf = ({ tile }) => document.querySelector(`#own-hand [value="${tile.join("-")}"]`);
const movesOf = (button) => offer.moves.filter((move) => buttonOf(move) === button);
const pickedUp = () => document.querySelector("#own-hand [aria-pressed]");

function options() {
  const ends = all("#ends button");
  return ends.length ? ends : all("#own-hand button:enabled, #continue:not([hidden])");
}

/** Focus what comes next, unless the person is busy elsewhere. The status holds it in between. */
export function takeFocus() {
  const active = document.activeElement;
  if (active.closest("aside, #error, dialog") && active.checkVisibility()) return;
  (options()[0] ?? byId("status")).focus({ preventScroll: true });
}

function nameEnd({ move, points }) {
  return `On the ${endOf(move)}${points === null ? "" : ` (+${points})`}`;
}

/** Outline the ends of the tile that is picked up; with none, only the advised move. */
function markMoves() {
  const { choose, advised } = offer;
  const moves = pickedUp() ? movesOf(pickedUp()) : [];
  for (const [index, end] of all("#ends button").entries()) {
    end.classList.toggle("primary", !moves.includes(advised) || moves[index] === advised);
  }
  drawTargets(pickedUp() || !advised ? moves : [advised], choose, advised);
}

/** Offer the ends that a tile of the hand fits, or with no tile the hand again. */
function pickUp(button) {
  pickedUp()?.removeAttribute("aria-pressed");
  button?.setAttribute("aria-pressed", true);
  const { choose, prompt } = offer;
  const moves = button ? movesOf(button) : [];
  const ends = moves.map((move) => html("button", { onclick: () => choose(move) }, nameEnd(move)));
  const number = { 2: "two", 3: "three", 4: "four" }[moves.length];
  byId("status").textContent = button ? `${button.value} fits ${number} ends.` : prompt;
  byId("ends").replaceChildren(...ends);
  markMoves();
  byId("ends").querySelector(".primary")?.focus();
}

function putBack() {
  const button = pickedUp();
  if (!button) return;
  pickUp(null);
  button.focus();
}

/** The second click of a double-click would land on whatever has taken the first one's place. */
function dropRepeatedClick(event) {
  if (event.detail > 1) event.stopPropagation();
}

export function prepareChooser() {
  byId("stage").addEventListener("click", dropRepeatedClick, { capture: true });
  onKeys({
    ArrowLeft: () => moveFocus(options(), -1),
    ArrowRight: () => moveFocus(options(), 1),
    Escape: putBack,
  });
}

export function withdrawMoves() {
  offer = null;
  drawTargets([]);
  byId("ends").replaceChildren();
  byId("own-hand")?.classList.remove("choosing");
  for (const button of all("#own-hand button")) button.disabled = true;
}

/** Mark a tile in the hand with the most that it can score. */
function markPoints(button, moves) {
  const most = Math.max(0, ...moves.map(({ points }) => points));
  if (!most) return;
  button.append(html("span", { class: "bubble gain" }, `+${most}`));
  button.ariaLabel = `${button.value}, scores ${moves.length > 1 ? "up to " : ""}${most}`;
}

/**
 * Outline a move on the table. Its tile takes the focus only from `askedFrom`, where the focus was
 * when the hint was asked for: Enter must go on doing what the person has chosen since.
 */
export function advise(wanted, askedFrom) {
  offer.advised = offer.moves.find(({ move }) => move === wanted);
  markMoves();
  const isIdle = document.activeElement === askedFrom && !askedFrom.closest("aside");
  if (isIdle && !pickedUp()) buttonOf(offer.advised).focus();
}

/** `choose` is called with one of `moves`, and must withdraw them. */
export function offerMoves(moves, prompt, choose) {
  offer = { moves, prompt, choose };
  byId("status").textContent = prompt;
  byId("own-hand").classList.add("choosing");
  for (const button of byId("own-hand").children) {
    const fitting = movesOf(button);
    button.disabled = fitting.length === 0;
    markPoints(button, fitting);
    button.onclick = () => {
      if (fitting.length === 1) choose(fitting[0]);
      else if (button === pickedUp()) putBack();
      else pickUp(button);
    };
  }
  takeFocus();
}
