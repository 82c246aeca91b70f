"""Draws the small, smooth images of which a picture is made: tiles and rounded panels."""

import functools

from PIL import Image, ImageDraw

from dominoes_env.render.faces import PIP_COLOURS, PIP_RADIUS, PIP_SPOTS

GOLD = "#ffcf56"
_IVORY, _LIT_IVORY = "#faf6ea", "#ffe9a8"
_EDGE = "#0d3023"
_BAR = "#b3aa92"
_BACK, _BACK_LINE = "#d9cfb4", "#b9ad8c"
# Pillow draws shapes without smoothing, so they are drawn large and then reduced.
_OVERSAMPLING = 4


@functools.lru_cache(maxsize=1024)
def tile_sprite(
    halves: tuple[int, int] | None, cell: int, upright: bool, lit: bool = False
) -> Image.Image:
    """Draw a tile whose top or left half is the first of `halves`, or for None its back."""
    size = cell * _OVERSAMPLING
    image = Image.new("RGBA", (size, 2 * size))
    draw = ImageDraw.Draw(image)
    front = _LIT_IVORY if lit else _IVORY
    face = _BACK if halves is None else front
    rim = max(round(size * 0.03), 2)
    draw.rounded_rectangle((0, 0, size - 1, 2 * size - 1), size * 0.16, face, _EDGE, rim)
    if halves is None:
        inset = size * 0.2
        panel = (inset, inset, size - inset, 2 * size - inset)
        draw.rounded_rectangle(panel, size * 0.08, outline=_BACK_LINE, width=2 * rim)
    else:
        draw.line((size * 0.15, size, size * 0.85, size), _BAR, round(size * 0.05))
        radius = PIP_RADIUS * size
        for middle, pips in zip((0.52, 1.48), halves, strict=True):
            for right, down in PIP_SPOTS[pips]:
                x, y = (0.5 + right) * size, (middle + down) * size
                draw.ellipse((x - radius, y - radius, x + radius, y + radius), PIP_COLOURS[pips])
    image = image.reduce(_OVERSAMPLING)
    return image if upright else image.transpose(Image.Transpose.ROTATE_90)


@functools.lru_cache(maxsize=64)
def panel_sprite(width: int, height: int, radius: int, colour: str) -> Image.Image:
    image = Image.new("RGBA", (width * _OVERSAMPLING, height * _OVERSAMPLING))
    corners = (0, 0, image.width - 1, image.height - 1)
    ImageDraw.Draw(image).rounded_rectangle(corners, radius * _OVERSAMPLING, colour)
    return image.reduce(_OVERSAMPLING)
