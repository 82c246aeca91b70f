"""Provides `champion`'s evaluator: a small network plays a few moves, and a critic takes over."""

import functools

import numpy as np

from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.networks.checkpoints import REWARD_SCALE, open_checkpoint
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.perceptron import Perceptron, read_layers
from dominoes_agents.networks.playouts import GAMES_AT_ONCE, best_actions, playout_values
from dominoes_agents.networks.policy import read_policy
from dominoes_agents.networks.shipped import GENERALIST, WEIGHTS
from dominoes_agents.search.evaluators import Evaluator
from dominoes_env import Array, Rules
from dominoes_env.jit import take_records

PLAYER = WEIGHTS / "champion-playouts.safetensors"
_CHOICES_PLAYED = 5
# The longest match that the critic was trained on, as its target over `max_pip`: All Fives for two.
_LONGEST_TRAINED = 42


class ShortPlayouts(Evaluator):
    """The small shipped player makes a few choices, and `generalist`'s critic values the rest."""

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._rules = rules
        self._player = read_policy(open_checkpoint(PLAYER), rules, threads)
        generalist = open_checkpoint(GENERALIST)
        generalist.require_trained_inputs(rules)
        critic = generalist.arrays("critic")
        self.named_weights = (*self._player.named_weights(), *sorted(critic.items()))
        self._critic_inputs = CriticEncoder(rules, "hands")
        # In a longer match than the critic knows, it is asked about the longest that it does, and
        # its answer is scaled: what one round is worth falls with the root of the target.
        known = rules.replace(target=min(rules.target, _LONGEST_TRAINED * rules.max_pip))
        mix_inputs = CriticEncoder(known, "hands", added=generalist.header.traits)
        self._critic = Perceptron(mix_inputs.layers_at_table(read_layers(critic)), threads)
        self._critic_scale = (known.target / rules.target) ** 0.5 / REWARD_SCALE

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        values = []
        chances_by_score = functools.partial(win_chances, self._rules)
        for first in range(0, len(chosen), GAMES_AT_ONCE):
            part = slice(first, first + GAMES_AT_ONCE)
            games = take_records(deals, chosen[part])
            values.append(
                playout_values(
                    games,
                    actions[part],
                    self._choose,
                    chances_by_score,
                    self._expected_gain,
                    _CHOICES_PLAYED,
                )
            )
        return np.concatenate(values)

    def _choose(self, games: Array, rows: Array, searchers: Array) -> Array:
        return best_actions(self._player, games, rows, merge_repeats=True)

    def _expected_gain(self, games: Array, rows: Array) -> Array:
        """Estimate what the rest of the round adds to the win probability of the side on turn."""
        values = self._critic(self._critic_inputs(games, rows))[:, 0]
        return np.asarray(values * self._critic_scale)
