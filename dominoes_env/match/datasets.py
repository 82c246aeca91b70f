"""Matches as arrays of decisions, to learn from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dominoes_env.engine.single import list_decisions
from dominoes_env.errors import DominoesError, flag, whole_number
from dominoes_env.jit import Array
from dominoes_env.match.game import Game
from dominoes_env.match.observation import History, Layout, layout_of
from dominoes_env.task import Episode, Reward, Task


class Decisions(NamedTuple):
    """One row for each tile laid, in the order of play."""

    observation: Array
    """int8 (n, size): what the seat saw."""
    action_mask: Array
    """int8 (n, actions)."""
    action: Array
    """int64 (n,)."""
    seat: Array
    """int64 (n,)."""
    match: Array
    """int64 (n,): the match's place among those given."""
    round: Array
    """int64 (n,): from 0."""
    payoff: Array
    """float32 (n,): the seat's return for the whole episode; so far, if that is unfinished."""


def _blank(rows: int, size: int, actions: int) -> Decisions:
    numbers = (np.zeros(rows, kind) for kind in (*[np.int64] * 4, np.float32))
    return Decisions(np.zeros((rows, size), np.int8), np.zeros((rows, actions), np.int8), *numbers)


def _of_match(game: Game, layout: Layout, task: Task) -> Decisions:
    rounds = game.round_records
    moves = sum(int(np.bitwise_count(one["table"]["laid"]).sum()) for one in rounds)
    out = _blank(moves, layout.size, game.rules.num_actions)
    payoffs, first, episode_start = np.zeros(game.rules.players), 0, 0
    for records in rounds:
        stop = list_decisions(records, task.to_kernel(), layout.offsets, out, first, payoffs)
        out.round[first:stop] = records["table"]["round"]
        out.payoff[episode_start:stop] = payoffs[out.seat[episode_start:stop]]
        first = stop
        if task.episode == "round":
            payoffs[:], episode_start = 0, stop
    return out


def decisions(
    games: Iterable[Game] | Game,
    *,
    history: History = False,
    episode: Episode = "match",
    reward: Reward = "win",
    skip_forced: bool = False,
    first_match: int = 0,
) -> Decisions:
    """What each seat saw, did and earned, as the environments with these options would have it.

    It holds one game at a time, so for a large file give it a few at once with `itertools.islice`.
    """
    parts: list[Decisions] = []
    games = [games] if isinstance(games, Game) else games
    for number, game in enumerate(games, whole_number("first_match", first_match, 0, 2**62)):
        if not isinstance(game, Game):
            raise DominoesError(
                f"decisions takes games, as read_records gives them, not {game!r:.60}"
            )
        layout = layout_of(game.rules, history)
        if not parts:
            first_layout = layout
        elif layout.shapes != first_layout.shapes:
            raise DominoesError(
                f"match {number} is {game.rules}, whose observations have another shape than "
                f"those of {first_layout.rules}: give each kind of table a call of its own"
            )
        part = _of_match(game, layout, Task(game.rules, episode, reward))
        part.match[:] = number
        kept = part.action_mask.sum(axis=1) > flag("skip_forced", skip_forced)
        parts.append(Decisions(*(column[kept] for column in part)))
    return Decisions(*map(np.concatenate, zip(*parts, strict=True))) if parts else _blank(0, 0, 0)
