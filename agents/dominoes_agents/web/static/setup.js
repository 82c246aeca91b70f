// The dialog that starts a match.

import { byId, html, showError } from "./dom.js";

/** Returns a function that opens the dialog. `start` gets the choices, and may throw a refusal. */
export function prepareSetup(setup, start) {
  const dialog = byId("setup");
  const form = dialog.querySelector("form");
  const { variant, seating, target } = form.elements;
  const tableName = () => `${variant.value}-${seating.value}`;
  const opponents = () => [...byId("opponents").querySelectorAll("select")].map((s) => s.value);

  function listOpponents(chosen) {
    const fields = setup.tables[tableName()].places.slice(1).map((place, index) => {
      const agent = chosen[index] ?? chosen[0];
      const options = setup.agents.map((name) => new Option(name, name, false, name === agent));
      const role = seating.value === "pairs" && place === "north" ? "Partner" : "Opponent";
      return html("label", {}, `${role}, ${place}`, html("select", { name: place }, options));
    });
    byId("opponents").replaceChildren(...fields);
  }

  [variant.value, seating.value] = setup.table.split("-");
  target.value = setup.tables[setup.table].target;
  listOpponents(setup.opponents);

  form.addEventListener("change", ({ target: { name } }) => {
    if (name === "variant") target.value = setup.tables[tableName()].target;
    if (name === "variant" || name === "seating") listOpponents(opponents());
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
