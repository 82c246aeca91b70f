"""The pictures by which a game, a view and a round show themselves in a notebook."""

import io
from typing import Any

from dominoes_env.match.game import Game
from dominoes_env.match.rounds import Round
from dominoes_env.match.view import Pictured, View
from dominoes_env.render.narration import caption, game_caption, player_names
from dominoes_env.render.picture import draw_picture
from dominoes_env.render.scene import current_scene, round_scenes, view_scene

_SHOWN_WIDTH = 720


def draw_png(thing: Pictured) -> tuple[bytes, dict[str, Any]] | None:
    """As `_repr_png_` gives it: the file, and how to show it."""
    if isinstance(thing, Game):
        scene = current_scene(thing)
    elif isinstance(thing, View):
        scene = view_scene(thing)
    elif isinstance(thing, Round) and thing.rules:
        *_, scene = round_scenes(thing.rules, thing)
    else:
        return None  # a round that was made by hand, without its rules
    names, file = player_names(scene.rules), io.BytesIO()
    words = game_caption(thing, scene, names) if isinstance(thing, Game) else caption(scene, names)
    draw_picture(scene, names, words).save(file, "PNG")
    return file.getvalue(), {"width": _SHOWN_WIDTH}
