"""The built-in encoder, for a user's network."""

import torch
from torch import Tensor

from dominoes_agents.policies.encoder import Encoder
from dominoes_env import Array
from dominoes_env.observation import History


class MoveEncoder(Encoder):
    """Turns observations and masks into a row for each legal move, which `columns` describes."""

    history: History = False

    def __call__(self, observations: Tensor | Array, masks: Tensor | Array) -> Tensor:
        """float32 (legal moves, width), in the order of `masks.nonzero()`, on the masks' device."""
        seen, legal = (torch.as_tensor(one).detach() for one in (observations, masks))
        rows = self.rows(*self._layout.check(seen.cpu().numpy(), legal.cpu().numpy()))
        return torch.from_numpy(rows).to(legal.device)
