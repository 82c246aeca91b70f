"""Compiles the networks' kernels on a second core, while a first `train` compiles the engine's.

On two cores that takes a quarter off the time to a first run's first rollout.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, Popen

import numpy as np

from dominoes_agents.loading.networks import load_network
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.playouts import observe_games, playout_values
from dominoes_agents.networks.policy import pick_best
from dominoes_agents.networks.shipped import GENERALIST
from dominoes_env import Rules
from dominoes_env.engine import new_games
from dominoes_env.jit import awaits_caching, resolve_threads
from dominoes_env.jit.devices import Cores
from dominoes_env.match.observation import layout_of
from dominoes_env.match.view import views_of


def compile_ahead(command: ExitStack, arguments: Sequence[str] = ()) -> None:
    """Nobody waits for it: a kernel that is not in the cache in time is compiled as usual."""
    cores_are_given = "RANK" in os.environ or any(
        one.startswith(("--threads", "--processes")) for one in arguments
    )
    if not cores_are_given and resolve_threads(None) > 1 and awaits_caching(pick_best):
        with suppress(OSError):
            child = Popen([sys.executable, "-P", "-m", __name__], stderr=DEVNULL)
            command.enter_context(child)
            command.callback(child.kill)


def _call_kernels() -> None:
    rules, rows = Rules.preset(), np.arange(1)
    games = new_games(rules, 1)  # not dealt, so that none of the engine's kernels is needed
    observations, masks = views_of(rules, games, rows).observe()
    load_network(GENERALIST, rules).policy.best(observations, masks | 1)
    CriticEncoder(rules, "hands")(games, rows[:0])

    # Only now, since torch takes seconds to import and the kernels above are needed sooner.
    from dominoes_agents.networks.pytorch.backprop import compile_kernels

    compile_kernels()

    # The first evaluation is still running, and the first rollout needs these next.
    observe_games(layout_of(rules), games, rows[:0], Cores())
    playout_values(games[:0], rows[:0], lambda *_: rows[:0], lambda _: np.zeros((0, 1)))


if __name__ == "__main__":
    _call_kernels()
