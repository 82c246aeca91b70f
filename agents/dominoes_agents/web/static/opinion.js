// An agent's value for each move.

import { byId, html } from "./dom.js";
import { moveTile } from "./tiles.js";

/** `played` marks the move that was made. No opinion hides the panel. */
export function drawOpinion(opinion, played) {
  const panel = byId("opinion");
  panel.hidden = !opinion;
  panel.ariaBusy = false;
  if (!opinion) return panel.replaceChildren();
  const rows = opinion.moves.map(({ move, value, text }) => {
    const notes = [value === opinion.moves[0].value && "best", move === played && "played"];
    return html(
      "tr",
      {},
      html("td", {}, moveTile(move)),
      html("th", {}, move),
      html("td", { class: "note" }, notes.filter(Boolean).join(", ")),
      html("td", {}, text),
    );
  });
  const heading = html("h2", {}, `${opinion.agent}: ${opinion.value_name}`);
  panel.replaceChildren(heading, html("table", {}, rows));
}
