// The tiles on the table, and a camera that keeps them all in sight.

import { byId, classes } from "./dom.js";
import { placedTile, pointsTag, ring } from "./tiles.js";

const LARGEST_CELL = 44;
const SMALLEST_TAG_CELL = 26;
const SMALLEST_PIPS_CELL = 17;
const MARGIN = 0.9;
/** The places that the camera must cover, and those that it covers too if the pips stay legible. */
let [inSight, ifRoom] = [[], []];

function cover(places) {
  const { width, height } = byId("board").getBoundingClientRect();
  const halves = places.length ? places.flat() : [[0, 0]];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = halves.map((half) => half[axis]);
    return [Math.min(...values) - MARGIN, Math.max(...values) + MARGIN];
  });
  const cell = Math.min(width / (right - left), height / (bottom - top), LARGEST_CELL);
  return { cell, x: (width - (left + right) * cell) / 2, y: (height - (top + bottom) * cell) / 2 };
}

function aim() {
  const wide = cover([...inSight, ...ifRoom]);
  const { cell, x, y } = wide.cell < SMALLEST_PIPS_CELL ? cover(inSight) : wide;
  byId("camera").style.transform = `translate(${x}px, ${y}px) scale(${cell})`;
  byId("board").classList.toggle("in-figures", cell < SMALLEST_PIPS_CELL);
  byId("targets").style.setProperty("--tag-scale", Math.max(SMALLEST_TAG_CELL / cell, 1));
}

new ResizeObserver(aim).observe(byId("middle"));

/** The camera also covers the places `onOffer`, and stays still for the tiles `toCome`. */
export function drawBoard({ tiles, ends, counting_ends = [] }, { onOffer = [], toCome = [] } = {}) {
  const train = byId("train");
  const drawn = JSON.stringify(tiles);
  byId("camera").classList.toggle("glides", train.childElementCount > 0);
  // Left alone through draws and passes, so that the last tile does not arrive again.
  if (train.dataset.tiles !== drawn) {
    train.dataset.tiles = drawn;
    train.replaceChildren(...tiles.map((tile) => placedTile(tile, tile === tiles.at(-1) && "last")));
  }
  byId("counting").replaceChildren(...counting_ends.map(ring));
  byId("board").ariaLabel = tiles.length ? `Open ends: ${ends.join(", ")}` : "No tile is laid yet";
  [inSight, ifRoom] = [[...tiles, ...onOffer], toCome];
  aim();
}

/** Show where moves would lie, and what they would score. Clicking one calls `choose` with it. */
export function drawTargets(moves, choose, advised) {
  const targets = moves.map((move) => {
    const target = placedTile(move.place, classes("target", move === advised && "advised"));
    target.addEventListener("click", () => choose(move));
    return target;
  });
  const scoring = moves.filter(({ points }) => points > 0);
  const tags = scoring.map(({ place, points }) => pointsTag(place, points));
  byId("targets").replaceChildren(...tags, ...targets);
}
