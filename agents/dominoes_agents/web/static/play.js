// A match against agents. The address holds its id, so that a reload finds it again.

import { download, get, post } from "./api.js";
import { advise, offerMoves, prepareChooser, restFocus, withdrawMoves } from "./chooser.js";
import { byId } from "./dom.js";
import { showError } from "./errors.js";
import { onKeys } from "./keys.js";
import { awaitOpinion, clearOpinion, drawOpinion, offerAdvisers } from "./opinion.js";
import { drawScoresheet } from "./scoresheet.js";
import { prepareSetup } from "./setup.js";
import { clearTable, drawFrame, drawRules, linger, revealTable } from "./table.js";

const GONE = new Error(
  "This match is gone: the server was restarted, or dropped it to make room for newer ones",
);
/** The server's latest answer. Whatever waited for an earlier one gives up. */
let current;
/** The state in which a hint was last asked for. Another adviser then gives its own at once. */
let hinted;
let openSetup;

const pathOf = (id) => `matches/${encodeURIComponent(id)}`;
const atItsEnd = (state) => ({ ...state, frames: state.frames.slice(-1) });

/** By seat: its agent, and what that was trained for if it is another game. */
function seatNotes({ agents, trained_for: trainedFor }) {
  const notesOf = (seat) => [agents[seat], trainedFor[seat] && `trained for ${trainedFor[seat]}`];
  return Object.fromEntries(Object.keys(agents).map((seat) => [seat, notesOf(seat)]));
}

function withdrawAll() {
  withdrawMoves();
  clearOpinion();
  byId("continue").hidden = byId("hint").hidden = true;
}

function offerButton(label, action) {
  Object.assign(byId("continue"), { textContent: label, hidden: false, onclick: action });
  restFocus();
}

/** Leave the match, if there is one. */
function leave(words) {
  current = null;
  withdrawAll();
  byId("download").hidden = true;
  byId("status").textContent = words;
}

function fail(error) {
  if (error.status !== 404) return showError(error, "Try again", resume);
  leave("This match cannot go on.");
  offerButton("New match", openSetup);
  showError(GONE, "New match", openSetup);
}

function draw(state, frame, { moves = [], thinking } = {}) {
  const { scoresheet, seat: ownSeat } = state;
  const onOffer = moves.map(({ place }) => place);
  sessionStorage.setItem(state.id, frame.step);
  withdrawAll();
  drawFrame(frame, { ownSeat, notes: seatNotes(state), thinking, onOffer });
  drawScoresheet(scoresheet, frame, showResult);
  byId("hint").hidden = moves.length === 0;
  byId("download").hidden = frame.round === 1 && !frame.result;
  restFocus();
}

/** Put a round's end on the table again. The match waits, and then goes on from where it was. */
async function showResult(round) {
  if (!current) return;
  const state = (current = { ...current });
  withdrawAll();
  offerButton("Back to the game", resume);
  byId("continue").focus();
  revealTable();
  try {
    const frame = await get(`${pathOf(state.id)}/results/${round}`);
    if (current === state) drawFrame(frame, { ownSeat: state.seat, notes: seatNotes(state) });
  } catch (error) {
    if (current === state) fail(error);
  }
}

/** Wait while a frame is taken in, and then for as long as the dialog hides the table. */
async function pauseOn(frame) {
  await linger(frame);
  const dialog = byId("setup");
  if (dialog.open) await new Promise((go) => dialog.addEventListener("close", go, { once: true }));
}

/** Play the server's new frames one by one, stopping at each round's end, up to our turn. */
async function follow(state) {
  current = state;
  offerAdvisers(state.advisers);
  drawRules(state.rules);
  const last = state.frames.at(-1);
  for (const frame of state.frames.slice(0, -1)) {
    draw(state, frame);
    await (frame.result ? new Promise((go) => offerButton("Next round", go)) : pauseOn(frame));
    if (current !== state) return;
  }
  draw(state, last, state);
  if (last.result) return offerButton("Play again", openSetup);
  if (state.thinking !== null) return awaitReply(state, last);
  const prompt = `${byId("status").textContent} ${last.tiles.length ? "Your turn." : "You lead."}`;
  offerMoves(state.moves, prompt, (move) => play(state, last, move));
}

async function awaitReply(state, frame) {
  try {
    const reply = post(`${pathOf(state.id)}/replies`, { step: frame.step });
    const [next] = await Promise.all([reply, pauseOn(frame)]);
    if (current === state) follow(next);
  } catch (error) {
    if (current !== state) return;
    draw(state, frame);
    offerButton("Try again", resume);
    fail(error);
  }
}

/** The frame with the tile moved from the hand to the table, before the server has answered. */
function withTileLaid(frame, ownSeat, { move, tile, place }) {
  const seats = frame.seats.map((seat, index) =>
    index === ownSeat ? { ...seat, hand: seat.hand.filter((held) => `${held}` !== `${tile}`) } : seat,
  );
  const [log, tiles] = [[...frame.log, `You played ${move}.`], [...frame.tiles, place]];
  return { ...frame, seats, log, tiles, counting_ends: [], opening: "", turn: null };
}

async function play(before, frame, chosen) {
  const state = (current = atItsEnd(before));
  showError(null);
  draw(state, withTileLaid(frame, state.seat, chosen));
  try {
    const move = { move: chosen.move, step: frame.step };
    const next = await post(`${pathOf(state.id)}/moves`, move);
    if (current === state) follow(next);
  } catch (error) {
    if (current !== state) return;
    follow(state);
    if (error.status !== 409) return fail(error);
    await resume();
    showError(error);
  }
}

async function hint() {
  const [asked, agent] = [current, byId("agent").value];
  if (byId("hint").hidden) return;
  hinted = asked;
  showError(null);
  awaitOpinion(agent);
  restFocus();
  const [{ value: opinion, reason: error }] = await Promise.allSettled([
    get(`${pathOf(asked.id)}/hint`, { agent }),
  ]);
  if (current !== asked || byId("agent").value !== agent) return;
  if (error) {
    clearOpinion();
    return (error.status === 404 ? fail : showError)(error);
  }
  drawOpinion(opinion);
  advise(opinion.moves[0].move);
}

/** Go on from the step that this tab showed last, or in a new tab from the latest. */
async function resume() {
  const id = location.hash.slice(1);
  showError(null);
  if (id !== current?.id) {
    clearTable();
    leave(id ? "Loading the match…" : "No match is being played.");
  }
  if (!id) {
    offerButton("New match", openSetup);
    return openSetup();
  }
  byId("setup").close();
  const [{ value: state, reason: error }] = await Promise.allSettled([
    get(pathOf(id), { since: sessionStorage.getItem(id) }),
  ]);
  if (id !== location.hash.slice(1)) return;
  if (!error) return follow(state);
  if (!current) leave("The match could not be loaded.");
  fail(error);
}

function begin(state) {
  history.pushState(null, "", `#${state.id}`);
  showError(null);
  follow(state);
}

export function startPlaying(setup) {
  openSetup = prepareSetup(setup, begin);
  byId("setup").onclose = restFocus;
  byId("dismiss").addEventListener("click", restFocus);
  byId("new-match").onclick = openSetup;
  byId("hint").onclick = hint;
  byId("agent").onchange = () => hinted === current && hint();
  byId("download").onclick = () =>
    download(`${pathOf(current.id)}/record`).then(() => showError(null), fail);
  onKeys({ h: hint, n: openSetup });
  prepareChooser();
  window.addEventListener("hashchange", resume);
  resume();
}
