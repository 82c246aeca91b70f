// Starts the page in the mode that the server runs in.

import { get } from "./api.js";
import { byId } from "./dom.js";
import { showError } from "./errors.js";
import { offerAdvisers } from "./opinion.js";
import { startPlaying } from "./play.js";
import { startReplaying } from "./replay.js";
import { useFaces } from "./tiles.js";

function rememberPace() {
  const pace = byId("pace");
  pace.value = localStorage.getItem("dominoes-pace") ?? pace.value;
  pace.onchange = () => localStorage.setItem("dominoes-pace", pace.value);
}

try {
  const setup = await get("setup");
  useFaces(setup.faces);
  for (const part of document.querySelectorAll("[data-mode]")) {
    part.hidden = part.dataset.mode !== setup.mode;
  }
  document.body.className = setup.mode;
  offerAdvisers(setup.agents, setup.agent);
  rememberPace();
  await (setup.mode === "play" ? startPlaying : startReplaying)(setup);
} catch (error) {
  showError(error, "Try again", () => location.reload());
}
