"""Plays a block of episodes, and writes their decisions into a dataset.

A decision's row is known only once all earlier episodes have ended. So the agents play first, and
only their choices are kept. A replay, which costs far less, then writes each row in its place.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dominoes_agents.core.agent import Agent, probabilities_checked
from dominoes_agents.core.answers import AgentError, sample_actions
from dominoes_agents.datasets.dataset import Dataset
from dominoes_env import Array
from dominoes_env.envs.match_batch import MatchBatch

_NO_ROW = -1


class Player(NamedTuple):
    """An agent, the seats that it plays, and the generator that draws its moves."""

    agent: Agent
    seats: list[int]
    random: np.random.Generator


class Step(NamedTuple):
    """One decision in each of the games that are still running."""

    games: Array
    actions: Array
    probabilities: Array
    """Those of the legal moves alone, one game after another."""


def _ask(player: Player, envs: MatchBatch, games: Array) -> Array:
    try:
        return probabilities_checked(player.agent, envs.views(games))
    except AgentError as error:
        raise AgentError(f"{player.agent.name} {error}") from error


def _take(envs: MatchBatch, step: Step) -> None:
    actions = np.zeros(envs.num_envs, np.int64)
    actions[step.games] = step.actions
    envs.advance(actions)


def play_episodes(
    envs: MatchBatch, players: Sequence[Player], report: Callable[[int], object]
) -> list[Step]:
    """Play every game to its end. `report` is told how many decisions each step has made."""
    batch = envs.reset()
    steps = []
    while len(games := np.flatnonzero(~(batch.terminated | batch.truncated))):
        masks, seats = batch.action_mask[games].view(bool), batch.player[games]
        has_choice = np.count_nonzero(masks, axis=1) > 1
        probabilities, actions = masks.astype(np.float32), masks.argmax(axis=1)
        for player in players:
            asked = np.flatnonzero(has_choice & np.isin(seats, player.seats))
            if len(asked):
                probabilities[asked] = policy = _ask(player, envs, games[asked])
                actions[asked] = sample_actions(policy, player.random)
        steps.append(Step(games.astype(np.int32), actions.astype(np.uint8), probabilities[masks]))
        _take(envs, steps[-1])
        report(len(games))
    return steps


def episode_lengths(steps: Iterable[Step], games: int) -> Array:
    """Return the number of decisions in each game."""
    lengths = np.zeros(games, np.int64)
    for step in steps:
        lengths[step.games] += 1
    return lengths


def write_episodes(
    envs: MatchBatch, steps: Iterable[Step], first_rows: Array, data: Dataset
) -> None:
    """Replay the steps, and write as many games as there are `first_rows`, each from its row on."""
    batch = envs.reset()
    kept = len(first_rows)
    latest_rows = np.full((kept, envs.rules.players), _NO_ROW)  # of each seat's latest decision
    for number, step in enumerate(steps):
        games = step.games[step.games < kept]
        rows, seats = first_rows[games] + number, batch.player[games]
        observations, masks = batch.observation[games], batch.action_mask[games]
        data.observations[rows], data.masks[rows] = observations, masks
        data.actions[rows], data.seats[rows] = step.actions[: len(games)], seats
        data.hands[rows] = envs.hands(games, seats)
        deciders, moves = masks.view(bool).nonzero()
        data.probabilities[rows[deciders], moves] = step.probabilities[: len(moves)]

        earlier = latest_rows[games, seats]
        follows = earlier != _NO_ROW
        data.next_observations[earlier[follows]] = observations[follows]
        data.next_masks[earlier[follows]] = masks[follows]
        latest_rows[games, seats] = rows

        _take(envs, step)
        is_paid = (batch.rewards[:kept] != 0) & (latest_rows != _NO_ROW)
        data.rewards[latest_rows[is_paid]] += batch.rewards[:kept][is_paid]

    games, seats = np.nonzero(latest_rows != _NO_ROW)
    last_rows = latest_rows[games, seats]
    data.done[last_rows], data.truncated[last_rows] = True, batch.truncated[games]
    data.next_observations[last_rows] = envs.observe(games, seats)
