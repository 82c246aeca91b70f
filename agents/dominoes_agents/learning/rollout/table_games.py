"""The games that a learner plays at one table, and the loop that steps them through a rollout."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.core.win_chances import strengths_for
from dominoes_agents.driver import NO_MOVE
from dominoes_agents.learning.actor_critic import ActorCritic
from dominoes_agents.learning.rollout.behaviour import Exploration
from dominoes_agents.learning.rollout.playouts import Playouts
from dominoes_agents.learning.rollout.rewards import Objective, change_in_chance
from dominoes_agents.learning.rollout.seating import Member, Seating, Side
from dominoes_agents.learning.rollout.shaping import Bonuses
from dominoes_agents.learning.rollout.steps import STEP
from dominoes_agents.learning.rollout.trajectories import TableParts, Trajectories
from dominoes_agents.learning.tensor_env import TensorEnv
from dominoes_agents.networks.playouts import observe_games
from dominoes_env import Array, Batch, Rules
from dominoes_env.engine import GAME, NOBODY
from dominoes_env.jit import for_each_row
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.match.observation import History, layout_of

_RECORDING = np.dtype(
    [("num_envs", np.int64), ("pays_chances", np.bool_), ("ends_returns_with_round", np.bool_)],
    align=True,
)
_GAMES_A_THREAD = 256


@for_each_row
def _record_step(
    game: int,
    positions: Array,
    actions: Array,
    is_learners: Array,
    probabilities: Array,
    games: Array,
    choices: Array,
    batch: Any,
    settings: Array,
    strengths: Array,
    episodes: Array,
    steps: Array,
    next_positions: Array,
) -> None:
    """Note the step that led from `positions` to `games`, and number any new episode."""
    copy_record(next_positions[game], games[game])
    step, before, after = steps[game], positions[game].table, games[game].table
    terminated, truncated, has_moved = (
        batch.terminated[game],
        batch.truncated[game],
        actions[game] != NO_MOVE,
    )
    step.seat, step.action = before.turn if has_moved else NOBODY, actions[game]
    step.is_learners = has_moved and is_learners[game]
    step.chance = probabilities[game, actions[game]] if has_moved else 0
    step.episode, step.ends_episode = episodes[game], terminated or truncated
    ends_round = after.round != before.round
    step.ends_returns = step.ends_episode or (ends_round and settings[0].ends_returns_with_round)
    episodes[game] += settings[0].num_envs * step.ends_episode
    for seat in range(before.rules.players):
        step.rewards[seat] = batch.rewards[game, seat]
        if settings[0].pays_chances:
            outcome = terminated, truncated, step.rewards[seat] > 0
            last_scores = choices[game].last_scores
            step.rewards[seat] = change_in_chance(
                before, after, last_scores, outcome, seat, strengths
            )


class TableGames:
    """The learner's games under one set of rules, played in rollouts of `length` steps.

    `episodes` has the number of each game's first episode, which grows by `num_envs` with each.
    """

    def __init__(
        self,
        networks: ActorCritic,
        objective: Objective,
        rules: Rules,
        opponents: Sequence[Side],
        partners: Sequence[Member],
        episodes: Tensor,
        num_envs: int,
        length: int,
        seed: int,
    ) -> None:
        self.rules, self.episodes, self._length = rules, episodes, length
        self.policy = networks.policy.at_table(rules)
        self._kernels = kernels = networks.kernels
        task = objective.environment_task(rules)
        self.envs = TensorEnv(
            task.rules,
            len(episodes),
            seed,
            device=kernels.place,
            episode=task.episode,
            reward=task.reward,
            history=self.policy.history,
            skip_forced=True,
            threads=kernels.threads,
            copy=False,
        )
        self.batch: Batch = self.envs.reset()
        self._new_positions = kernels.source((length + 1) * len(episodes), GAME)
        self._all_games = kernels.arange(len(episodes))
        self._seating = Seating(rules, len(episodes), opponents, partners, kernels)
        self._bonuses = None
        if objective.shaping is not None:
            self._bonuses = Bonuses(objective.shaping, rules, kernels)
        playouts = Playouts(networks, self.policy, objective, self._seating, self._bonuses)
        self._parts = TableParts(networks, self.policy, networks.critic.encoder(rules), playouts)
        settings = num_envs, objective.pays_chances, objective.ends_returns_with_round
        self._recording = np.array([settings], _RECORDING), strengths_for(rules)

    def _observe(self, history: History) -> tuple[Tensor, Tensor]:
        if history == self.policy.history:
            return self.batch.observation, self.batch.action_mask
        layout = layout_of(self.rules, history)
        return observe_games(layout, self.envs.games, self._all_games, self._kernels)

    def play(self, exploration: Exploration) -> Trajectories:
        """Play one rollout. The host waits for a GPU between steps only to ask a CPU agent."""
        kernels, envs, batch, everyone = self._kernels, self.envs, self.batch, self._all_games
        count, length = envs.num_envs, self._length
        positions = self._new_positions()
        steps = kernels.zeros(length * count, STEP)
        behaviour = kernels.zeros((length * count, self.rules.num_actions), np.float32)
        learner = self._parts.networks.player(self.policy)
        self._seating.refresh()
        move_others = functools.partial(
            self._seating.move_others, envs.games, everyone, everyone, self._observe, False
        )
        record = kernels.launcher(_record_step, count, _GAMES_A_THREAD)
        after = positions[:count]
        after.raw.copy_(envs.games.raw)
        for first in range(0, length * count, count):
            now, probabilities = slice(first, first + count), behaviour[first : first + count]
            before, after = after, positions[first + count : first + 2 * count]
            actions, is_learners = move_others()
            answer = learner.answer(batch.observation, batch.action_mask, is_learners)
            exploration.draw(answer, batch, self.episodes, probabilities, actions)
            envs.advance(actions)
            decision = before, actions, is_learners, probabilities
            outcome = envs.games, envs.choices, batch
            record(*decision, *outcome, *self._recording, self.episodes, steps[now], after)
        exploration.require_sound()
        if self._bonuses:
            moved = kernels.nonzero(steps["seat"] != NOBODY)
            bonuses = self._bonuses.of_choices(
                positions, moved, steps["action"][moved], goes_on=True
            )
            steps["rewards"][moved, : self.rules.players] += bonuses
        return Trajectories(self._parts, count, positions, steps, behaviour)

    @torch.no_grad()
    def update_running_statistics(self) -> None:
        """Let layers such as BatchNorm see the current positions in `train` mode."""
        with self._parts.networks.precision():
            self.policy.forward(self.policy.network.train(), *self.batch[:2])
