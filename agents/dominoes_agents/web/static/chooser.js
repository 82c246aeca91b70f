// Lets the person pick a playable tile and, where it fits several ends, one of them.
//
// Enter plays whatever has the focus. So a move gets the focus only from the person, or from a hint
// that the person asked for. At all other times the focus rests on the status, where Enter is idle.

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

/** Orders moves as they lie on the table: from left to right, and then from top to bottom. */
function inReadingOrder({ place: [[x, y]] }, { place: [[otherX, otherY]] }) {
  return x - otherX || y - otherY;
}

function options() {
  const ends = all("#ends button");
  return ends.length ? ends : all("#own-hand button:enabled, #continue:not([hidden])");
}

/** Take the focus to the button that goes on, or else to the status, unless it is in a panel. */
export function restFocus() {
  const active = document.activeElement;
  if (active.closest("aside, #error, dialog") && active.checkVisibility()) return;
  byId(byId("continue").hidden ? "status" : "continue").focus({ preventScroll: true });
}

function nameEnd({ move, points }) {
  return `On the ${endOf(move)}${points === null ? "" : ` (+${points})`}`;
}

/** Mark the ends of the tile that is picked up, and the advised move. */
function markMoves() {
  const { choose, advised } = offer;
  const held = movesOf(pickedUp());
  for (const end of all("#ends button")) {
    end.classList.toggle("primary", !held.includes(advised) || end.value === advised.move);
  }
  for (const button of all("#own-hand button")) {
    button.classList.toggle("advised", Boolean(advised) && button === buttonOf(advised));
  }
  drawTargets(pickedUp() || !advised ? held : [advised], choose, advised);
}

/** Offer the ends that a tile of the hand fits, or with no tile the hand again. */
function pickUp(button) {
  pickedUp()?.removeAttribute("aria-pressed");
  button?.setAttribute("aria-pressed", true);
  const { choose, prompt, advised } = offer;
  const moves = movesOf(button);
  const ends = moves.map((move) =>
    html("button", { value: move.move, onclick: () => choose(move) }, nameEnd(move)),
  );
  const number = { 2: "two", 3: "three", 4: "four" }[moves.length];
  byId("status").textContent = button ? `${button.value} fits ${number} ends.` : prompt;
  byId("ends").replaceChildren(...ends);
  markMoves();
  (ends[moves.indexOf(advised)] ?? button)?.focus();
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
 * Mark a move on the table and in the hand. If the focus still rests, Enter then leads to that move.
 * If not, the person has chosen something since asking, and Enter must go on doing that.
 */
export function advise(wanted) {
  offer.advised = offer.moves.find(({ move }) => move === wanted);
  markMoves();
  if (document.activeElement !== byId("status")) return;
  const tile = buttonOf(offer.advised);
  if (tile === pickedUp()) return pickUp(tile);
  pickUp(null);
  tile.focus();
}

/** `choose` is called with one of `moves`, and must withdraw them. */
export function offerMoves(moves, prompt, choose) {
  offer = { moves: moves.toSorted(inReadingOrder), prompt, choose };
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
  restFocus();
}
