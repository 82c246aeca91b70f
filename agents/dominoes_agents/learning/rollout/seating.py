"""Seats the learner with its partners and opponents, and makes the moves of those others."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.core.agent import Agent, act_checked
from dominoes_agents.core.answers import AgentError
from dominoes_agents.driver import CALLER, GAME_DICE_FOR_BOTS, KERNEL, NO_MOVE, Driver, next_move
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.pytorch.devices import Records, TensorDevice
from dominoes_agents.networks.pytorch.players import NO_GAME, PolicyOnDevice, make_player, moved_to
from dominoes_env import Array, Rules
from dominoes_env.engine import action_of
from dominoes_env.jit import for_each_row, local_copy
from dominoes_env.match.observation import History
from dominoes_env.match.view import views_of

Member = Agent | None
"""Who has a seat. None is the learner itself."""
Side = Member | tuple[Member, ...]
"""Who has every seat of a side, or in pairs its two partners."""
Observe = Callable[[History], tuple[Tensor, Tensor]]
"""Gives the observations and masks of the games in question, with or without a history."""
_GAMES_A_THREAD = 256


def _lineups(
    rules: Rules, games: int, opponents: Sequence[Side], partners: Sequence[Member]
) -> tuple[list[Agent], Array]:
    """The agents, and for each game and seat an index among them, or CALLER for the learner.

    The games go through every opponent, partner and seat of the learner's in turn.
    """
    agents: list[Agent] = []

    def index_of(member: Member) -> int:
        if member is None:
            return CALLER
        agents.append(member)
        return len(agents) - 1

    sides = [list(map(index_of, one if isinstance(one, tuple) else [one])) for one in opponents]
    rivals = np.array([(side[0], side[-1]) for side in sides])
    mates = np.array(list(map(index_of, partners)) or [CALLER])
    turn, rival = np.divmod(np.arange(games), len(rivals))
    turn, mate = np.divmod(turn, len(mates))
    turn, own_seat = np.divmod(turn, rules.players)
    seats_after_learner = (np.arange(rules.players) - own_seat[:, None]) % rules.players
    lineups = rivals[rival[:, None], (seats_after_learner // 2 + turn[:, None]) % 2]
    lineups[seats_after_learner == 0] = CALLER
    if rules.teams:
        lineups[seats_after_learner == 2] = mates[mate]
    return agents, lineups


@for_each_row
def _move_bots(
    index: int,
    games: Array,
    rows: Array,
    origins: Array,
    seatings: Array,
    agents: Array,
    actions: Array,
    waiting_for: Array,
) -> None:
    game, seating = games[rows[index]], local_copy(seatings[origins[index]])
    move = next_move(game, seating, agents, False)
    actions[index] = NO_MOVE if move == NO_MOVE else action_of(game.table, move)
    waiting_for[index] = seating.waiting_for if move == NO_MOVE else KERNEL


class _NetworkOnGpu:
    """A trained agent that moves where the games are."""

    def __init__(self, agent: NetworkAgent, kernels: TensorDevice) -> None:
        policy = agent.policy.policy if isinstance(agent.policy, PolicyOnDevice) else agent.policy
        self._policy, self._kernels = moved_to(policy, kernels.place), kernels
        self._generator = None
        if not agent.greedy:
            self._generator = torch.Generator(kernels.place).manual_seed(agent._next_seed())
        self.refresh()

    def refresh(self) -> None:
        self._player = make_player(self._policy, self._kernels, self._kernels.place)

    def act(self, observe: Observe, wanted: Tensor, actions: Tensor, all_at_once: bool) -> None:
        observations, masks = observe(self._player.history)
        if all_at_once:
            games = self._kernels.nonzero(wanted)
            actions[games] = self._pick(self._player.scores(observations[games], masks[games]))
        else:
            games, scores = self._player.answer(observations, masks, wanted)
            actions.copy_(actions.where(games == NO_GAME, self._pick(scores)))

    def _pick(self, scores: Tensor) -> Tensor:
        """The largest of the logits, each with Gumbel noise, is a draw from their softmax."""
        if self._generator is not None:
            waits = torch.empty_like(scores).exponential_(generator=self._generator)
            scores = scores - waits.clamp(min=1e-20).log()
        return scores.argmax(dim=1)  # a legal move even where its score is NaN, which is largest


class Seating:
    """Bots move in a kernel, and on a GPU networks move there too. Other agents get copies."""

    def __init__(
        self,
        rules: Rules,
        games: int,
        opponents: Sequence[Side],
        partners: Sequence[Member],
        kernels: TensorDevice,
    ) -> None:
        self._rules, self._kernels = rules, kernels
        self._driver = Driver(
            rules, *_lineups(rules, games, opponents, partners), GAME_DICE_FOR_BOTS
        )
        self.is_self_play = not self._driver.agents
        self._seatings = kernels.upload(self._driver.seatings)
        self._networks = {
            index: _NetworkOnGpu(agent, kernels)
            for index, agent in enumerate(self._driver.agents)
            if kernels.is_gpu and type(agent) is NetworkAgent
        }

    def refresh(self) -> None:
        """Call it before each rollout, since a network such as `past` may have new weights."""
        for network in self._networks.values():
            network.refresh()

    def move_others(
        self, games: Records, rows: Tensor, origins: Tensor, observe: Observe, all_at_once: bool
    ) -> tuple[Tensor, Tensor]:
        """For `games[rows]`: the others' actions or NO_MOVE, and where the learner is on turn.

        `origins` says in which of the seated games each one began. Unless the moves are needed
        `all_at_once`, a network on a GPU may leave a few games for the next call.
        """
        kernels, count = self._kernels, len(rows)
        if self.is_self_play:
            actions = torch.full((count,), NO_MOVE, device=kernels.place)
            return actions, torch.ones(count, dtype=torch.bool, device=kernels.place)
        actions, waiting_for = kernels.empty(count, np.int64), kernels.empty(count, np.int64)
        launch = kernels.launcher(_move_bots, count, _GAMES_A_THREAD)
        agents = self._driver.kernel_agents
        launch(games, rows, origins, self._seatings, agents, actions, waiting_for)
        for index in self._driver.asked:
            if index in self._networks:
                self._networks[index].act(observe, waiting_for == index, actions, all_at_once)
            elif len(asked := kernels.nonzero(waiting_for == index)):
                actions[asked] = self._ask(index, kernels.take(games, rows[asked]))
        return actions, waiting_for == CALLER

    def _ask(self, index: int, games: Records) -> Tensor:
        agent = self._driver.agents[index]
        views = views_of(self._rules, self._kernels.download(games), np.arange(len(games)))
        try:
            actions: Tensor = self._kernels.upload(np.asarray(act_checked(agent, views), np.int64))
        except AgentError as error:
            raise AgentError(f"{agent.name} {error}") from error
        return actions
