"""What an environment calls an episode, and what it pays for."""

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
from dominoes_env.rules import HIGHEST_COUNT, Rules, resolve_rules

Episode = Literal["match", "round"]
Reward = Literal["win", "points"]


@dataclass(frozen=True)
class Task:
    """What an environment calls an episode and pays for. It is `env.task`."""

    rules: Rules
    episode: Episode = "match"
    reward: Reward = "win"

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", resolve_rules(self.rules))
        for name, choices in (("episode", Episode), ("reward", Reward)):
            object.__setattr__(self, name, one_of(name, getattr(self, name), get_args(choices)))

    @property
    def episode_rules(self) -> Rules:
        """The rules under which one match is one episode."""
        return self.rules.replace(max_rounds=1) if self.episode == "round" else self.rules

    @property
    def forfeit_cost(self) -> float:
        """No less than any legal play can lose in a whole episode."""
        if self.reward == "win":
            return 1.0
        rules = self.rules
        at_end = sum(tile.pips for tile in rules.tiles) + rules.round_to // 2 + rules.capicua
        one_move = at_end + rules.all_pass + HIGHEST_COUNT * rules.count_ends
        builds_up = self.episode == "match" or rules.scores_in_play
        return float(one_move + rules.target * builds_up)

    def to_kernel(self) -> Array:
        return np.array([(self.episode == "round", self.reward == "points")], TASK)


def round_winner(rules: Rules, winner: int | None, gains: Sequence[int]) -> int | None:
    """The side that a single round is paid to, from who won its end and what each side gained."""
    games, rewards = new_games(rules, 1), np.zeros(rules.players)
    table = games["table"][0]
    table["end"], table["winning_seat"] = OUT, NOBODY if winner is None else winner
    table["earned"][: rules.num_sides] = gains
    settle_move(sealed(games), Task(rules, "round").to_kernel(), rewards)
    return int(rewards.argmax()) if rewards.any() else None
