"""Draws a scene as text, for the `ansi` render mode and for a terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

from dominoes_env.render.geometry import Box, Placed
from dominoes_env.render.narration import Names, describe_boneyard, describe_table
from dominoes_env.render.scene import Scene

_COLUMNS_A_CELL, _LINES_A_CELL = 4, 2
_WIDTH = 80
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_STROKES = " │││─┘┐┤─└┌├─┴┬┼"
"""The box-drawing characters, indexed by the sum of the directions in which their lines run."""


def draw_tiles(tiles: Sequence[Placed]) -> str:
    """Draw the line of play in box-drawing characters, with a star on the tile laid last."""
    table = Box.around(tiles)

    def locate(x: float, y: float) -> tuple[int, int]:
        return round((x - table.left) * _COLUMNS_A_CELL), round((y - table.top) * _LINES_A_CELL)

    strokes: defaultdict[tuple[int, int], int] = defaultdict(int)
    marks = {}
    for tile in tiles:
        box = Box.around([tile])
        left, top = locate(box.left, box.top)
        right, bottom = locate(box.right, box.bottom)
        for line in (top, bottom):
            for column in range(left, right):
                strokes[column, line] |= _RIGHT
                strokes[column + 1, line] |= _LEFT
        for column in (left, right):
            for line in range(top, bottom):
                strokes[column, line] |= _DOWN
                strokes[column, line + 1] |= _UP
        marks[(left + right) // 2, (top + bottom) // 2] = "*" if tile == tiles[-1] else "·"
        marks |= {locate(half.x, half.y): str(half.pips) for half in tile}
    columns, lines = locate(table.right, table.bottom)
    return "\n".join(
        "".join(
            marks.get((column, line)) or _STROKES[strokes[column, line]]
            for column in range(columns + 1)
        ).rstrip()
        for line in range(lines + 1)
    )


def _seat_line(scene: Scene, seat: int, names: Names) -> str:
    marker = ">" if seat == scene.turn else " "
    score = scene.scores[scene.rules.side_of(seat)]
    name = names[seat].ljust(max(map(len, names)))
    label = f"{marker} {name} {score:4}  "
    hand = " ".join(f"[{tile or '###'}]" for tile in scene.hands[seat]) or "(out)"
    rows = textwrap.wrap(hand, max(_WIDTH - len(label), 30), break_on_hyphens=False)
    return label + f"\n{' ' * len(label)}".join(rows)


def draw_text(scene: Scene, names: Names, caption: str = "") -> str:
    """Draw the whole scene: a heading, the tiles, the ends, each hand and the caption."""
    ends = f"Open ends: {' '.join(map(str, scene.ends))}" if scene.ends else ""
    count = f"Count: {scene.count}" if scene.tiles and scene.count is not None else ""
    lines = [
        describe_table(scene),
        draw_tiles(scene.tiles) if scene.tiles else "",
        "   ".join(filter(None, (ends, count, describe_boneyard(scene)))),
        *(_seat_line(scene, seat, names) for seat in range(scene.rules.players)),
        caption,
    ]
    return "\n".join(filter(None, lines))
