// A match against agents. The address holds its id, so that a reload finds it again.

import { get, post } from "./api.js";
import { chooseByKeys, offerMoves, withdrawMoves } from "./chooser.js";
import { byId, onKeys, showError } from "./dom.js";
import { drawOpinion, offerAdvisers } from "./opinion.js";
import { prepareSetup } from "./setup.js";
import { drawFrame, linger } from "./table.js";

let current;
let openSetup;

const matchId = () => location.hash.slice(1);
const matchPath = () => `matches/${encodeURIComponent(matchId())}`;

function offerButton(label, action) {
  const button = byId("continue");
  Object.assign(button, { textContent: label, hidden: false, onclick: action });
  button.focus();
}

function draw(state, frame, moves = []) {
  const { scoresheet, seat: ownSeat, agents } = state;
  sessionStorage.setItem(state.id, frame.step);
  withdrawMoves();
  drawOpinion(null);
  drawFrame(frame, { scoresheet, ownSeat, agents, alsoInSight: moves.map(({ place }) => place) });
  byId("continue").hidden = true;
  byId("hint").hidden = moves.length === 0;
  byId("download").hidden = frame.round === 1 && !frame.result;
  byId("download").href = `api/${matchPath()}/record`;
}

/** Play the server's new frames one by one, stopping at each round's end, up to our turn. */
async function follow(state) {
  current = state;
  offerAdvisers(state.advisers);
  const last = state.frames.at(-1);
  for (const frame of state.frames.slice(0, -1)) {
    draw(state, frame);
    await (frame.result ? new Promise((go) => offerButton("Next round", go)) : linger(frame));
    if (current !== state) return;
  }
  draw(state, last, state.moves);
  if (last.result) return offerButton("Play again", openSetup);
  const prompt = last.tiles.length ? `${last.log.at(-1)} Your turn.` : "You lead.";
  offerMoves(state.moves, prompt, ({ move }) => play(move, last.step));
}

async function play(move, step) {
  const before = current;
  showError(null);
  byId("hint").hidden = true;
  try {
    const state = await post(`${matchPath()}/moves`, { move, step });
    if (current === before) follow(state);
  } catch (error) {
    showError(error);
    // Offer the moves again even if the server cannot be asked where the match stands.
    follow({ ...before, frames: before.frames.slice(-1) });
    if (error.status) resume();
  }
}

async function hint() {
  const asked = current;
  if (byId("hint").hidden) return;
  showError(null);
  try {
    const opinion = await get(`${matchPath()}/hint`, { agent: byId("agent").value });
    if (current !== asked || byId("hint").hidden) return;
    drawOpinion(opinion);
    byId("opinion").scrollIntoView({ block: "nearest" });
  } catch (error) {
    showError(error);
  }
}

/** Go on from the step that this tab showed last, or in a new tab from the latest. */
async function resume() {
  if (!matchId()) return openSetup();
  const since = sessionStorage.getItem(matchId());
  try {
    follow(await get(matchPath(), since === null ? {} : { since }));
  } catch (error) {
    showError(error);
    if (error.status === 404) openSetup();
  }
}

export function startPlaying(setup) {
  openSetup = prepareSetup(setup, async (choices) => {
    const state = await post("matches", choices);
    history.pushState(null, "", `#${state.id}`);
    byId("setup").close();
    showError(null);
    follow(state);
  });
  byId("new-match").onclick = openSetup;
  byId("hint").onclick = hint;
  onKeys({ h: hint, n: openSetup });
  chooseByKeys();
  window.addEventListener("hashchange", resume);
  resume();
}
