"""What hidden tiles tell a learner: the critic's values, and what other moves would have earned."""

import functools

import numpy as np

from dominoes_agents.driver import NO_MOVE, Driver
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.rewards import paid_so_far
from dominoes_agents.loading.networks import load_network
from dominoes_agents.networks.playouts import GAMES_A_THREAD, GAMES_AT_ONCE, play_in_step
from dominoes_agents.networks.policy import Policy
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env import Array
from dominoes_env.engine import RUNNING, observe, write_states
from dominoes_env.errors import error_context
from dominoes_env.jit import for_each_row, take_records
from dominoes_env.match.observation import layout_of


@for_each_row
def _observe(
    index: int, games: Array, rows: Array, offsets: Array, seen: Array, masks: Array
) -> None:
    game = games[rows[index]]
    observe(game, game.table.turn, offsets[0], seen[index], masks[index])


class Judge:
    """For the games of one table, in which `driver` has seated the learner and any others."""

    def __init__(self, learner: Learner, policy: TorchPolicy, driver: Driver) -> None:
        self._learner, self.policy, self._driver = learner, policy, driver
        self._layout = layout_of(policy.rules, policy.history)
        self.critic_inputs = learner.critic.encoder(policy.rules)
        self._players: dict[str, Policy] = {}

    def states(self, positions: Array, rows: Array) -> Array:
        states = np.zeros((len(rows), self._layout.state_size), np.int8)
        write_states(take_records(positions, rows), self._layout.offsets, states)
        return states

    def expect(self, positions: Array, rows: Array) -> Array:
        """The critic's value for each seat on turn."""
        parts = np.array_split(rows, len(rows) // GAMES_AT_ONCE + 1)
        return np.concatenate(
            [self._learner.expect(self.critic_inputs(positions, one)) for one in parts]
        )

    def _player(self, name: str | None) -> Policy:
        """The learner as it stands, or a trained network."""
        learner, rules = self._learner, self.policy.rules
        if name is None:
            return learner.player(self.policy)
        if name not in self._players:
            with error_context(
                "a player must be a trained network of the built-in kind, such as generalist"
            ):
                self._players[name] = load_network(name, rules, threads=learner.threads).policy
        return self._players[name]

    def play_out(
        self,
        positions: Array,
        rows: Array,
        games: Array,
        actions: Array,
        choices: float,
        player: str | None,
    ) -> Array:
        """What each action earns from `positions[rows]`, which are from the driver's `games`."""
        learner, values = self._learner, np.empty(len(rows), np.float32)
        paid = functools.partial(paid_so_far, self.policy.rules, learner.config)
        policy = self._player(player)
        for first in range(0, len(rows), GAMES_AT_ONCE):
            part = slice(first, first + GAMES_AT_ONCE)
            lines = take_records(positions, rows[part])
            before, choose = paid(lines), functools.partial(self._choose, policy, games[part])
            movers = play_in_step(lines, actions[part], choose, choices, learner.threads)
            values[part] = (paid(lines) - before)[np.arange(len(lines)), movers]
            if len(cut := np.flatnonzero(lines["table"]["end"] == RUNNING)):
                values[first + cut] += self.expect(lines, cut)
        return values

    def _choose(self, policy: Policy, games: Array, lines: Array, rows: Array, _: Array) -> Array:
        """The learner makes its best move, and anyone else their own."""
        actions = np.full(len(rows), NO_MOVE)
        if self._driver.agents:
            waiting = take_records(lines, rows)
            actions = self._driver.of_games(games[rows]).next_actions(waiting)
            lines["stream"][rows] = waiting["stream"]
        own = actions == NO_MOVE
        count, layout = int(own.sum()), self._layout
        seen = np.empty((count, layout.size), np.int8)
        masks = np.empty((count, self.policy.rules.num_actions), np.int8)
        threads = min(self._learner.threads, count // GAMES_A_THREAD)
        _observe(count, threads, lines, rows[own], layout.offsets, seen, masks)
        actions[own] = policy.best(seen, masks.view(bool))
        return actions
