"""Draws rounds of a match as an animated GIF."""

import io
from collections.abc import Sequence

from PIL import Image

from dominoes_env.errors import DominoesError
from dominoes_env.match.rounds import Round
from dominoes_env.render.geometry import Box
from dominoes_env.render.narration import caption, player_names
from dominoes_env.render.picture import HEIGHT, WIDTH, draw_picture
from dominoes_env.render.scene import Scene, round_scenes
from dominoes_env.render.sprites import tile_sprite
from dominoes_env.rules import Rules

MOST_FRAMES = 1000
_MILLISECONDS = {"play": 800, "pass": 600, "draw": 400}
_DEAL_MILLISECONDS, _RESULT_MILLISECONDS = 1000, 3000


def _duration(scene: Scene) -> int:
    if scene.result:
        return _RESULT_MILLISECONDS
    return _MILLISECONDS[scene.events[-1].kind] if scene.events else _DEAL_MILLISECONDS


def _palette(rules: Rules, samples: Sequence[Image.Image]) -> Image.Image:
    """Make one palette for all frames, so that each need store only what changed."""
    sheet = Image.new("RGB", (WIDTH, HEIGHT * len(samples) + 96))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (0, HEIGHT * index))
    for pips in range(rules.num_suits):
        sheet.paste(tile_sprite((pips, pips), 48, True), (48 * pips, HEIGHT * len(samples)))
    return sheet.quantize(255, Image.Quantize.MAXCOVERAGE)


def make_gif(rules: Rules, rounds: Sequence[Round], seat: int | None = None) -> bytes:
    """Return a GIF with a frame for each deal and event, from `seat` or with all hands open."""
    count = sum(len(played.events) + 1 for played in rounds)
    if count > MOST_FRAMES:
        raise DominoesError(
            f"a GIF holds at most {MOST_FRAMES:,} frames, and these rounds need {count:,}; "
            "choose fewer rounds"
        )
    names = player_names(rules)
    shots = []
    for played in rounds:
        scenes = list(round_scenes(rules, played, seat))
        shots += [(scene, Box.around(scenes[-1].tiles)) for scene in scenes]

    def draw(scene: Scene, view: Box) -> Image.Image:
        return draw_picture(scene, names, caption(scene, names), view)

    palette = _palette(rules, [draw(*shots[0]), draw(*shots[-1])])
    frames = (draw(*shot).quantize(palette=palette, dither=Image.Dither.NONE) for shot in shots)
    durations = [_duration(scene) for scene, _ in shots]
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()
