"""The built-in encoder, for a user's network."""

from contextvars import ContextVar

import torch
from torch import Tensor

from dominoes_agents.networks.encoder import Encoder
from dominoes_agents.networks.pytorch.tensor_encoder import tensor_rows
from dominoes_env import Array, DominoesError
from dominoes_env.match.observation import History

EXPORTING = ContextVar("exporting", default=False)


class MoveEncoder(Encoder):
    """Turns observations and masks into a row for each legal move, which `columns` describes."""

    history: History = False

    def __call__(self, observations: Tensor | Array, masks: Tensor | Array) -> Tensor:
        """float32 (legal moves, width), in the order of `masks.nonzero()`, on the masks' device."""
        if EXPORTING.get():
            return tensor_rows(self, torch.as_tensor(observations), torch.as_tensor(masks))
        traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        if traced or torch.onnx.is_in_onnx_export():
            raise DominoesError(
                "MoveEncoder is compiled, so a trace would keep these rows whatever the "
                "observation. Use `dominoes-rl export`, or dominoes_agents.learning.export_onnx"
            )
        seen, legal = (torch.as_tensor(one).detach() for one in (observations, masks))
        rows = self.rows(*self._layout.check(seen.cpu().numpy(), legal.cpu().numpy()))
        return torch.from_numpy(rows).to(legal.device)
