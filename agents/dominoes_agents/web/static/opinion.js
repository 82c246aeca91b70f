// An agent's value for each move: in full in the side panel, and in a line under the table.

import { byId, html, unbroken } from "./dom.js";
import { moveTile } from "./tiles.js";

/** An option for each of a table's agents. One that it lacks gives way to `search`. */
export function agentOptions(names, wanted, descriptions = {}) {
  const chosen = names.includes(wanted) ? wanted : "search";
  const textOf = (name) => (descriptions[name] ? `${name}: ${descriptions[name]}` : name);
  return names.map((name) => new Option(textOf(name), name, false, name === chosen));
}

export function offerAdvisers(names, wanted = byId("agent").value) {
  const offered = [...byId("agent").options].map(({ value }) => value);
  // Left alone if it can be, since the person may have it open.
  if (`${offered}` !== `${names}`) byId("agent").replaceChildren(...agentOptions(names, wanted));
}

/** The end that a move goes on: a number, or a double. */
export const endOf = (move) => move.split("@")[1] ?? move[0];

const tileOf = (move) => `${[move[0], move[2]].sort()}`;

/** "on the 6" where the move's tile fits another end too. */
function whereOf(move, moves) {
  const isAlone = moves.every((other) => other.move === move || tileOf(other.move) !== tileOf(move));
  return isAlone ? "" : `on the ${endOf(move)}`;
}

/** Whether a move costs anything, at the precision that people are shown. */
export const isCostly = ({ cost_text }) => /[1-9]/.test(cost_text);

function verdict({ agent, moves }, played) {
  const [{ move }] = moves;
  const best = `${move.slice(0, 3)} ${whereOf(move, moves)}`.trim();
  const made = moves.find((one) => one.move === played);
  if (moves.length === 1) return made ? "It was the only move." : "You have only one move.";
  if (!made) return `${agent} would play ${best}.`;
  return isCostly(made) ? `${agent} prefers ${best}, by ${made.cost_text}.` : `${agent} agrees.`;
}

function show(line, ...panel) {
  byId("advice").replaceChildren(...unbroken(line));
  byId("opinion").replaceChildren(...panel);
  byId("opinion").hidden = panel.length === 0;
  byId("opinion").ariaBusy = false;
}

export const clearOpinion = () => show("");

/** Any opinion that is shown stays, dimmed, so that the panel does not jump. */
export function awaitOpinion(agent) {
  byId("advice").textContent = `${agent} is thinking…`;
  byId("opinion").ariaBusy = true;
}

/** `played` marks the move that was made. */
export function drawOpinion(opinion, played) {
  const rows = opinion.moves.map(({ move, text, points, cost }) => {
    const notes = [cost === 0 && "best", move === played && "played"];
    const gain = points > 0 && html("b", {}, ` +${points}`);
    return html(
      "tr",
      {},
      html("td", {}, moveTile(move)),
      html("th", {}, move, gain, html("small", {}, whereOf(move, opinion.moves))),
      html("td", { class: "note" }, notes.filter(Boolean).join(", ")),
      html("td", {}, text),
    );
  });
  const hasPoints = opinion.moves.some(({ points }) => points > 0);
  const meaning = [opinion.meaning, hasPoints && " After + is what a move scores at once."];
  show(
    verdict(opinion, played),
    html("h2", {}, `${opinion.agent}: ${opinion.value_name}`),
    html("table", {}, rows),
    html("p", { class: "remark" }, meaning),
    ...opinion.notes.map((note) => html("p", { class: "remark" }, note)),
  );
}
