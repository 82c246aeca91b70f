"""`Task`, which defines an environment's episodes and its rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from dominoes_env.engine.episodes import TASK
from dominoes_env.engine.single import settle_move
from dominoes_env.engine.state import NOBODY, OUT, new_games
from dominoes_env.errors import one_of
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import sealed
from dominoes_env.rules import Rules, resolve_rules

Episode = Literal["match", "round"]
Reward = Literal["win", "points"]


@dataclass(frozen=True)
class Task:
    """The definition of an environment's episodes and rewards, available as `env.task`."""

    rules: Rules
    """The rules of the game."""
    episode: Episode = "match"
    """Whether an episode is a whole `match`, played to the target score, or a single `round`."""
    reward: Reward = "win"
    """Whether the reward is +1 for a `win`, or the `points` scored. The other sides share an equal
    negative reward, so rewards sum to zero."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", resolve_rules(self.rules))
        object.__setattr__(self, "episode", one_of("episode", self.episode, get_args(Episode)))
        object.__setattr__(self, "reward", one_of("reward", self.reward, get_args(Reward)))

    @property
    def episode_rules(self) -> Rules:
        """The rules under which one match is one episode."""
        return self.rules.replace(max_rounds=1) if self.episode == "round" else self.rules

    @property
    def forfeit_cost(self) -> float:
        """The penalty for a forfeit, which is ending the episode with an illegal action.

        It is at least as large as any loss from legal play, so forfeiting never helps an agent.
        """
        if self.reward == "win":
            return 1.0
        rules = self.rules
        at_end = sum(tile.pips for tile in rules.tiles) + rules.round_to // 2 + rules.capicua
        at_end += rules.win_bonus
        for_count = max(rules.points_by_count) if rules.count_ends else 0
        last_move = at_end + rules.all_pass + rules.opening_pass + for_count
        earlier_moves = rules.target if self.episode == "match" or rules.scores_in_play else 0
        return float(last_move + earlier_moves)

    def to_kernel(self) -> Array:
        """Return one `TASK` record, for kernels."""
        return np.array([(self.episode == "round", self.reward == "points")], TASK)


def round_winner(rules: Rules, winner: int | None, gains: Sequence[int]) -> int | None:
    """Return the side that gets the `win` reward for a round, if any does.

    `winner` is the side that won the round's end, and `gains` has each side's points from the
    round.
    """
    games = new_games(rules, 1)
    table = games["table"][0]
    table["end"] = OUT
    table["winning_seat"] = NOBODY if winner is None else winner
    table["earned"][: rules.num_sides] = gains
    rewards = np.zeros(rules.players)
    settle_move(sealed(games), Task(rules, "round").to_kernel(), rewards)
    return int(rewards.argmax()) if rewards.any() else None
