// Draws tiles as SVG. Lengths are in cells, and a half is [x, y, pips], as the server sends it.

import { classes, svg } from "./dom.js";

let faces;

export function useFaces(fromServer) {
  faces = fromServer;
}

const outline = (inset) =>
  svg("rect", {
    x: inset - 0.5,
    y: inset - 1,
    width: 1 - 2 * inset,
    height: 2 - 2 * inset,
    rx: 0.16 - inset / 2,
  });

const pips = (number, middle) =>
  faces.spots[number].map(([x, y]) =>
    svg("circle", { cx: x, cy: y + middle, r: faces.radius, fill: faces.colours[number] }),
  );

function uprightTile(top, bottom, attributes) {
  const bar = svg("line", { x1: -0.35, x2: 0.35 });
  return svg("g", attributes, outline(0.02), bar, pips(top, -0.48), pips(bottom, 0.48));
}

export function placedTile([[nearX, nearY, near], [farX, farY, far]], kind) {
  const degrees = (Math.atan2(nearX - farX, farY - nearY) * 180) / Math.PI;
  const transform = `translate(${(nearX + farX) / 2} ${(nearY + farY) / 2}) rotate(${degrees})`;
  return uprightTile(near, far, { class: classes("tile", kind), transform });
}

/** What a tile would score, written across the middle of its place. */
export function pointsTag([[nearX, nearY], [farX, farY]], points) {
  const transform = `translate(${(nearX + farX) / 2} ${(nearY + farY) / 2})`;
  const tag = svg("rect", { x: -0.65, y: -0.3, width: 1.3, height: 0.6, rx: 0.3 });
  // Browsers lay out text of less than a pixel badly, so it is set large and scaled down.
  const text = svg("text", { transform: "scale(0.03)" }, `+${points}`);
  return svg("g", { class: classes("points", points > 0 && "scores"), transform }, tag, text);
}

/** A tile standing in a hand, or its back for null. */
export function heldTile(tile) {
  const face = tile
    ? uprightTile(...tile, { class: "tile" })
    : svg("g", { class: "tile back" }, outline(0.02), outline(0.2));
  return svg("svg", { viewBox: "-0.5 -1 1 2", "aria-hidden": true }, face);
}

/** A move such as "6-3" or "6-3@6-6", lying with its touching half on the left. */
export function moveTile(move) {
  const halves = move.split("@")[0].split("-").map((number, x) => [x, 0, Number(number)]);
  return svg("svg", { viewBox: "-0.5 -0.5 2 1", "aria-hidden": true }, placedTile(halves));
}
