"""`MoveEncoder`: the built-in encoder as a part of a user's network."""

from contextvars import ContextVar

import torch
from torch import Tensor

from dominoes_agents.networks.encoder import Encoder
from dominoes_agents.networks.pytorch.devices import TensorDevice, kernel_device
from dominoes_agents.networks.pytorch.tensor_encoder import tensor_rows
from dominoes_env import Array, DominoesError, Layout
from dominoes_env.match.observation import History

EXPORTING = ContextVar("exporting", default=False)


def checked_tensors(
    layout: Layout, observations: Tensor | Array, masks: Tensor | Array, kernels: TensorDevice
) -> tuple[Tensor, Tensor]:
    """A batch from outside as int8 tensors that are safe for the kernels.

    The CPU refuses numbers that no environment gives. A GPU would have to be waited for to find
    them, so there they are clamped.
    """
    seen, legal = (torch.as_tensor(one).detach().to(kernels.place) for one in (observations, masks))
    if not kernels.is_gpu:
        checked_seen, checked_legal = layout.check(seen.numpy(), legal.numpy())
        return kernels.upload(checked_seen), kernels.upload(checked_legal)
    layout.check_shapes(tuple(seen.shape), tuple(legal.shape))
    whole = seen[:, : layout.size].to(torch.int8).clamp(min=0)
    return whole.minimum(kernels.constant(layout.highest)), (legal != 0).to(torch.int8)


class MoveEncoder(Encoder):
    """The feature encoder of the built-in networks, for use in a network of your own.

    It converts observations and action masks into one row of features for each legal move.
    docs/reference/encoder.md lists the features.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        inputs: Which features to compute. See `Config.inputs`.
        threads: The number of CPU threads, or None for one per core.
    """

    history: History = False
    """Always False, since no feature uses the history. The observations may still include one."""

    def __call__(self, observations: Tensor | Array, masks: Tensor | Array) -> Tensor:
        """Compute the features of every legal move in a batch.

        Returns:
            A float32 tensor of shape (legal moves, `width`), on the device of `masks`. Its rows are
            in the order of `masks.nonzero()`.
        """
        if EXPORTING.get():
            return tensor_rows(self, torch.as_tensor(observations), torch.as_tensor(masks))
        traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        if traced or torch.onnx.is_in_onnx_export():
            raise DominoesError(
                "MoveEncoder is compiled, so a trace would keep these rows whatever the "
                "observation. Use `dominoes-rl export`, or dominoes_agents.learning.export_onnx"
            )
        place = torch.as_tensor(masks).device
        kernels = kernel_device(place, self.threads)
        seen, legal = checked_tensors(self.layout, observations, masks, kernels)
        rows: Tensor = self.rows_at(seen, kernels.nonzero(legal), kernels)
        return rows.to(place).contiguous()
