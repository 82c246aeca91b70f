// Shows one frame: the table as it stands after a deal or an event.

import { drawBoard } from "./board.js";
import { byId, html, unbroken, updateChildren } from "./dom.js";
import { drawSeats } from "./seats.js";

function statusOf({ result, log, tiles, opening, seats, event }, thinking) {
  if (result) return [result.text, result.match_end];
  const isOpening = tiles.length === 0 || (tiles.length === 1 && event?.kind === "play");
  return [
    log.at(-1) ?? "The tiles are dealt.",
    isOpening && opening,
    seats[thinking] && `${seats[thinking].name} is thinking…`,
  ];
}

function drawCount({ count, sum }) {
  byId("count").hidden = count === null;
  byId("count").firstElementChild.textContent = count;
  byId("sum").textContent = sum;
}

function drawLog({ opening, log }) {
  const turns = [opening, ...log].filter(Boolean).reverse();
  const [move, tile, double] = turns.join().match(/(\d-\d)@(\d-\d)/) ?? [];
  byId("log").replaceChildren(...turns.map((turn) => html("li", {}, unbroken(turn))));
  byId("notation").hidden = !move;
  byId("notation").textContent = `${move} is ${tile} laid on the double ${double}.`;
}

/** `notes` go on the seats' name plates, and `thinking` is a seat that is waited for. */
export function drawFrame(frame, { ownSeat, notes, thinking, ...places }) {
  byId("title").textContent = frame.title;
  byId("boneyard").textContent = frame.boneyard;
  byId("status").replaceChildren(...unbroken(statusOf(frame, thinking).filter(Boolean).join(" ")));
  byId("status").classList.toggle("result", Boolean(frame.result));
  drawCount(frame);
  drawLog(frame);
  drawSeats(frame, ownSeat, notes, thinking);
  drawBoard(frame, places);
}

export function drawRules(sentences) {
  updateChildren(byId("rules"), sentences.map((sentence) => html("li", {}, sentence)));
}

/** On a phone the panels lie below the table, which is then off screen. */
export const revealTable = () => byId("stage").scrollIntoView({ block: "nearest" });

export function clearTable() {
  byId("title").textContent = "Dominoes";
  byId("count").hidden = byId("notation").hidden = true;
  byId("status").classList.remove("result");
  for (const id of ["about", "boneyard", "seats", "status", "log", "scoresheet", "rules"]) {
    byId(id).replaceChildren();
  }
  drawBoard({ tiles: [] });
}

/** Wait long enough for `frame` to be taken in, at the chosen pace. */
export function linger(frame, shortest = 0) {
  const pace = Math.max(Number(byId("pace").value), shortest);
  const milliseconds = pace * (frame.result ? 3 : frame.event?.kind === "draw" ? 0.5 : 1);
  return milliseconds && new Promise((resolve) => setTimeout(resolve, milliseconds));
}
