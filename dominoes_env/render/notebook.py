"""The pictures that a notebook shows for a game, a round and a view."""

import io

from dominoes_env.match.game import Game
from dominoes_env.match.pictured import NotebookImage, draw_png
from dominoes_env.match.rounds import Round
from dominoes_env.match.view import View
from dominoes_env.render.narration import caption, game_caption, player_names
from dominoes_env.render.scene import Scene, current_scene, round_scenes, view_scene

_SHOWN_WIDTH = 720


def _draw_scene(scene: Scene, words: str) -> NotebookImage:
    from dominoes_env.render.picture import draw_picture  # Pillow is slow to import

    file = io.BytesIO()
    draw_picture(scene, player_names(scene.rules), words).save(file, "PNG")
    return file.getvalue(), {"width": _SHOWN_WIDTH}


def _draw_game(game: Game) -> NotebookImage:
    scene = current_scene(game)
    return _draw_scene(scene, game_caption(game, scene, player_names(game.rules)))


def _draw_round(played: Round) -> NotebookImage:
    *_, scene = round_scenes(played.rules, played)
    return _draw_scene(scene, caption(scene, player_names(played.rules)))


def _draw_view(view: View) -> NotebookImage:
    scene = view_scene(view)
    return _draw_scene(scene, caption(scene, player_names(view.rules)))


def register_drawers() -> None:
    """Give `Game`, `Round` and `View` their pictures."""
    draw_png.register(Game, _draw_game)
    draw_png.register(Round, _draw_round)
    draw_png.register(View, _draw_view)
