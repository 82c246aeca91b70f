"""The games that a learner plays at one table."""

from collections.abc import Sequence

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.driver import CALLER, GAME_DICE_FOR_BOTS, NO_MOVE, Driver
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.behaviour import Exploration
from dominoes_agents.learning.rollout.playouts import Judge
from dominoes_agents.learning.rollout.rewards import ShapedRewards
from dominoes_agents.learning.rollout.trajectories import Steps, Trajectories
from dominoes_env import Array, Rules, VectorEnv
from dominoes_env.engine import GAME
from dominoes_env.jit import for_each_row
from dominoes_env.task import Task

Player = Agent | None
"""None is the learner itself."""
Side = Player | tuple[Player, ...]
"""Who has every seat of a side, or in pairs its two partners."""
_GAME_WORDS = GAME.itemsize // 8


@for_each_row
def _copy_game(row: int, games: Array, copies: Array) -> None:
    """Both are flat words: a copy of a whole record takes seconds to compile."""
    for word in range(row * _GAME_WORDS, (row + 1) * _GAME_WORDS):
        copies[word] = games[word]


def _seat(
    rules: Rules, games: int, opponents: Sequence[Side], partners: Sequence[Player]
) -> Driver:
    """The games go through every opponent, partner and seat of the learner's in turn."""
    agents: list[Agent] = []

    def index(player: Player) -> int:
        agents.extend([] if player is None else [player])
        return CALLER if player is None else len(agents) - 1

    sides = [list(map(index, one if isinstance(one, tuple) else [one])) for one in opponents]
    rivals = np.array([(side[0], side[-1]) for side in sides])
    mates = np.array(list(map(index, partners)) or [CALLER])
    turn, rival = np.divmod(np.arange(games), len(rivals))
    turn, mate = np.divmod(turn, len(mates))
    turn, own_seat = np.divmod(turn, rules.players)
    seats_on = (np.arange(rules.players) - own_seat[:, None]) % rules.players
    lineups = rivals[rival[:, None], (seats_on // 2 + turn[:, None]) % 2]
    lineups[seats_on == 0] = CALLER
    if rules.teams:
        lineups[seats_on == 2] = mates[mate]
    return Driver(rules, agents, lineups, GAME_DICE_FOR_BOTS)


class TableGames:
    """`episodes` numbers each game's first episode. Its next ones follow `num_envs` apart."""

    def __init__(
        self,
        learner: Learner,
        rules: Rules,
        episodes: Array,
        opponents: Sequence[Side],
        partners: Sequence[Player],
        seed: int,
    ) -> None:
        self.learner, self.rules, self.config = learner, rules, (config := learner.config)
        self.policy, self.episodes = learner.policy.at_table(rules), episodes
        self.envs = VectorEnv(
            Task(rules, config.episode).episode_rules,
            len(episodes),
            seed,
            # The shaped reward takes a round for a match that is cut short.
            episode=config.episode if config.reward else "match",
            reward=config.reward or "win",
            history=config.history,
            skip_forced=True,
            threads=learner.kernel_threads,
            copy=False,
        )
        self.batch = self.envs.reset()
        self._shaped = None if config.reward else ShapedRewards(self.envs)
        self._driver = _seat(rules, len(episodes), opponents, partners)
        self._judge = Judge(learner, self.policy, self._driver)

    def _step(self, actions: Array, before: Array) -> tuple[Array, Array, Array]:
        """Each seat's reward, whether the step closed an account, and whether an episode."""
        envs, shaped = self.envs, self._shaped
        _copy_game(len(before), envs.threads, envs.games.view(np.int64), before.view(np.int64))
        batch = shaped.step(actions, before) if shaped else envs.step(actions)
        closed = ended = batch.terminated | batch.truncated
        self.episodes = self.episodes + self.config.num_envs * ended
        if shaped and self.config.credit == "round":
            closed = ended | (envs.games["table"]["round"] != before["table"]["round"])
        return batch.rewards.copy(), closed, ended

    def play(self, explore: Exploration, steps: int, decay: float, critic: bool) -> Trajectories:
        player, batch, decisions, made = self.learner.player(self.policy), self.batch, [], []
        positions = np.empty((steps, len(self.episodes)), GAME)
        for before in positions:
            seats, episodes = batch.player.copy(), self.episodes
            actions = self._driver.next_actions(self.envs.games)
            games = np.flatnonzero(learners_turn := actions == NO_MOVE)
            observations = batch.observation.take(games, axis=0)
            masks = batch.action_mask.take(games, axis=0).view(bool)
            scores = player.scores(observations, masks)
            decided = explore(scores, masks, observations, seats[games], episodes[games])
            decisions.append(decided | {"observations": observations, "masks": masks})
            actions[games] = decided["actions"]
            made.append((learners_turn, seats, episodes, *self._step(actions, before)))
        columns = {name: np.concatenate([one[name] for one in decisions]) for name in decisions[0]}
        all_steps = Steps(*map(np.array, zip(*made, strict=True)))
        played = Trajectories(self._judge, positions.reshape(-1), all_steps, columns)
        played.add_returns(critic, decay)
        return played
