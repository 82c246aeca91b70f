"""Tells tensors of the host from those of the emulated GPU, though both are in the CPU's memory.

Within `Placement`, the torch device "cpu" stands for the GPU. A tensor is the host's if it was made
with no device, from NumPy or by `.cpu()`. What a GPU would refuse raises, and what would make the
host wait for it is counted.
"""

from collections import Counter
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from dominoes_agents.networks.pytorch.devices import KERNEL_DEVICES, CpuTensors
from gpu_emulator import EmulatedGpu

HOST = torch.device("cpu", 7)
READING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "numpy", "cpu"}
SHAPED_BY_VALUES = {"nonzero", "masked_select", "unique", "equal"}
ACROSS_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
KEEPING_THEIR_PLACE = {"__get__", "__deepcopy__", "grad"}


def on_host(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "on_host", False)


def mark(tensor, is_host):
    with torch._C.DisableTorchFunction():
        tensor.untyped_storage().on_host = is_host
    return tensor


class Placement(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = Counter()
        from_numpy, describe = torch.from_numpy, EmulatedGpu._describe

        def checked_describe(device, buffer):
            tensor = getattr(buffer, "raw", buffer)
            assert not (isinstance(tensor, Tensor) and on_host(tensor)), "a kernel got the host's"
            return describe(device, buffer)

        def kernels_at(place, threads):
            return (CpuTensors if place == HOST else EmulatedGpu)(place, threads)

        self._patches = (
            mock.patch.dict(KERNEL_DEVICES, cpu=kernels_at),
            mock.patch.object(torch, "from_numpy", lambda array: mark(from_numpy(array), True)),
            mock.patch.object(EmulatedGpu, "_describe", checked_describe),
        )

    def __enter__(self):
        for patch in self._patches:
            patch.start()
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        for patch in self._patches:
            patch.stop()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        name = getattr(function, "__name__", "")
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cpu"):
            is_host = on_host(arguments[0])
            if function.__self__.__name__ == "is_cpu":
                return is_host
            return HOST if is_host else torch.device("cpu")
        tensors = [one for one in tree_leaves((arguments, keywords)) if isinstance(one, Tensor)]
        on_gpu = [one for one in tensors if not on_host(one)]
        target = self._target(name, arguments, keywords)
        if target is None and name not in ACROSS_DEVICES:
            self._check(name, tensors, on_gpu, keywords)
        if on_gpu and (name in READING | SHAPED_BY_VALUES or self._has_mask(name, arguments)):
            self.waits[name] += 1
        result = function(*arguments, **keywords)
        if target is not None and isinstance(result, Tensor):
            return self._placed(result, name, tensors, is_host=target == HOST)
        if name not in KEEPING_THEIR_PLACE:
            for tensor in (one for one in tree_leaves(result) if isinstance(one, Tensor)):
                if not any(tensor is given for given in tensors):
                    mark(tensor, not on_gpu)
        return result

    @staticmethod
    def _target(name, arguments, keywords):
        """The device that a call names, if any."""
        if name == "cpu":
            return HOST
        named = keywords.get("device")
        if name == "to" and len(arguments) > 1 and not isinstance(arguments[1], torch.dtype):
            named = arguments[1]
        if isinstance(named, Tensor):
            return HOST if on_host(named) else torch.device("cpu")
        return None if named is None else torch.device(named)

    def _placed(self, result, name, tensors, is_host):
        is_copied = name in ("to", "cpu", "tensor", "as_tensor")
        was_host = on_host(tensors[0]) if tensors else True
        if is_copied and was_host != is_host:
            self.waits["a copy"] += 1
            result = result.clone()
        return mark(result, is_host)

    @staticmethod
    def _check(name, tensors, on_gpu, keywords):
        if name == "numpy" and on_gpu and not keywords.get("force"):
            raise RuntimeError("a tensor on the GPU cannot become a NumPy array")
        if on_gpu and any(on_host(one) and (one.ndim or name == "stack") for one in tensors):
            raise RuntimeError(f"{name} got tensors of the host and of the GPU")
        if not on_gpu and keywords.get("generator") is not None:
            raise RuntimeError(f"{name} draws on the host from a generator of the GPU")

    @staticmethod
    def _has_mask(name, arguments):
        if name not in ("__getitem__", "__setitem__"):
            return False
        return any(getattr(one, "dtype", None) == torch.bool for one in tree_leaves(arguments[1]))
