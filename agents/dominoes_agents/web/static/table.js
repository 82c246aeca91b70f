// Shows one frame: the table as it stands after a deal or an event.

import { drawBoard } from "./board.js";
import { byId, html, unbroken } from "./dom.js";
import { drawScoresheet } from "./scoresheet.js";
import { drawSeats } from "./seats.js";

function statusOf({ result, log, tiles, opening, seats }, thinking) {
  if (result) return [result.text, result.match_end];
  return [
    log.at(-1) ?? "The tiles are dealt.",
    tiles.length <= 1 && opening,
    seats[thinking] && `${seats[thinking].name} is thinking…`,
  ];
}

/** `notes` go on the seats' name plates, and `thinking` is a seat that is waited for. */
export function drawFrame(frame, { scoresheet, ownSeat, notes, thinking, alsoInSight }) {
  const turns = [frame.opening, ...frame.log].filter(Boolean).reverse();
  byId("title").textContent = frame.title;
  byId("boneyard").textContent = frame.boneyard;
  byId("count").hidden = frame.count === null;
  byId("count").lastChild.textContent = frame.count;
  byId("status").replaceChildren(...unbroken(statusOf(frame, thinking).filter(Boolean).join(" ")));
  byId("status").classList.toggle("result", Boolean(frame.result));
  byId("log").replaceChildren(...turns.map((turn) => html("li", {}, unbroken(turn))));
  drawScoresheet(scoresheet, frame);
  drawSeats(frame, ownSeat, notes, thinking);
  drawBoard(frame, alsoInSight);
}

export function drawRules(sentences) {
  byId("rules").replaceChildren(...sentences.map((sentence) => html("li", {}, sentence)));
}

export function clearTable() {
  byId("title").textContent = "Dominoes";
  byId("count").hidden = true;
  byId("status").classList.remove("result");
  for (const id of ["boneyard", "seats", "log", "scoresheet", "rules"]) byId(id).replaceChildren();
  drawBoard({ tiles: [] });
}

/** Wait long enough for `frame` to be taken in, at the chosen pace. */
export function linger(frame, shortest = 0) {
  const pace = Math.max(Number(byId("pace").value), shortest);
  const milliseconds = pace * (frame.result ? 3 : frame.event?.kind === "draw" ? 0.5 : 1);
  return milliseconds && new Promise((resolve) => setTimeout(resolve, milliseconds));
}
