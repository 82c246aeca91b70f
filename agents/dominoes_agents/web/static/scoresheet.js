// The points of each round: those earned in play, and those of its end.

import { byId, html } from "./dom.js";

const row = (heading, cells, tag = "td") =>
  html("tr", {}, html("th", {}, heading), cells.map((cell) => html(tag, {}, cell)));

function earningsRows(round, earnings, sides) {
  const cells = sides.map((_, side) => {
    const sum = earnings.reduce((sum, award) => sum + (award.side === side ? award.points : 0), 0);
    return sum ? `+${sum}` : "";
  });
  return earnings.length ? [row(`${round} in play`, cells)] : [];
}

/** Only what has happened by `frame`: the server may be further on. */
export function drawScoresheet({ sides, rounds }, frame) {
  const ended = rounds.filter(({ round }) => round < frame.round + (frame.result ? 1 : 0));
  const rows = ended.flatMap(({ round, end, winner, points, earnings }) => {
    const cells = sides.map((_, side) => (side === winner ? `+${points}` : ""));
    const ending = end === "target" ? [] : [row(`${round} ${end}`, cells)];
    return [...earningsRows(round, earnings, sides), ...ending];
  });
  if (!frame.result) rows.push(...earningsRows(frame.round, frame.earnings, sides));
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
