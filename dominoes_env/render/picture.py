"""Draws a scene as an image, with Pillow, so that it needs no display."""

import functools
import math
import re

from PIL import Image, ImageDraw, ImageFont

from dominoes_env.render.geometry import HALF_WIDTH, Box, Place
from dominoes_env.render.narration import Names, describe_boneyard, describe_sum, describe_table
from dominoes_env.render.scene import Scene
from dominoes_env.render.sprites import GOLD, panel_sprite, tile_sprite

WIDTH, HEIGHT = 960, 640
_BACKGROUND = "#13201b"
_FELT = "#1d6a4b"
_PLATE = "#124532"
_INK = "#f4f1e6"
_FAINT_INK = "#a9cdbb"
_COUNTED = "#4fd8ff"
_BAR_HEIGHT = 40
_PLATE_WIDTH, _PLATE_HEIGHT = 112, 52
_LARGEST_CELL = 40
_LARGEST_HAND_CELL = 32
_HAND_GAP = 3
_LONGEST_CAPTION_LINE = 150
# The camera stays on this much of the table until a tile falls outside it.
_FIRST_VIEW = Box(-HALF_WIDTH - 1, -4.5, HALF_WIDTH + 1, 4.5)
_HAND_BOXES: dict[Place, Box] = {
    "south": Box(262, 522, 822, 594),
    "north": Box(262, 46, 822, 118),
    "west": Box(18, 186, 130, 516),
    "east": Box(830, 186, 942, 516),
}


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _write(
    image: Image.Image,
    text: str,
    at: tuple[float, float],
    size: int,
    colour: str,
    anchor: str = "mm",
    room: int = WIDTH - 32,
) -> None:
    """Write a line of text, in a smaller size if it would be wider than `room`."""
    while size > 8 and _font(size).getlength(text) > room:
        size -= 1
    ImageDraw.Draw(image).text(at, text, colour, _font(size), anchor)


def _stamp(image: Image.Image, sprite: Image.Image, left: float, top: float) -> None:
    image.paste(sprite, (round(left), round(top)), sprite)


def _draw_line_of_play(image: Image.Image, scene: Scene, view: Box | None) -> None:
    margin = 142 if scene.rules.players > 2 else 28
    top = 60 if scene.rules.players == 3 else 126
    area = Box(margin, top, WIDTH - margin, 514)
    if view is None:
        laid = Box.around(scene.tiles)
        view = Box(*map(min, laid[:2], _FIRST_VIEW[:2]), *map(max, laid[2:], _FIRST_VIEW[2:]))
    fit = min(area.width / view.width, area.height / view.height, _LARGEST_CELL)
    cell = max(int(fit / 2) * 2, 2)  # even, since doubles lie half a cell off the grid
    x = round((area.left + area.right - (view.left + view.right) * cell) / 2)
    y = round((area.top + area.bottom - (view.top + view.bottom) * cell) / 2)
    for tile in scene.tiles:
        first, second = sorted(tile)
        left, top_edge = x + (first.x - 0.5) * cell, y + (first.y - 0.5) * cell
        is_last = tile == scene.tiles[-1]
        sprite = tile_sprite((first.pips, second.pips), cell, first.x == second.x, is_last)
        _stamp(image, sprite, left, top_edge)
    for end in scene.counting_ends:
        box = Box.around([end])
        corners = (
            x + box.left * cell,
            y + box.top * cell,
            x + box.right * cell,
            y + box.bottom * cell,
        )
        ImageDraw.Draw(image).rounded_rectangle(corners, cell / 6, outline=_COUNTED, width=3)


def _pack(count: int, length: float, depth: float) -> tuple[int, int]:
    """Return the largest cell at which `count` tiles fit in a box, and how many go in a row."""
    options = []
    for rows in (1, 2, 3):
        in_row = max(math.ceil(count / rows), 1)
        cell = min(length / in_row - _HAND_GAP, (depth / rows - _HAND_GAP) / 2, _LARGEST_HAND_CELL)
        options.append((int(cell), in_row))
    return max(options)


def _draw_seat(image: Image.Image, scene: Scene, seat: int, name: str) -> None:
    hand = scene.hands[seat]
    box = _HAND_BOXES[scene.places[seat]]
    upright = scene.places[seat] in ("south", "north")
    length, depth = (box.width, box.height) if upright else (box.height, box.width)
    cell, in_row = _pack(len(hand), length, depth)
    step, row_step = cell + _HAND_GAP, 2 * cell + _HAND_GAP
    indent = (depth - math.ceil(len(hand) / in_row) * row_step + _HAND_GAP) / 2
    start = (length - min(in_row, len(hand)) * step) / 2
    for index, tile in enumerate(hand):
        along, across = start + index % in_row * step, indent + index // in_row * row_step
        right, down = (along, across) if upright else (across, along)
        _stamp(image, tile_sprite(tile, cell, upright), box.left + right, box.top + down)

    if upright:
        left, top = box.left + start - _PLATE_WIDTH - 12, box.top + (depth - _PLATE_HEIGHT) / 2
    else:
        left, top = box.left, box.top + start - _PLATE_HEIGHT - 10
    _draw_name_plate(image, scene, seat, name, left, top)


def _draw_name_plate(
    image: Image.Image, scene: Scene, seat: int, name: str, left: float, top: float
) -> None:
    side = scene.rules.side_of(seat)
    has_won = scene.result is not None and scene.result.winner == side
    score = str(scene.scores[side])
    if has_won or scene.just_earned(side):
        score += f" (+{scene.just_earned(side)})"
    lit = has_won or seat == scene.turn
    _stamp(image, panel_sprite(_PLATE_WIDTH, _PLATE_HEIGHT, 10, GOLD if lit else _PLATE), left, top)
    middle = left + _PLATE_WIDTH / 2
    room = _PLATE_WIDTH - 12
    _write(image, name, (middle, top + 15), 15, _BACKGROUND if lit else _FAINT_INK, room=room)
    _write(image, score, (middle, top + 36), 20, _BACKGROUND if lit else _INK, room=room)


def _draw_count(image: Image.Image, scene: Scene) -> None:
    middle = 18 + _PLATE_WIDTH / 2
    _stamp(image, panel_sprite(_PLATE_WIDTH, _PLATE_HEIGHT, 10, _BACKGROUND), 18, 50)
    _write(image, f"Count {scene.count}", (middle, 67), 20, _INK)
    terms = describe_sum(scene).replace("×", "x")  # Pillow's own font has no ×
    _write(image, terms, (middle, 88), 14, _COUNTED, room=_PLATE_WIDTH - 6)


def _draw_caption(image: Image.Image, caption: str, ink: str) -> None:
    """Write the caption. A long one is cut in two at the pause nearest its middle."""
    lines, size = [caption], 19
    if len(caption) > _LONGEST_CAPTION_LINE:
        pauses = (pause.end() for pause in re.finditer("[.,:;] ", caption))
        cut = min(pauses, key=lambda at: abs(2 * at - len(caption)), default=0)
        lines, size = [caption[:cut], caption[cut:]], 15
    for index, line in enumerate(lines):
        below_middle = (index - (len(lines) - 1) / 2) * (size + 2)
        _write(image, line, (WIDTH / 2, HEIGHT - _BAR_HEIGHT / 2 + below_middle), size, ink)


def draw_picture(scene: Scene, names: Names, caption: str, view: Box | None = None) -> Image.Image:
    """Return an RGB image, WIDTH by HEIGHT. `view` fixes the part of the table that it shows."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _BACKGROUND)
    _stamp(image, panel_sprite(WIDTH - 16, HEIGHT - 2 * _BAR_HEIGHT, 22, _FELT), 8, _BAR_HEIGHT)
    _write(image, describe_table(scene), (20, _BAR_HEIGHT / 2), 19, _INK, "lm")
    _write(image, describe_boneyard(scene), (WIDTH - 20, _BAR_HEIGHT / 2), 17, _FAINT_INK, "rm")
    step = min(14, 420 // max(scene.boneyard_size, 1))
    for index in range(scene.boneyard_size):
        _stamp(image, tile_sprite(None, 12, True), WIDTH - 188 - index * step, 8)
    _draw_line_of_play(image, scene, view)
    for seat, name in enumerate(names):
        _draw_seat(image, scene, seat, name)
    if scene.tiles and scene.count is not None:
        _draw_count(image, scene)
    _draw_caption(image, caption, GOLD if scene.result else _INK)
    return image
