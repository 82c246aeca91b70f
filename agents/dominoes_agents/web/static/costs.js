// A match's moves, ranked by what the adviser thinks they cost. They come in one at a time.

import { get } from "./api.js";
import { byId, html } from "./dom.js";
import { showErrorIn } from "./errors.js";
import { shortName } from "./names.js";
import { isCostly } from "./opinion.js";

const list = byId("costs");
const opinions = new Map();
/** What is being ranked, or has been. */
let ranking;
let lastVisited;
/** Whether the worst move was asked for before it was known. */
let isWorstAwaited = false;

function awaitWorst(isAwaited) {
  isWorstAwaited = isAwaited;
  byId("worst").textContent = isAwaited ? "Ranking…" : "Worst";
}

/** The adviser is asked about each play only once. */
export async function opinionOf({ match, round, step }, agent) {
  const key = JSON.stringify([match, round, step, agent]);
  if (!opinions.has(key)) {
    opinions.set(key, await get(`records/${match}/rounds/${round}/opinion`, { agent, step }));
  }
  return opinions.get(key);
}

/** Offer a match's agents as those whose moves are ranked. */
export function offerMovers(agents, wanted = byId("mover").value) {
  const options = [...new Set(agents)].map((name) => new Option(`by ${name}`, name));
  byId("mover").replaceChildren(new Option("by anyone", ""), ...options);
  byId("mover").value = agents.includes(wanted) ? wanted : "";
}

function addRow({ round, step, move }, name, { cost, cost_text }, goTo) {
  const button = html(
    "button",
    { value: `${round}/${step}` },
    html("span", {}, name),
    html("span", {}, move),
    html("small", {}, `round ${round}`),
    html("b", {}, `−${cost_text}`),
  );
  const row = Object.assign(html("li", {}, button), { cost });
  button.onclick = () => {
    lastVisited = row;
    list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
    goTo(round, step);
  };
  list.insertBefore(row, [...list.children].find((other) => other.cost < cost) ?? null);
}

function describeRanking(agent, judged, unit) {
  const changed = list.childElementCount;
  if (!judged) return "There is no choice to judge.";
  if (!changed) return `${agent} would change none of ${judged} choices.`;
  return `${agent} would change ${changed} of ${judged} choices. Cost: ${unit}.`;
}

/** Stop any ranking, and empty the list. */
export function clearRanking() {
  [ranking, lastVisited, list.ariaBusy] = [null, null, false];
  list.replaceChildren();
  byId("costs-note").replaceChildren();
  showErrorIn(byId("costs-error"), null);
}

/** Start ranking, unless that is done or under way. `goTo` gets a chosen move's round and step. */
export async function rankMoves({ match, decisions, agents, names, hidden }, agent, goTo) {
  const mover = byId("mover").value;
  const key = JSON.stringify([match, agent, mover]);
  if (ranking?.key === key) return;
  clearRanking();
  const own = (ranking = { key });
  const judged = decisions.filter(({ seat }) => !mover || agents[seat] === mover);
  const nameOf = ({ seat }) => shortName(agents[seat], agents) + names[seat].slice(agents[seat].length);
  const note = byId("costs-note");
  let unit;
  list.ariaBusy = true;
  for (const [done, decision] of judged.entries()) {
    const progress = html("progress", { value: done, max: judged.length });
    note.replaceChildren(`${agent} has judged ${done} of ${judged.length} choices…`, progress);
    const [{ value: opinion, reason: error }] = await Promise.allSettled([
      opinionOf({ match, ...decision }, agent),
    ]);
    if (ranking !== own) return;
    if (error) {
      [ranking, list.ariaBusy, note.textContent] = [null, false, ""];
      awaitWorst(false);
      return showErrorIn(byId("costs-error"), error);
    }
    const made = opinion.moves.find(({ move }) => move === decision.move);
    if (isCostly(made)) addRow(decision, nameOf(decision), made, goTo);
    unit = opinion.value_name;
  }
  [list.ariaBusy, lastVisited] = [false, null];
  note.textContent = hidden.includes(mover)
    ? `${mover}'s hand is hidden by --seat, so its moves cannot be judged.`
    : describeRanking(agent, judged.length, unit);
  if (isWorstAwaited) visitCostly(false);
}

/** Go to the next costliest move, or `back` to the one before, as soon as all are ranked. */
export function visitCostly(back) {
  awaitWorst(list.ariaBusy === "true");
  if (isWorstAwaited) return;
  const row = back ? lastVisited?.previousElementSibling : lastVisited?.nextElementSibling;
  (row ?? list.firstElementChild)?.firstChild.click();
}

/** Someone who has gone on to another step no longer waits for the worst. */
export function markCostly({ round, step }) {
  awaitWorst(false);
  for (const button of list.querySelectorAll("button")) {
    button.ariaCurrent = button.value === `${round}/${step}`;
  }
}
