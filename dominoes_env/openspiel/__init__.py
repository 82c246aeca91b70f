"""Importing this registers the OpenSpiel game `python_dominoes_rl`. See docs/openspiel.md."""

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this needs OpenSpiel, which is optional: pip install open-spiel", name=error.name
    ) from error

from dominoes_env.openspiel.game import (
    SPECIFICATION,
    DominoesGame,
    DominoesState,
    game_type,
    load_game,
)

__all__ = ["DominoesGame", "DominoesState", "load_game"]

pyspiel.register_game(game_type(SPECIFICATION), DominoesGame)
