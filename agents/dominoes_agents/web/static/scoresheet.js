// The points of each finished round.

import { byId, html } from "./dom.js";

const row = (heading, cells, tag = "td") =>
  html("tr", {}, html("th", {}, heading), cells.map((cell) => html(tag, {}, cell)));

/** Only the rounds that have ended by `frame`: the server may be further on. */
export function drawScoresheet({ sides, rounds }, frame) {
  const ended = rounds.filter(({ round }) => round < frame.round + (frame.result ? 1 : 0));
  const rows = ended.map(({ round, end, winner, points }) =>
    row(`${round} ${end}`, sides.map((_, side) => (side === winner ? `+${points}` : ""))),
  );
  const totals = sides.map((_, side) => frame.seats[side].score);
  const sheet = byId("scoresheet");
  sheet.replaceChildren(
    html(
      "table",
      {},
      html("thead", {}, row("Round", sides, "th")),
      html("tbody", {}, rows),
      html("tfoot", {}, row("Total", totals)),
    ),
  );
  sheet.scrollTop = sheet.scrollHeight;
}
