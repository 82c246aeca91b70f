"""`TensorEnv`: `VectorEnv` with torch tensors, on the CPU or on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.networks.pytorch.devices import TensorDevice, kernel_device, resolve_device
from dominoes_env import Batch, DominoesError, IllegalMoveError, Rules
from dominoes_env.envs.game_batch import GameBatch
from dominoes_env.errors import flag
from dominoes_env.jit import resolve_threads


class TensorEnv(GameBatch):
    """A `VectorEnv` that takes and returns torch tensors, and can run on a GPU.

    It produces the same values as `VectorEnv`. On a GPU, `observation` and `action_mask` are stored
    in column-major order, which is several times faster to write. Call `.contiguous()` on them
    before `.view(...)`.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        num_envs: The number of games.
        seed: The seed of the deals. With None, a random seed is used.
        device: `"cpu"`, or a CUDA device such as `"cuda"`.
        check: Whether an illegal action raises an error, which makes every step synchronise with
            the GPU. With False, an illegal action leaves its game unchanged and is counted in
            `illegal`.
        threads: The maximum number of CPU threads, by default one per core.
        **options: `episode`, `reward`, `history`, `skip_forced` and `copy`, as in `VectorEnv`.
    """

    _device: TensorDevice

    def __init__(
        self,
        rules: Rules | str,
        num_envs: int,
        seed: int | None = None,
        *,
        device: str | torch.device = "cpu",
        check: bool = True,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self.device = resolve_device(device)
        """The torch device that the games and their tensors are on."""
        kernels = kernel_device(self.device, resolve_threads(threads))
        if kernels.place != self.device:
            raise DominoesError(f"games run on cpu or cuda, not on {self.device.type}")
        super().__init__(kernels, rules, num_envs, seed, **options)
        self._check = flag("check", check)
        self.illegal: Tensor = kernels.zeros((), np.int64)
        """The number of illegal actions that were ignored under `check=False`, as a scalar
        tensor."""

    def step(self, actions: Tensor) -> Batch:
        """Take one action in each game, and return the next observations and the rewards.

        Args:
            actions: An integer tensor of action ids, of shape (num_envs,) or (num_envs, 1).
        """
        self._require_reset()
        actions = self._read_actions(actions)
        if self._check:
            return self._advance_if_legal(actions, actions)
        return self.advance(self._without_illegal(actions, self.illegal.view(1)))

    def _read_actions(self, actions: Any) -> Tensor:
        try:
            tensor: Tensor = torch.as_tensor(actions)
        except (TypeError, ValueError, RuntimeError):
            raise IllegalMoveError(f"actions must be a tensor, not {actions!r:.60}") from None
        kind, count = tensor.dtype, self.num_envs
        is_whole = not (kind.is_floating_point or kind.is_complex or kind == torch.bool)
        if not is_whole or tensor.shape not in ((count,), (count, 1)):
            raise IllegalMoveError(
                f"actions must be {count} whole numbers, not {kind} of shape {tuple(tensor.shape)}"
            )
        return tensor.to(self.device, torch.int64).reshape(count).contiguous()
