"""Plays other moves out from a rollout's positions, on their true deals, to see what they earn."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from dominoes_agents.learning.actor_critic import ActorCritic
from dominoes_agents.learning.rollout.rewards import Objective, paid_so_far
from dominoes_agents.learning.rollout.seating import Seating
from dominoes_agents.learning.rollout.shaping import Bonuses
from dominoes_agents.loading.networks import load_network
from dominoes_agents.networks.playouts import GAMES_AT_ONCE, Choose, observe_games, playout_values
from dominoes_agents.networks.policy import Policy
from dominoes_agents.networks.pytorch.devices import Records
from dominoes_agents.networks.pytorch.players import Player
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env.errors import error_context
from dominoes_env.match.observation import History, layout_of

_GAMES_AT_ONCE_ON_GPU = 2**20


class Playouts:
    """For one table, at which the learner plays by `policy` and the others as `seating` says."""

    def __init__(
        self,
        networks: ActorCritic,
        policy: TorchPolicy,
        objective: Objective,
        seating: Seating,
        bonuses: Bonuses | None,
    ) -> None:
        self._networks, self._policy, self._seating = networks, policy, seating
        self._kernels, rules = networks.kernels, policy.rules
        self._paid = functools.partial(paid_so_far, self._kernels, rules, objective)
        self._critic = functools.partial(networks.values, networks.critic.encoder(rules))
        self._bonuses = bonuses
        self._stand_ins: dict[str, Policy] = {}

    def _player(self, name: str | None) -> Player:
        """The learner as it stands, or a trained network that makes its moves for it."""
        if name is None:
            return self._networks.player(self._policy)
        if name not in self._stand_ins:
            rules, threads = self._policy.rules, self._kernels.threads
            with error_context(
                "a player must be a trained network of the built-in kind, such as generalist"
            ):
                self._stand_ins[name] = load_network(name, rules, threads=threads).policy
        return self._networks.player(self._stand_ins[name])

    def values(
        self,
        positions: Records,
        places: Tensor,
        origins: Tensor,
        actions: Tensor,
        choices: float,
        player: str | None,
    ) -> Tensor:
        """What each action earns from `positions[places]`, which are from the games `origins`."""
        kernels, own_player = self._kernels, self._player(player)
        at_once = _GAMES_AT_ONCE_ON_GPU if kernels.is_gpu else GAMES_AT_ONCE
        values = torch.empty(len(places), device=kernels.place)
        for first in range(0, len(places), at_once):
            part = slice(first, first + at_once)
            games = kernels.take(positions, places[part])
            choose = functools.partial(self._choose, own_player, origins[part])
            values[part] = self._play_out(games, actions[part], choose, choices)
        return values

    def _play_out(self, games: Records, actions: Tensor, choose: Choose, choices: float) -> Tensor:
        """What the first movers earn, with any bonuses for the moves on the way."""
        kernels, movers = self._kernels, games["table"]["turn"].long()
        gains = -self._paid(games)

        def pay_bonuses(rows: Tensor, chosen: Tensor) -> None:
            if self._bonuses:
                gains[rows] += self._bonuses.of_choices(games, rows, chosen, goes_on=False)

        def choose_and_pay(_: Records, rows: Tensor, first_movers: Tensor) -> Tensor:
            chosen: Tensor = choose(games, rows, first_movers)
            pay_bonuses(rows, chosen)
            return chosen

        pay_bonuses(kernels.arange(len(games)), actions)
        after: Tensor = playout_values(
            games, actions, choose_and_pay, self._paid, self._critic, choices, kernels
        )
        return after + gains.gather(1, movers[:, None])[:, 0]

    def _choose(
        self, player: Player, origins: Tensor, games: Records, rows: Tensor, movers: Tensor
    ) -> Tensor:
        """The learner makes its best move, and anyone else their own."""
        kernels, rules = self._kernels, self._policy.rules

        def observer(rows: Tensor) -> Callable[[History], tuple[Tensor, Tensor]]:
            return lambda history: observe_games(layout_of(rules, history), games, rows, kernels)

        if self._seating.is_self_play:
            return player.best(*observer(rows)(player.history))
        actions, is_own = self._seating.move_others(
            games, rows, origins[rows], observer(rows), all_at_once=True
        )
        own = kernels.nonzero(is_own)
        actions[own] = player.best(*observer(rows[own])(player.history))
        return actions
