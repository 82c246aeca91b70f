// The points of each round: those earned in play, and those of its end.

import { byId, html, updateChildren } from "./dom.js";
import { nameTag } from "./names.js";

const row = (heading, cells) => html("tr", {}, html("th", {}, heading), cells);
const figures = (cells) => cells.map((cell) => html("td", {}, cell));

function earningsRows(round, earnings, sides) {
  const cells = sides.map((_, side) => {
    const sum = earnings.reduce((sum, award) => sum + (award.side === side ? award.points : 0), 0);
    return sum ? `+${sum}` : "";
  });
  return earnings.length ? [row(`${round} in play`, figures(cells))] : [];
}

function endingRow({ round, end, winner, tied, points }, sides, showResult) {
  const onclick = () => showResult(round);
  const button = html("button", { title: `Show how round ${round} ended`, onclick }, `${round} ${end}`);
  const words = end === "target" ? "reached in play" : winner === null && (tied ? "tied" : "no winner");
  if (words) return row(button, html("td", { class: "remark", colspan: sides.length }, words));
  return row(button, figures(sides.map((_, side) => (side === winner ? `+${points}` : ""))));
}

/** Only what has happened by `frame`: the server may be further on. `showResult` gets a round. */
export function drawScoresheet({ sides, rounds }, frame, showResult) {
  const ended = rounds.filter(({ round }) => round < frame.round + (frame.result ? 1 : 0));
  const rows = ended.flatMap((played) => [
    ...earningsRows(played.round, played.earnings, sides),
    endingRow(played, sides, showResult),
  ]);
  if (!frame.result) rows.push(...earningsRows(frame.round, frame.earnings, sides));
  const totals = sides.map((_, side) => frame.seats[side].score);
  const headings = sides.map((name) => html("th", {}, nameTag(name, sides)));
  const sheet = byId("scoresheet");
  const table = html(
    "table",
    {},
    html("thead", {}, row("Round", headings)),
    html("tbody", {}, rows),
    html("tfoot", {}, row("Total", figures(totals))),
  );
  const height = sheet.scrollHeight;
  updateChildren(sheet, [table]);
  // A new row is brought into sight, unless that would move a button that is about to be pressed.
  const isInUse = sheet.matches(":hover, :focus-within");
  if (sheet.scrollHeight > height && !isInUse) sheet.scrollTop = sheet.scrollHeight;
}
