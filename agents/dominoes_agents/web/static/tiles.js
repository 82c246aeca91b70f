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

/** Browsers lay out text of less than a pixel badly, so it is set large and scaled down. */
const writing = (text, x, y, size, attributes = {}) =>
  svg("text", { transform: `translate(${x} ${y}) scale(${size / 16})`, ...attributes }, text);

/** It has its numbers as figures too, for when it is too small for its pips to be counted. */
export function placedTile(halves, kind) {
  const [[nearX, nearY, near], [farX, farY, far]] = halves;
  const degrees = (Math.atan2(nearX - farX, farY - nearY) * 180) / Math.PI;
  const transform = `translate(${(nearX + farX) / 2} ${(nearY + farY) / 2}) rotate(${degrees})`;
  const figures = halves.map(([x, y, number]) =>
    writing(number, x, y, 1, { class: "figure", fill: faces.colours[number] }),
  );
  return svg("g", { class: classes("tile", kind) }, uprightTile(near, far, { transform }), figures);
}

/** What a tile would score, in a `box` of the tag's shape. */
export function pointsTag(box, points) {
  const { x, y, width, height } = box;
  const figure = writing(`+${points}`, x + width / 2, y + height / 2, 0.8 * height);
  return svg("g", { class: "points" }, svg("rect", { ...box, rx: height / 2 }), figure);
}

/** The box round one half of a tile, or round both. */
export function boxOf(halves) {
  const [[x, width], [y, height]] = [0, 1].map((axis) => {
    const values = halves.map((half) => half[axis]);
    return [Math.min(...values) - 0.5, Math.max(...values) - Math.min(...values) + 1];
  });
  return { x, y, width, height };
}

export const ring = (halves) => svg("rect", { ...boxOf(halves), rx: 0.16 });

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
