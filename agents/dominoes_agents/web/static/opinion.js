// An agent's value for each move.

import { byId, html } from "./dom.js";
import { moveTile } from "./tiles.js";

/** An option for each of a table's agents. One that it lacks gives way to `search`. */
export function agentOptions(names, wanted) {
  const chosen = names.includes(wanted) ? wanted : "search";
  return names.map((name) => new Option(name, name, false, name === chosen));
}

export function offerAdvisers(names, wanted = byId("agent").value) {
  const offered = [...byId("agent").options].map(({ value }) => value);
  // Left alone if it can be, since the person may have it open.
  if (`${offered}` !== `${names}`) byId("agent").replaceChildren(...agentOptions(names, wanted));
}

/** `played` marks the move that was made. No opinion hides the panel. */
export function drawOpinion(opinion, played) {
  const panel = byId("opinion");
  panel.hidden = !opinion;
  panel.ariaBusy = false;
  if (!opinion) return panel.replaceChildren();
  const rows = opinion.moves.map(({ move, value, text, points }) => {
    const notes = [value === opinion.moves[0].value && "best", move === played && "played"];
    return html(
      "tr",
      {},
      html("td", {}, moveTile(move)),
      html("th", {}, move, points > 0 && html("b", {}, ` +${points}`)),
      html("td", { class: "note" }, notes.filter(Boolean).join(", ")),
      html("td", {}, text),
    );
  });
  const heading = html("h2", {}, `${opinion.agent}: ${opinion.value_name}`);
  panel.replaceChildren(heading, html("table", {}, rows));
}
