"""Lends torch's global random generator to a run, and gives it back as it was.

Users' networks and algorithms draw from that generator, and all threads of a process share it. So
whoever borrows it holds a lock, and runs in several threads take turns.
"""

import contextlib
import threading
from collections.abc import Iterator

import torch

_borrowed = threading.RLock()


class RandomState:
    """A seeded state of the generator on the CPU, and of the one on `device` if that is a GPU."""

    def __init__(self, seed: int, device: torch.device | None = None) -> None:
        self._generators = [torch.default_generator]
        if device is not None and device.type == "cuda":
            self._generators.append(torch.cuda.default_generators[device.index])
        self._states = [
            torch.Generator(one.device).manual_seed(seed).get_state() for one in self._generators
        ]

    def _swap(self) -> None:
        for index, generator in enumerate(self._generators):
            former = generator.get_state()
            generator.set_state(self._states[index])
            self._states[index] = former

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Within it, torch draws from this state, which goes on where it last left off."""
        with _borrowed:
            self._swap()
            try:
                yield
            finally:
                self._swap()


def seeded(seed: int = 0) -> contextlib.AbstractContextManager[None]:
    """For making a module: its first weights follow from the seed, and nobody else is affected."""
    return RandomState(seed).active()
