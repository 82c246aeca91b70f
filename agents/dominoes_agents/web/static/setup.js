// The dialog that starts a match.

import { get, post } from "./api.js";
import { byId, html } from "./dom.js";
import { showErrorIn } from "./errors.js";
import { agentOptions } from "./opinion.js";

const dialog = byId("setup");
const form = dialog.querySelector("form");
const { variant, seating, target, level } = form.elements;
let setup;
/** The latest request. The answer to any other, or to a cancelled one, is dropped. */
let latest;

const tableName = () => `${variant.value}-${seating.value}`;
const opponentBoxes = () => [...byId("opponents").querySelectorAll("select")];
const opponents = () => opponentBoxes().map((box) => box.value);

const choices = () => ({
  table: tableName(),
  target: target.valueAsNumber,
  level: level.value,
  opponents: opponents(),
  seat: setup.seat % setup.tables[tableName()].places.length,
});

function explainLevel() {
  const { meaning, asks_agent: asksAgent } = setup.levels[level.value];
  byId("about-level").textContent = meaning;
  for (const box of opponentBoxes()) box.disabled = box.dataset.role === "Opponent" && !asksAgent;
}

function listOpponents(chosen) {
  const { places, agents } = setup.tables[tableName()];
  const fields = places.slice(1).map((place, index) => {
    const options = agentOptions(agents, chosen[index] ?? chosen[0], setup.descriptions);
    const role = seating.value === "pairs" && place === "north" ? "Partner" : "Opponent";
    const box = html("select", { name: place, "data-role": role }, options);
    return html("label", {}, `${role}, ${place}`, box);
  });
  byId("opponents").replaceChildren(...fields);
  explainLevel();
}

function listSeatings() {
  const options = [...seating.options];
  for (const option of options) option.disabled = !setup.tables[`${variant.value}-${option.value}`];
  if (!setup.tables[tableName()]) seating.value = options.findLast((one) => !one.disabled).value;
}

function listLevels(chosen) {
  for (const name of Object.keys(setup.levels)) level.add(new Option(name, name, false, name === chosen));
}

/** The target has a box of its own. */
function listHouseRules({ target: _, ...others }) {
  const rules = Object.entries(others).map((rule) => rule.join("="));
  byId("house-rules").textContent = `House rules, from the command line: ${rules.join(", ")}.`;
  byId("house-rules").hidden = rules.length === 0;
}

function showDealing(isDealing) {
  Object.assign(byId("deal"), { ariaDisabled: isDealing, textContent: isDealing ? "Dealing…" : "Deal" });
}

/** Resolves to the answer, or to nothing if that is a refusal or no longer wanted. */
async function ask(path, body) {
  const request = (latest = post(path, body));
  showErrorIn(byId("setup-error"), null);
  showDealing(path === "matches");
  const [{ value, reason }] = await Promise.allSettled([request]);
  if (latest !== request || !dialog.open) return;
  showDealing(false);
  showErrorIn(byId("setup-error"), reason);
  return value;
}

/** Say at once if a chosen agent cannot play, and leave only those that can to choose from. */
async function checkAgents() {
  const { refusal, able } = (await ask("check", { ...choices(), target: null })) ?? {};
  if (!refusal) return;
  showErrorIn(byId("setup-error"), new Error(refusal));
  for (const option of opponentBoxes().flatMap((box) => [...box.options])) {
    option.disabled = !able.includes(option.value);
  }
}

/** A server that was restarted with other options holds no match of ours, so the page starts afresh. */
async function startAfreshIfOutdated() {
  const served = await get("setup").catch(() => setup); // dealing will tell of a silent server
  if (JSON.stringify(served) !== JSON.stringify(setup)) location.replace(location.pathname);
}

/** Returns a function that opens the dialog. `begin` gets the state of each match that is dealt. */
export function prepareSetup(fromServer, begin) {
  setup = fromServer;
  // Choices are kept for as long as the command line's stay the same.
  const memory = JSON.stringify([setup.table, setup.opponents, setup.tables]);
  const last = JSON.parse(sessionStorage.getItem(memory)) ?? setup;
  [variant.value, seating.value] = last.table.split("-");
  const usualTarget = () => setup.tables[tableName()].target;
  target.value = last.target ?? usualTarget();
  let isTargetTyped = target.valueAsNumber !== usualTarget();
  target.oninput = () => (isTargetTyped = target.value !== "");
  listSeatings();
  listLevels(last.level ?? setup.level);
  listOpponents(last.opponents);
  listHouseRules(setup.house_rules);

  form.addEventListener("change", ({ target: { name } }) => {
    if (name === "variant" || name === "seating") {
      listSeatings();
      if (!isTargetTyped) target.value = usualTarget();
      listOpponents(opponents());
    }
    if (name === "level") explainLevel();
    if (name !== "target") checkAgents();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (byId("deal").ariaDisabled === "true") return;
    sessionStorage.setItem(memory, JSON.stringify(choices()));
    const state = await ask("matches", choices());
    if (!state) return;
    dialog.close();
    begin(state);
  });
  byId("setup-cancel").onclick = () => dialog.close();
  // The person may be back from restarting the server.
  window.addEventListener("focus", () => dialog.open && startAfreshIfOutdated());

  return () => {
    latest = null;
    showDealing(false);
    showErrorIn(byId("setup-error"), null);
    dialog.showModal();
    startAfreshIfOutdated();
  };
}
