"""The seeds that follow from a run's own."""

import numpy as np

from dominoes_agents.learning.config import Config

ROLLOUT, EVALUATION, _FINAL_TEST = range(3)


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0])


def held_out_seed(config: Config) -> int:
    """A seed for deals that the run has neither trained nor been evaluated on."""
    return derive_seed(config.seed, _FINAL_TEST) % 2**53  # exact in any JSON reader
