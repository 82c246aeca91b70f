// Finds room for a tag among the tiles. A box is { x, y, width, height }, in cells.

const GAP = 0.12;

/** The area that two boxes share. */
export function overlap(one, other) {
  const shared = (start, length) =>
    Math.min(one[start] + one[length], other[start] + other[length]) -
    Math.max(one[start], other[start]);
  return Math.max(shared("x", "width"), 0) * Math.max(shared("y", "height"), 0);
}

/** The boxes of a size that lie above, below, left and right of `box`. The centred come first. */
function boxesBeside(box, { width, height }) {
  return [0.5, 0, 1].flatMap((along) => {
    const x = box.x + along * (box.width - width);
    const y = box.y + along * (box.height - height);
    return [
      { x, y: box.y - GAP - height, width, height },
      { x, y: box.y + box.height + GAP, width, height },
      { x: box.x - GAP - width, y, width, height },
      { x: box.x + box.width + GAP, y, width, height },
    ];
  });
}

/** A box of a `size` beside `box`, as clear of the `taken` boxes and as far within `view` as can be. */
export function roomBeside(box, size, taken, view) {
  const hidden = (room) => taken.reduce((sum, other) => sum + overlap(room, other), 0);
  const outside = (room) => room.width * room.height - overlap(room, view);
  // To hide a tile is worse than to jut out over the felt's edge. Rounding keeps equals in order.
  const cost = (room) => Math.round(100 * (10 * hidden(room) + outside(room)));
  return boxesBeside(box, size).sort((one, other) => cost(one) - cost(other))[0];
}
