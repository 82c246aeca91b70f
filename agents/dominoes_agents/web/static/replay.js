// Steps through recorded matches. The address holds match, round and step, as in #1/2/15.

import { get } from "./api.js";
import { byId, onKeys, showError } from "./dom.js";
import { drawOpinion, offerAdvisers } from "./opinion.js";
import { drawFrame, linger } from "./table.js";

const FASTEST_AUTOPLAY = 150;
const SETTLING_TIME = 60;
let matches;
let onlySeat;
let shown;
let latestTrip = 0;
let autoplay = null;

const roundPath = ({ match, round }) => `records/${match}/rounds/${round}`;
const entryOf = (match) => matches.find((entry) => entry.match === match);
const roundsOf = (match) => entryOf(match).rounds;

async function askOpinion() {
  const asked = shown;
  const agent = byId("agent").value;
  const { move, seat } = asked.frames[asked.step].event ?? {};
  if (!move || seat !== (onlySeat ?? seat)) return drawOpinion(null);
  const [answer] = await Promise.allSettled([
    get(`${roundPath(asked)}/opinion`, { agent, step: asked.step }),
  ]);
  if (shown !== asked || byId("agent").value !== agent) return;
  drawOpinion(answer.value, move);
  showError(answer.reason);
}

async function goTo(match, round, wantedStep) {
  const trip = ++latestTrip;
  const isLoaded = shown?.match === match && shown.round === round;
  const loaded = isLoaded ? shown : await get(roundPath({ match, round })).catch(showError);
  if (!loaded || trip !== latestTrip) return;
  const { frames, scoresheet } = loaded;
  const step = Math.max(0, Math.min(wantedStep, frames.length - 1));
  shown = { match, round, step, frames, scoresheet };
  if (!isLoaded) byId("round").replaceChildren(...roundsOf(match).map((each) => new Option(each)));
  offerAdvisers(entryOf(match).advisers);
  byId("match").value = match;
  byId("round").value = round;
  Object.assign(byId("position"), { max: frames.length - 1, value: step });
  drawFrame(frames[step], { scoresheet, alsoInSight: frames.at(-1).tiles });
  byId("opinion").ariaBusy = true;
  // Steps that are only passed through are not worth an agent's time.
  setTimeout(() => {
    if (trip !== latestTrip) return;
    history.replaceState(null, "", `#${match}/${round}/${step}`);
    askOpinion();
  }, SETTLING_TIME);
}

/** Go one step, into the next or last round if need be. Returns false at the match's ends. */
async function stepBy(way) {
  const { match, round, step, frames } = shown;
  if (frames[step + way]) await goTo(match, round, step + way);
  else if (!roundsOf(match).includes(round + way)) return false;
  else await goTo(match, round + way, way > 0 ? 0 : Infinity);
  return true;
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

function followAddress() {
  const [wantedMatch, wantedRound, step] = location.hash.slice(1).split("/").map(Number);
  const { match, rounds } = entryOf(wantedMatch) ?? matches[0];
  return goTo(match, rounds.includes(wantedRound) ? wantedRound : rounds[0], Math.trunc(step) || 0);
}

export async function startReplaying(setup) {
  matches = setup.matches;
  onlySeat = setup.seat;
  byId("match").append(...matches.map(({ match, title }) => new Option(`${match}: ${title}`, match)));
  await followAddress();

  const toStep = (step) => goTo(shown.match, shown.round, step);
  byId("match").onchange = ({ target }) => goTo(+target.value, roundsOf(+target.value)[0], 0);
  byId("round").onchange = ({ target }) => goTo(shown.match, +target.value, 0);
  byId("position").oninput = ({ target }) => toStep(target.valueAsNumber);
  byId("agent").onchange = askOpinion;
  byId("back").onclick = () => stepBy(-1);
  byId("forward").onclick = () => stepBy(1);
  byId("autoplay").onclick = toggleAutoplay;
  window.addEventListener("hashchange", followAddress);
  onKeys({
    ArrowLeft: () => stepBy(-1),
    ArrowRight: () => stepBy(1),
    Home: () => toStep(0),
    End: () => toStep(Infinity),
    p: toggleAutoplay,
  });
}
