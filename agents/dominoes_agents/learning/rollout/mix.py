"""The tables that a run trains on."""

from collections import Counter

import numpy as np

from dominoes_agents.learning.config import Config
from dominoes_agents.networks.mixes import read_mix
from dominoes_agents.support.commands import option_text
from dominoes_env import DominoesError, Rules, random_rules
from dominoes_env.house_rules import TEST_SEEDS

_KEPT_FOR_TESTS = frozenset(map(random_rules, TEST_SEEDS))


def share_out(rules: Rules, config: Config) -> tuple[dict[Rules, int], int]:
    """The games at each named table, the run's own first, and at each random one."""
    shares = Counter([rules, *read_mix(config.mix)])
    games = config.num_envs // (shares.total() + config.random_rules)
    if games < len(config.opponents) * (len(config.partners) or 1):
        raise DominoesError(
            f"{option_text('num_envs')} must give each opponent and partner a game at every table"
        )
    return {table: games * count for table, count in shares.items()}, games


def draw_rules(random: np.random.Generator) -> Rules:
    while (rules := random_rules(int(random.integers(2**63)))) in _KEPT_FOR_TESTS:
        pass
    return rules
