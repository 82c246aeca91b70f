"""Turns matches into arrays of decisions, for learning from records."""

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
    """The arrays that `decisions` returns, with a row for each move in the order of play."""

    observation: Array
    """int8 (n, observation size): the observation of the seat that moved."""
    action_mask: Array
    """int8 (n, actions): 1 for each legal action, and 0 for the others."""
    action: Array
    """int64 (n,): the action that was taken."""
    seat: Array
    """int64 (n,): the seat that moved."""
    match: Array
    """int64 (n,): the index of the match among those given, counted from `first_match`."""
    round: Array
    """int64 (n,): the round's number in its match, counted from 0."""
    payoff: Array
    """float32 (n,): that seat's return for the whole episode, or so far if it is unfinished."""

    def __repr__(self) -> str:
        return f"<Decisions of length {len(self.action):,}: {', '.join(self._fields)}>"


def _blank(rows: int, size: int, actions: int) -> Decisions:
    return Decisions(
        observation=np.zeros((rows, size), np.int8),
        action_mask=np.zeros((rows, actions), np.int8),
        action=np.zeros(rows, np.int64),
        seat=np.zeros(rows, np.int64),
        match=np.zeros(rows, np.int64),
        round=np.zeros(rows, np.int64),
        payoff=np.zeros(rows, np.float32),
    )


def _decisions_in(game: Game, layout: Layout, task: Task) -> Decisions:
    rounds = game.round_records
    moves = sum(int(np.bitwise_count(one["table"]["laid"]).sum()) for one in rounds)
    out = _blank(moves, layout.size, game.rules.num_actions)
    payoffs = np.zeros(game.rules.players)
    first = episode_start = 0
    for records in rounds:
        stop = list_decisions(records, task.to_kernel(), layout.offsets, out, first, payoffs)
        out.round[first:stop] = records["table"]["round"]
        out.payoff[episode_start:stop] = payoffs[out.seat[episode_start:stop]]
        first = stop
        if task.episode == "round":
            payoffs[:] = 0
            episode_start = stop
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
    """Convert matches to arrays of observations, actions and returns, for offline learning.

    All rows are returned at once. To limit memory with a large file, pass a few matches at a time,
    for example with `itertools.islice`.

    Args:
        games: One `Game` or several, such as those from `read_records`.
        history: Whether to append the round's events to each observation. See `Layout.history`.
        episode: Whether a return covers the whole `match` or a single `round`.
        reward: Whether the reward is +1 for a `win`, or the `points` scored.
        skip_forced: Whether to leave out the turns that had only one legal move.
        first_match: The number that the first match gets in `Decisions.match`.
    """
    parts: list[Decisions] = []
    first_match = whole_number("first_match", first_match, 0, 2**62)
    fewest_moves = 2 if flag("skip_forced", skip_forced) else 1
    for number, game in enumerate([games] if isinstance(games, Game) else games, first_match):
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
        part = _decisions_in(game, layout, Task(game.rules, episode, reward))
        part.match[:] = number
        kept = part.action_mask.sum(axis=1) >= fewest_moves
        parts.append(Decisions(*(column[kept] for column in part)))
    if not parts:
        return _blank(0, 0, 0)
    return Decisions(*map(np.concatenate, zip(*parts, strict=True)))
