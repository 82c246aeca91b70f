// Steps through recorded matches. The address holds match, round, step and adviser, and whose moves
// are ranked: #1/2/15/search?by=ppo.

import { get } from "./api.js";
import { clearRanking, markCostly, offerMovers, opinionOf, rankMoves, visitCostly } from "./costs.js";
import { byId } from "./dom.js";
import { showError } from "./errors.js";
import { onKeys } from "./keys.js";
import { inFull, openMatches, prepareMatches, rankedBy } from "./matches.js";
import { awaitOpinion, clearOpinion, drawOpinion, offerAdvisers } from "./opinion.js";
import { drawScoresheet } from "./scoresheet.js";
import { clearTable, drawFrame, drawRules, linger, revealTable } from "./table.js";

const FASTEST_AUTOPLAY = 150;
const SETTLING_TIME = 60;
const ADDRESS = /^#(\d+)(?:\/(\d+)(?:\/(\d+)(?:\/([^?]+))?)?)?\/?(?:\?by=(.*))?$/;
let setup;
/** The match, round and step on the table, with the match's `record` and the round's `frames`. */
let shown;
let latestTrip = 0;
let autoplay = null;

const toStep = (round, step) => goTo(shown.match, round, step);
const decoded = (text) => text && new URLSearchParams(`name=${text}`).get("name");
const nowhere = (words) => Object.assign(new Error(words), { status: 404 });

function showMatches() {
  setAutoplay(null);
  openMatches(shown?.match);
}

/** To a step that the person has picked, and there to stay. */
function stopAt(round, step) {
  setAutoplay(null);
  toStep(round, step);
  revealTable();
}

/** Clear everything away, so that no other match is taken for the one that was asked for. */
function fail(error, retry) {
  shown = undefined;
  clearTable();
  clearOpinion();
  clearRanking();
  byId("round").replaceChildren();
  byId("position").max = 0;
  if (error.status) showError(error);
  else showError(error, "Try again", retry);
}

function hasOpinion({ record, frames, step }) {
  const { move, seat } = frames[step].event ?? {};
  return Boolean(move) && seat === (record.seat ?? seat);
}

async function askOpinion(asked, agent) {
  const [{ value, reason }] = await Promise.allSettled([opinionOf(asked, agent)]);
  if (shown !== asked) return;
  if (value) return drawOpinion(value, asked.frames[asked.step].event.move);
  clearOpinion();
  showError(reason);
}

function drawRecord({ match, outcome, rounds, rules, agents, advisers }) {
  byId("about").textContent = `Match ${inFull(match)} of ${inFull(setup.count)}: ${outcome}`;
  byId("round").replaceChildren(...rounds.map((each) => new Option(each)));
  drawRules(rules);
  offerMovers(agents);
  offerAdvisers(advisers);
}

function draw({ record, round, step, frames, scoresheet }) {
  byId("round").value = round;
  Object.assign(byId("position"), { max: frames.length - 1, value: step });
  const seats = frames[step].seats.map((seat, index) => ({ ...seat, name: record.agents[index] }));
  const [notes, toCome] = [record.seat_notes, frames.at(-1).tiles];
  drawFrame({ ...frames[step], seats }, { notes, toCome });
  drawScoresheet(scoresheet, frames[step], (ended) => stopAt(ended, -1));
  if (!record.is_over && round === record.rounds.at(-1) && step === frames.length - 1) {
    byId("status").append(" The record ends here, with the match unfinished.");
  }
  markCostly(shown);
}

/** The adviser is given time only for a step that is not just passed through. */
function consult(place) {
  const agent = byId("agent").value;
  if (hasOpinion(place)) awaitOpinion(agent);
  else clearOpinion();
  rankMoves(place.record, agent, stopAt);
  const trip = latestTrip;
  setTimeout(() => {
    if (trip !== latestTrip) return;
    const { match, round, step } = place;
    const ending = encodeURIComponent(agent) + rankedBy(byId("mover").value);
    history.replaceState(null, "", `#${match}/${round}/${step}/${ending}`);
    if (hasOpinion(place)) askOpinion(place, agent);
  }, SETTLING_TIME);
}

function chooseAdviser(name, { advisers }) {
  const box = byId("agent");
  if (advisers.includes(name)) box.value = name;
  else showError(new Error(`there is no adviser ${name} here, so ${box.value} advises`));
}

function chooseMover(name, { match, agents }) {
  offerMovers(agents, name);
  if (!name || agents.includes(name)) return;
  showError(new Error(`there is no ${name} in match ${match}, so everyone's moves are ranked`));
}

/** A `step` of -1 is the round's last. Throws if the record has no such place. */
async function load(match, wantedRound, step) {
  const record = shown?.match === match ? shown.record : await get(`records/${match}`);
  const round = wantedRound ?? record.rounds[0];
  const isLoaded = shown?.match === match && shown.round === round;
  const { frames, scoresheet } = isLoaded ? shown : await get(`records/${match}/rounds/${round}`);
  if (step >= frames.length) {
    throw nowhere(`there is no step ${step} in round ${round} of match ${match}`);
  }
  return { match, round, step: step < 0 ? frames.length - 1 : step, record, frames, scoresheet };
}

/** Returns whether it got there. The `adviser` and the `mover` stay as they are unless given. */
async function goTo(match, round, step, { adviser, mover } = {}) {
  const trip = ++latestTrip;
  const [{ value: place, reason }] = await Promise.allSettled([load(match, round, step)]);
  if (trip !== latestTrip) return false;
  if (!place) {
    fail(reason, () => goTo(match, round, step, { adviser, mover }));
    return false;
  }
  showError(null);
  if (place.record !== shown?.record) drawRecord(place.record);
  if (adviser) chooseAdviser(adviser, place.record);
  if (mover !== undefined) chooseMover(mover, place.record);
  shown = place;
  draw(place);
  consult(place);
  return true;
}

/** Go one step, into the next or last round if need be. Returns false at the match's ends. */
function stepBy(way) {
  const { record, round, step, frames } = shown;
  if (frames[step + way]) return toStep(round, step + way);
  return record.rounds.includes(round + way) && toStep(round + way, way > 0 ? 0 : -1);
}

function setAutoplay(run) {
  autoplay = run;
  byId("autoplay").textContent = run ? "Pause" : "Play";
}

async function toggleAutoplay() {
  if (autoplay) return setAutoplay(null);
  const run = Symbol();
  setAutoplay(run);
  while (autoplay === run && (await stepBy(1))) {
    await linger(shown.frames[shown.step], FASTEST_AUTOPLAY);
  }
  if (autoplay === run) setAutoplay(null);
}

function visitWorst(back) {
  setAutoplay(null);
  visitCostly(back);
}

/** An address that leads nowhere leaves the table empty, and says why. */
function followAddress({ newURL = location.href } = {}) {
  // From the event, since the step that was shown before may have written its own address meanwhile.
  history.replaceState(null, "", newURL);
  const address = new URL(newURL).hash || `#${setup.first}`;
  const [, match, round, step, adviser, by] = address.match(ADDRESS) ?? [];
  setAutoplay(null);
  if (!match) {
    latestTrip++;
    return fail(nowhere("the address should end as in #match/round/step/adviser"));
  }
  // An address that is whole, and names nobody, has everyone's moves ranked.
  const choices = { adviser: decoded(adviser), mover: decoded(by ?? (adviser && "")) };
  return goTo(Number(match), round && Number(round), Number(step ?? 0), choices);
}

/** Controls do nothing until there is something on the table. */
const onceShown = (action) => (event) => void (shown && action(event));

export async function startReplaying(fromServer) {
  setup = fromServer;
  prepareMatches(setup);
  const [back, forward] = [-1, 1].map((way) => onceShown(() => stepBy(way)));
  byId("round").onchange = onceShown(({ target }) => stopAt(Number(target.value), 0));
  byId("position").oninput = onceShown(({ target }) => toStep(shown.round, target.valueAsNumber));
  byId("agent").onchange = byId("mover").onchange = onceShown(() => toStep(shown.round, shown.step));
  byId("back").onclick = back;
  byId("forward").onclick = forward;
  byId("autoplay").onclick = onceShown(toggleAutoplay);
  byId("worst").onclick = () => visitWorst(false);
  byId("list").onclick = showMatches;
  window.addEventListener("hashchange", followAddress);
  onKeys({
    ArrowLeft: back,
    ArrowRight: forward,
    Home: onceShown(() => toStep(shown.round, 0)),
    End: onceShown(() => toStep(shown.round, -1)),
    p: onceShown(toggleAutoplay),
    w: ({ shiftKey }) => visitWorst(shiftKey),
    m: showMatches,
  });
  if (setup.lists_first && !location.hash) showMatches();
  await followAddress();
}
