"""Derives the seeds of a run's rollouts, evaluations and final test from its own."""

import numpy as np

ROLLOUT, EVALUATION, _FINAL_TEST = range(3)


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0])


def held_out_seed(run_seed: int) -> int:
    """A seed for deals that the run has neither trained nor been evaluated on."""
    return derive_seed(run_seed, _FINAL_TEST) % 2**53  # exact in any JSON reader
