// Shows one frame: the table as it stands after a deal or an event.

import { drawBoard } from "./board.js";
import { byId, html } from "./dom.js";
import { drawScoresheet } from "./scoresheet.js";
import { drawSeats } from "./seats.js";

// Browsers would break a line inside "6-3".
const unbroken = (text) =>
  text.split(/(\d-\d(?:@\d-\d)?)/).map((part, index) => (index % 2 ? html("span", {}, part) : part));

export function drawFrame(frame, { scoresheet, ownSeat, agents, alsoInSight }) {
  const { result, log } = frame;
  byId("title").textContent = frame.title;
  byId("boneyard").textContent = frame.boneyard;
  byId("count").hidden = frame.count === null;
  byId("count").lastChild.textContent = frame.count;
  byId("status").textContent = result
    ? `${result.text} ${result.match_end}`.trim()
    : (log.at(-1) ?? "The tiles are dealt.");
  byId("status").classList.toggle("result", Boolean(result));
  byId("log").replaceChildren(...log.map((turn) => html("li", {}, unbroken(turn))).reverse());
  drawScoresheet(scoresheet, frame);
  drawSeats(frame, ownSeat, agents);
  drawBoard(frame, alsoInSight);
}

/** Wait long enough for `frame` to be taken in, at the chosen pace. */
export function linger(frame, shortest = 0) {
  const pace = Math.max(Number(byId("pace").value), shortest);
  const milliseconds = pace * (frame.result ? 3 : frame.event?.kind === "draw" ? 0.5 : 1);
  return milliseconds && new Promise((resolve) => setTimeout(resolve, milliseconds));
}
