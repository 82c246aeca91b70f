// The dialog that lists a file's matches. Each is a link to its address.

import { get } from "./api.js";
import { byId, html } from "./dom.js";
import { showErrorIn } from "./errors.js";
import { moveFocus } from "./keys.js";

const { group, table, first } = byId("matches").querySelector("form").elements;
const rows = byId("match-rows");
let latest;
/** The key under which the tab remembers the filter, for as long as the file looks the same. */
let memory;

export const inFull = (number) => number.toLocaleString("en");

/** The end of an address that has an agent's moves ranked. */
export const rankedBy = (mover) => (mover ? `?by=${encodeURIComponent(mover)}` : "");

function drawRow({ match, fault, sides, scores, winner, outcome, table: rules }) {
  const score = (name, side) =>
    html("span", { class: side === winner && "winner" }, `${name} `, html("b", {}, scores[side]));
  const parts = fault
    ? [html("span", { class: "fault" }, fault)]
    : [
        html("span", { class: "sides" }, sides.map(score)),
        html("span", { class: "outcome" }, outcome, table.length > 2 && html("small", {}, rules)),
      ];
  const href = `#${match}${rankedBy(group.value.match(/^lost by (.*)/s)?.[1])}`;
  return html("li", {}, html("a", { href, "data-match": match }, html("span", {}, match), parts));
}

function listGroups(sizes, chosen = group.value) {
  const options = Object.entries({ ...(chosen && { [chosen]: 0 }), ...sizes }).map(
    ([name, size]) => new Option(`${name} (${inFull(size)})`, name, false, name === chosen),
  );
  group.replaceChildren(group.options[0], ...options);
  group.value = chosen;
}

/** List the matches afresh, or add those from `next` on. */
async function list(next) {
  const query = { group: group.value, table: table.value, first: next ?? first.value };
  sessionStorage.setItem(memory, JSON.stringify({ ...query, first: first.value }));
  const request = (latest = get("records", query));
  const [{ value: answer, reason: error }] = await Promise.allSettled([request]);
  if (latest !== request) return;
  showErrorIn(byId("matches-error"), error);
  if (error) return;
  const added = answer.rows.map(drawRow);
  if (!next) rows.replaceChildren();
  rows.append(...added);
  if (next) added[0].firstChild.focus();
  listGroups(answer.groups);
  byId("listed").textContent = `${inFull(rows.childElementCount)} of ${inFull(answer.selected)}`;
  Object.assign(byId("more"), { hidden: !answer.next, onclick: () => list(answer.next) });
}

/** Opens with the focus on the `current` match, where that is listed. */
export async function openMatches(current) {
  byId("matches").showModal();
  if (!rows.childElementCount) await list();
  (rows.querySelector(`[data-match="${current}"]`) ?? rows.querySelector("a"))?.focus();
}

function restoreFilter() {
  const last = JSON.parse(sessionStorage.getItem(memory));
  if (!last) return;
  listGroups({}, last.group);
  [table.value, first.value] = [last.table, last.first];
}

export function prepareMatches({ tables, count }) {
  const dialog = byId("matches");
  table.append(...tables.map((name) => new Option(name, name)));
  table.closest("label").hidden = tables.length < 2;
  first.max = count;
  memory = JSON.stringify([tables, count]);
  restoreFilter();
  group.onchange = table.onchange = () => list();
  first.oninput = () => first.validity.valid && list();
  first.form.onsubmit = (event) => {
    event.preventDefault();
    rows.querySelector("a")?.focus();
  };
  rows.onclick = ({ target }) => target.closest("a") && dialog.close();
  rows.onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    moveFocus([...rows.querySelectorAll("a")], step);
  };
  byId("matches-close").onclick = () => dialog.close();
}
