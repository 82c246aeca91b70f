// The dialog that starts a match.

import { byId, html, showError } from "./dom.js";
import { agentOptions } from "./opinion.js";

/** Returns a function that opens the dialog. `start` gets the choices, and may throw a refusal. */
export function prepareSetup(setup, start) {
  const dialog = byId("setup");
  const form = dialog.querySelector("form");
  const { variant, seating, target } = form.elements;
  const tableName = () => `${variant.value}-${seating.value}`;
  const opponents = () => [...byId("opponents").querySelectorAll("select")].map((s) => s.value);

  function listOpponents(chosen) {
    const { places, agents } = setup.tables[tableName()];
    const fields = places.slice(1).map((place, index) => {
      const options = agentOptions(agents, chosen[index] ?? chosen[0]);
      const role = seating.value === "pairs" && place === "north" ? "Partner" : "Opponent";
      return html("label", {}, `${role}, ${place}`, html("select", { name: place }, options));
    });
    byId("opponents").replaceChildren(...fields);
  }

  function listSeatings() {
    const options = [...seating.options];
    for (const option of options) option.disabled = !setup.tables[`${variant.value}-${option.value}`];
    if (!setup.tables[tableName()]) seating.value = options.findLast((one) => !one.disabled).value;
  }

  [variant.value, seating.value] = setup.table.split("-");
  let usualTarget = setup.tables[setup.table].target;
  target.value = usualTarget;
  listSeatings();
  listOpponents(setup.opponents);

  form.addEventListener("change", ({ target: { name } }) => {
    if (name !== "variant" && name !== "seating") return;
    listSeatings();
    const keepsTarget = name === "seating" && target.valueAsNumber !== usualTarget;
    usualTarget = setup.tables[tableName()].target;
    if (!keepsTarget) target.value = usualTarget;
    listOpponents(opponents());
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    byId("deal").disabled = true;
    try {
      await start({
        table: tableName(),
        target: target.valueAsNumber,
        opponents: opponents(),
        seat: setup.seat % setup.tables[tableName()].places.length,
      });
    } catch (error) {
      showError(error, byId("setup-error"));
    }
    byId("deal").disabled = false;
  });
  byId("setup-cancel").onclick = () => dialog.close();

  return () => {
    showError(null, byId("setup-error"));
    dialog.showModal();
  };
}
