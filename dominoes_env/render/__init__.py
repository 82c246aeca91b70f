"""Shows a game as text."""

import warnings

from dominoes_env.engine.state import Array
from dominoes_env.errors import one_of, whole_number
from dominoes_env.game import Game
from dominoes_env.render.text import render_text
from dominoes_env.rules import Rules

RENDER_MODES = ("ansi",)


class Renderer:
    """An environment's `render`: from `seat`'s view, or with all hands open for None."""

    def __init__(self, rules: Rules, mode: str | None, seat: int | None) -> None:
        one_of("render_mode", mode, (None, *RENDER_MODES))
        self.mode = mode
        self.seat = (
            None if seat is None else whole_number("render_seat", seat, 0, rules.players - 1)
        )

    def render(self, game: Game) -> Array | str | None:
        if self.mode is None:
            warnings.warn("render() needs a render_mode", stacklevel=3)
            return None
        return render_text(game, self.seat)

    def close(self) -> None:
        pass
