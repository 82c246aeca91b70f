"""The pictures by which a game, a view and a round show themselves in a notebook."""

import io
from typing import Any

from dominoes_env.game import Game
from dominoes_env.render.narration import caption, game_caption, player_names
from dominoes_env.render.picture import draw_picture
from dominoes_env.render.scene import Scene, current_scene, round_scenes, view_scene
from dominoes_env.rounds import Round
from dominoes_env.view import View

Png = tuple[bytes, dict[str, Any]]
"""As `_repr_png_` gives it: the file, and how to show it."""
_SHOWN_WIDTH = 720


def _png(scene: Scene, words: str | None = None) -> Png:
    names, file = player_names(scene.rules), io.BytesIO()
    draw_picture(scene, names, words or caption(scene, names)).save(file, "PNG")
    return file.getvalue(), {"width": _SHOWN_WIDTH}


def draw_game(game: Game) -> Png:
    scene = current_scene(game)
    return _png(scene, game_caption(game, scene, player_names(game.rules)))


def draw_view(view: View) -> Png:
    return _png(view_scene(view))


def draw_round(played: Round) -> Png | None:
    """None for a round that was made by hand, without its rules."""
    return _png([*round_scenes(played.rules, played)][-1]) if played.rules else None
