"""A user's own torch module as a policy, with a clear error for each way that it can go wrong."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dominoes_agents.networks.checkpoints import Checkpoint
from dominoes_agents.networks.pytorch.modules import masked
from dominoes_agents.networks.pytorch.policies import TorchPolicy, require_shapes
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.networks.pytorch.weights import load_weights, section, tensors_in
from dominoes_agents.support.option_syntax import keywords_for
from dominoes_agents.support.user_code import import_code, name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError, Rules, VectorEnv
from dominoes_env.match.observation import History, layout_of


class OwnPolicy(TorchPolicy):
    """A user's network, which takes the observations themselves."""

    def __init__(
        self,
        code: str | Callable[..., Any],
        options: dict[str, Any],
        history: History,
        threads: int | None,
        rules: Rules,
    ) -> None:
        self.remake = functools.partial(OwnPolicy, code, options, history, threads)
        self.name, self.rules = name_of(code), rules
        self.history, self.threads = history, threads
        self.network = self._construct(import_code(code, "a network"), options)
        if not isinstance(self.network, nn.Module) or not list(self.network.parameters()):
            raise DominoesError(f"{self.name} must be a torch.nn.Module with parameters")
        for name, value in self.network.state_dict().items():
            if not isinstance(value, Tensor) or value.layout != torch.strided:
                raise DominoesError(f"{self.name} may keep only dense tensors; its {name} is none")
        # A first call finds most faults before any work, and gives lazy modules their shapes.
        self.scores(*VectorEnv(rules, 3, seed=0, history=history).reset()[:2])
        require_shapes(self.name, self.network)

    def _construct(self, kind: Callable[..., Any], options: dict[str, Any]) -> Any:
        """The two sizes go by name if the constructor has both names, and otherwise come first."""
        sizes = {
            "observation_size": layout_of(self.rules, self.history).size,
            "num_actions": self.rules.num_actions,
        }
        keywords = keywords_for(kind, self.name, options, rules=self.rules, **sizes)
        with blamed(f"cannot make {self.name}(observation_size, num_actions)"):
            if sizes.keys() <= keywords.keys():
                return kind(**keywords)
            others = {name: value for name, value in keywords.items() if name not in sizes}
            return kind(*sizes.values(), **others)

    def forward(
        self, network: nn.Module, observations: Tensor, masks: Tensor
    ) -> tuple[Tensor, ...]:
        if len(masks) == 1:  # a lone row, such as a mix may leave a table, has no variance
            for module in network.modules():
                if isinstance(module, nn.modules.batchnorm._BatchNorm):
                    module.eval()
        # The network gets copies that lie by row, so that it may change them and take views.
        device, by_row = self.device, torch.contiguous_format
        seen = observations.to(device, torch.float32, copy=True, memory_format=by_row)
        legal = masks.to(device, torch.bool, copy=True, memory_format=by_row)
        illegal = ~legal
        doing = f"{self.name} failed in forward(observations, masks)"
        with blamed(f"{doing} under bfloat16" if torch.is_autocast_enabled(device.type) else doing):
            answer = network(seen, legal)
        scores, *further = self._read_answer(answer, tuple(masks.shape))
        # Elsewhere this would wait for the device. The end of each rollout finds such scores there.
        if scores.is_cpu and not scores.detach().sum().isfinite():
            self.require_finite(scores.masked_fill(illegal, 0).abs())
        return masked(scores, illegal), *further

    def _read_answer(self, answer: Any, shape: tuple[int, ...]) -> tuple[Tensor, ...]:
        outputs = answer if isinstance(answer, tuple) and answer else (answer,)
        if not all(isinstance(one, Tensor) and one.shape[:1] == shape[:1] for one in outputs):
            got = f"{type(answer).__name__} {getattr(answer, 'shape', '')}"
        elif not outputs[0].is_floating_point() or outputs[0].shape != shape:
            got = f"{outputs[0].dtype} {tuple(outputs[0].shape)}"
        else:
            return outputs
        raise DominoesError(
            f"{self.name} must return a float tensor of shape (decisions, actions) = {shape}, but "
            f"returned {got.strip()}. In a tuple, further tensors with as many rows may follow it"
        )


def read_own_policy(
    code: str | Callable[..., Any], checkpoint: Checkpoint, rules: Rules, threads: int | None
) -> OwnPolicy:
    """The user's network in a checkpoint. Only the caller can name its class."""
    header = checkpoint.require_fit(rules, own_network=True)
    fixed_threads = 1 if threads == 1 else None  # callers name more without knowing they are free
    with seeded():
        policy = OwnPolicy(code, header.network_options, header.history, fixed_threads, rules)
    try:
        load_weights(policy.network, section("policy", tensors_in(checkpoint)))
    except RuntimeError as error:
        raise DominoesError(
            f"the weights in {checkpoint.path} do not fit that network. {error!s:.400}"
        ) from None
    return policy
