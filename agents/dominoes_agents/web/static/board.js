// The tiles on the table, and a camera that keeps them all in sight.

import { byId, classes } from "./dom.js";
import { placedTile, pointsTag } from "./tiles.js";

const LARGEST_CELL = 44;
const SMALLEST_TAG_CELL = 28;
const MARGIN = 0.9;
let inSight = [];

function aim() {
  const { width, height } = byId("board").getBoundingClientRect();
  const halves = inSight.length ? inSight.flat() : [[0, 0]];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = halves.map((half) => half[axis]);
    return [Math.min(...values) - MARGIN, Math.max(...values) + MARGIN];
  });
  const cell = Math.min(width / (right - left), height / (bottom - top), LARGEST_CELL);
  const x = (width - (left + right) * cell) / 2;
  const y = (height - (top + bottom) * cell) / 2;
  byId("camera").style.transform = `translate(${x}px, ${y}px) scale(${cell})`;
  byId("targets").style.setProperty("--tag-scale", Math.max(SMALLEST_TAG_CELL / cell, 1));
}

new ResizeObserver(aim).observe(byId("felt"));

/** `alsoInSight` are further places that the camera must cover. */
export function drawBoard({ tiles, ends }, alsoInSight = []) {
  const train = byId("train");
  const drawn = JSON.stringify(tiles);
  byId("camera").classList.toggle("glides", train.childElementCount > 0);
  // Left alone through draws and passes, so that the last tile does not arrive again.
  if (train.dataset.tiles !== drawn) {
    train.dataset.tiles = drawn;
    train.replaceChildren(...tiles.map((tile) => placedTile(tile, tile === tiles.at(-1) && "last")));
  }
  byId("board").ariaLabel = tiles.length ? `Open ends: ${ends.join(", ")}` : "No tile is laid yet";
  inSight = [...tiles, ...alsoInSight];
  aim();
}

/** Show where moves would lie, and what they would score. Clicking one calls `choose` with it. */
export function drawTargets(moves, choose, advised) {
  const targets = moves.map((move) => {
    const target = placedTile(move.place, classes("target", move === advised && "advised"));
    target.addEventListener("click", () => choose(move));
    return target;
  });
  const counted = moves.filter(({ points }) => points !== null);
  const tags = counted.map(({ place, points }) => pointsTag(place, points));
  byId("targets").replaceChildren(...targets, ...tags);
}
