"""Shows a game as text, as an array of pixels or in a window. See docs/reference/display.md."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from dominoes_env.errors import one_of, whole_number
from dominoes_env.jit import Array
from dominoes_env.match.game import Game
from dominoes_env.render.narration import game_caption, player_names
from dominoes_env.render.scene import current_scene
from dominoes_env.render.text import draw_text
from dominoes_env.rules import Rules

if TYPE_CHECKING:
    from dominoes_env.render.window import Window

RENDER_MODES = ("human", "rgb_array", "ansi")


class Renderer:
    """Does an environment's `render`, from the view of `seat`, or with all hands open for None."""

    def __init__(self, rules: Rules, mode: str | None, seat: int | None) -> None:
        self.mode = one_of("render_mode", mode, (None, *RENDER_MODES))
        if seat is not None:
            seat = whole_number("render_seat", seat, 0, rules.players - 1)
        self.seat = seat
        self._window: Window | None = None

    def render(self, game: Game) -> Array | str | None:
        if self.mode is None:
            warnings.warn("render() needs a render_mode", stacklevel=3)
            return None
        scene = current_scene(game, self.seat)
        names = player_names(game.rules)
        caption = game_caption(game, scene, names)
        if self.mode == "ansi":
            return draw_text(scene, names, caption)

        # Pillow is slow to import and pygame is optional, so each waits until it is needed.
        from dominoes_env.render.picture import draw_picture

        picture = draw_picture(scene, names, caption)
        if self.mode == "rgb_array":
            return np.array(picture)

        from dominoes_env.render.window import Window

        if self._window is None:
            self._window = Window()
        self._window.show(picture)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
