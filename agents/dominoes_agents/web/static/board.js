// The tiles on the table, and a camera that keeps them all in sight.

import { overlap, roomBeside } from "./boxes.js";
import { byId, classes } from "./dom.js";
import { boxOf, placedTile, pointsTag, ring } from "./tiles.js";

const LARGEST_CELL = 44;
const SMALLEST_TAG_CELL = 26;
const SMALLEST_PIPS_CELL = 17;
const MARGIN = 0.9;
/** The places that the camera must cover, and those that it covers too if the pips stay legible. */
let [inSight, ifRoom] = [[], []];
/** The tiles on the table, and the moves that are outlined there. */
let [laid, outlined] = [[], []];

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

/** Put what each outlined move would score beside it. `view` is the box that the camera covers. */
function drawTags(cell, view) {
  const scale = Math.max(SMALLEST_TAG_CELL / cell, 1);
  const size = { width: 1.2 * scale, height: 0.6 * scale };
  const taken = [...laid, ...outlined.map(({ place }) => place)].map(boxOf);
  byId("tags").replaceChildren();
  for (const { place, points } of outlined.filter((move) => move.points > 0)) {
    const room = roomBeside(boxOf(place), size, taken, view);
    taken.push(room);
    byId("tags").append(pointsTag(room, points));
  }
}

function aim() {
  const wide = cover([...inSight, ...ifRoom]);
  const { cell, x, y } = wide.cell < SMALLEST_PIPS_CELL ? cover(inSight) : wide;
  byId("camera").style.transform = `translate(${x}px, ${y}px) scale(${cell})`;
  byId("board").classList.toggle("in-figures", cell < SMALLEST_PIPS_CELL);
  const { width, height } = byId("board").getBoundingClientRect();
  drawTags(cell, { x: -x / cell, y: -y / cell, width: width / cell, height: height / cell });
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
  [laid, inSight, ifRoom] = [tiles, [...tiles, ...onOffer], toCome];
  aim();
}

/**
 * Show where moves would lie, and what they would score. Clicking one calls `choose` with it.
 * An `advised` move that is not among them is shown where there is room, but takes no click.
 */
export function drawTargets(moves, choose, advised) {
  const targets = moves.map((move) => {
    const target = placedTile(move.place, classes("target", move === advised && "advised"));
    target.addEventListener("click", () => choose(move));
    return target;
  });
  outlined = [...moves];
  if (advised && !moves.some(({ place }) => overlap(boxOf(place), boxOf(advised.place)))) {
    targets.push(placedTile(advised.place, "target advised inert"));
    outlined.push(advised);
  }
  byId("targets").replaceChildren(...targets);
  aim();
}
