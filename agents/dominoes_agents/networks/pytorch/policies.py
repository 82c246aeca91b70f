"""Torch networks as policies: the built-in one with its encoder, or a user's."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.learning.config import Code, Config
from dominoes_agents.networks.any_rules import all_columns, layers_at_table, places, traits
from dominoes_agents.networks.checkpoints import Checkpoint
from dominoes_agents.networks.encoder import column_namer, legal_places
from dominoes_agents.networks.perceptron import Perceptron, read_layers
from dominoes_agents.networks.policy import ILLEGAL_SCORE, PerceptronPolicy, Policy
from dominoes_agents.networks.pytorch.backprop import compiled_scores, is_small
from dominoes_agents.networks.pytorch.modules import AnyRulesNetwork, MoveNetwork, spread
from dominoes_agents.networks.pytorch.move_encoder import MoveEncoder
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.networks.pytorch.threads import torch_threads
from dominoes_agents.networks.pytorch.weights import load_weights, section, tensors_in
from dominoes_agents.support.held_weights import held_weights
from dominoes_agents.support.option_syntax import keywords_for
from dominoes_agents.support.user_code import import_code, name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import Array, DominoesError, Rules, VectorEnv
from dominoes_env.match.observation import History, layout_of

_DECISIONS_A_CALL = 2**15  # torch is deaf to Ctrl-C until a layer is done


class DivergedError(DominoesError):
    """The loss or the network is no longer finite, so nothing more may be saved."""


def masked(scores: Tensor, illegal: Tensor) -> Tensor:
    """Every legal move's score is then above an illegal one's, whatever it was."""
    return scores.float().clamp(min=ILLEGAL_SCORE / 2).masked_fill(illegal, ILLEGAL_SCORE)


def require_shapes(name: str, module: nn.Module) -> None:
    """A lazy layer has no shapes until it is first called, and an optimiser needs them."""
    for part, tensor in module.state_dict(keep_vars=True).items():
        if nn.parameter.is_lazy(tensor):
            raise DominoesError(
                f"{name} has a lazy layer whose {part} has no shape yet. Call that layer once "
                "first, or give it its sizes"
            )


def set_learning_mode(network: nn.Module, train_mode: bool) -> nn.Module:
    """Put a network in `train` mode, or else in the `eval` mode in which it plays."""
    network.train(train_mode)
    for module in network.modules():
        if isinstance(module, nn.RNNBase) and not module.dropout:
            module.train()  # which changes no result, but cuDNN needs it for a backward pass
    return network


class TorchPolicy:
    """A module that can learn. It takes arrays that come from the engine, or from `checked`."""

    name: str
    rules: Rules
    network: nn.Module
    remake: Callable[[Rules], "TorchPolicy"]
    """One of the same kind, with new parameters."""
    history: History = False
    threads: int | None = None
    encoder_version = 1
    is_compiled = False
    """Whether it learns on kernels."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def forward(self, network: nn.Module, observations: Array, masks: Array) -> tuple[Tensor, ...]:
        """What `network`, which is ours or a copy, returns. The masked scores come first."""
        raise NotImplementedError

    def checked(self, observations: Tensor, masks: Tensor) -> tuple[Array, Array]:
        seen, legal = (torch.as_tensor(one).numpy(force=True) for one in (observations, masks))
        return seen, legal

    def torch_scores(self, observations: Array, masks: Array) -> Array:
        """In `eval` mode, with no gradient."""
        if self.network.training:
            self.network.eval()
        scores = np.empty(masks.shape, np.float32)
        with torch.no_grad(), torch_threads(self.threads):
            for first in range(0, len(masks), _DECISIONS_A_CALL):
                part = slice(first, first + _DECISIONS_A_CALL)
                scores[part] = self.forward(self.network, observations[part], masks[part])[0].cpu()
        return scores

    def scores(self, observations: Array, masks: Array) -> Array:
        return self.torch_scores(observations, masks)

    def best(self, observations: Array, masks: Array) -> Array:
        return np.asarray(self.scores(observations, masks).argmax(axis=1))

    def frozen(self) -> Policy:
        """The same scores for as long as nothing is learnt, in the quickest way."""
        return self

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return held_weights(self.network, declares=lambda _: False)

    def at_table(self, rules: Rules) -> "TorchPolicy":
        """The policy under other rules. The two networks hold the very same parameters."""
        if rules == self.rules:
            return self
        with seeded():
            other = self.remake(rules)
        try:
            weights = self.network.state_dict(keep_vars=True)
            other.network.to(self.device).load_state_dict(weights, assign=True)
        except RuntimeError as error:
            raise DominoesError(
                f"to train on a mix, {self.name} needs parameters of the same shapes at "
                f"{self.rules} and at {rules}. {error!s:.400}"
            ) from None
        return other


class InTorch(TorchPolicy):
    """Plays as `policy` learns: on its device, and under `precision`."""

    def __init__(self, policy: TorchPolicy, precision: Callable[[], Any]) -> None:
        self._policy, self._precision = policy, precision

    def scores(self, observations: Array, masks: Array) -> Array:
        with self._precision():
            return self._policy.torch_scores(observations, masks)


class BuiltInPolicy(TorchPolicy):
    name = "the built-in network"

    def __init__(self, config: Config, added: Sequence[str], threads: int, rules: Rules) -> None:
        self.remake = functools.partial(BuiltInPolicy, config, added, threads)
        self.rules, self.encoder = rules, MoveEncoder(rules, config.inputs, threads)
        self.encoder_version = 2 if config.is_mixed else self.encoder.version
        self._kernel_threads, self._table = threads, None
        if config.is_mixed:
            namer = column_namer(config.inputs)
            self._table = places(namer, rules), traits(rules, added)
            tensors = map(torch.from_numpy, self._table)
            self.network = AnyRulesNetwork(len(all_columns(namer)), config.hidden, *tensors)
        else:
            self.network = MoveNetwork(self.encoder.width, config.hidden)
        self.is_compiled = config.is_plain_cpu and is_small(self.network.parameters())

    def forward(self, network: nn.Module, observations: Array, masks: Array) -> tuple[Tensor, ...]:
        legal = legal_places(masks)
        rows = torch.from_numpy(self.encoder.rows_at(observations, legal))
        if self.is_compiled and isinstance(network, MoveNetwork):
            scores = compiled_scores(rows, network.layers(), self._kernel_threads)
            return (spread(scores, torch.from_numpy(legal), masks.shape),)
        return (network(rows.to(self.device), torch.from_numpy(masks != 0).to(self.device)),)

    def checked(self, observations: Tensor, masks: Tensor) -> tuple[Array, Array]:
        return layout_of(self.rules).check(*super().checked(observations, masks))

    def scores(self, observations: Array, masks: Array) -> Array:
        return self.frozen().scores(observations, masks)

    def frozen(self) -> PerceptronPolicy:
        arrays = {name: one.cpu().numpy().copy() for name, one in self.network.state_dict().items()}
        layers = read_layers(arrays, "scorer.")
        layers = layers_at_table(layers, arrays, *self._table) if self._table else layers
        return PerceptronPolicy(self.encoder, Perceptron(layers, self._kernel_threads))


class OwnPolicy(TorchPolicy):
    """A user's network, which takes the observations themselves."""

    def __init__(
        self,
        code: Code,
        options: dict[str, Any],
        history: History,
        threads: int | None,
        rules: Rules,
    ) -> None:
        self.remake = functools.partial(OwnPolicy, code, options, history, threads)
        self.rules, self.name, self.history, self.threads = rules, name_of(code), history, threads
        layout, kind = layout_of(rules, history), import_code(code, "a network")
        sizes = {"observation_size": layout.size, "num_actions": rules.num_actions}
        keywords = keywords_for(kind, self.name, options, rules=rules, **sizes)
        unnamed = [] if sizes.keys() <= keywords.keys() else list(sizes.values())
        keywords = {name: one for name, one in keywords.items() if not (unnamed and name in sizes)}
        with blamed(f"cannot make {self.name}(observation_size, num_actions)"):
            self.network = kind(*unnamed, **keywords)
        if not isinstance(self.network, nn.Module) or not list(self.network.parameters()):
            raise DominoesError(f"{self.name} must be a torch.nn.Module with parameters")
        for name, value in self.network.state_dict().items():
            if not isinstance(value, Tensor) or value.layout != torch.strided:
                raise DominoesError(f"{self.name} may keep only dense tensors; its {name} is none")
        # A first call finds most faults before any work, and gives lazy modules their shapes.
        self.scores(*VectorEnv(rules, 3, seed=0, history=history).reset()[:2])
        require_shapes(self.name, self.network)

    def forward(self, network: nn.Module, observations: Array, masks: Array) -> tuple[Tensor, ...]:
        # Copies, which the network may change.
        seen, legal = torch.tensor(observations, dtype=torch.float32), torch.tensor(masks != 0)
        for module in network.modules() if len(masks) == 1 else ():
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()  # a lone row, such as a mix may leave a table, has no spread
        under = " under bfloat16" * torch.is_autocast_enabled(self.device.type)
        with blamed(f"{self.name} failed in forward(observations, masks){under}"):
            answer = network(seen.to(self.device), legal.to(self.device, copy=True))
        scores, *further = self._read(answer, masks.shape)
        illegal, given = ~legal.to(scores.device), scores.detach()
        if not (given.sum().isfinite() or given.masked_fill(illegal, 0).abs().amax().isfinite()):
            raise DivergedError(
                f"{self.name} must give legal moves finite scores, not NaN or infinity"
            )
        return masked(scores, illegal), *further

    def _read(self, answer: Any, shape: tuple[int, ...]) -> tuple[Tensor, ...]:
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


def make_policy(rules: Rules, config: Config, added: Sequence[str], threads: int) -> TorchPolicy:
    if config.network is None:
        return BuiltInPolicy(config, added, threads, rules)
    return OwnPolicy(config.network, config.network_options, config.history, config.threads, rules)


def read_own_policy(
    code: Code, checkpoint: Checkpoint, rules: Rules, threads: int | None
) -> OwnPolicy:
    """The user's network in a checkpoint. Only the caller can name its class."""
    header = checkpoint.require_fit(rules, own_network=True)
    fixed = 1 if threads == 1 else None  # callers name more without knowing that they are free
    with seeded():
        policy = OwnPolicy(code, header.network_options, header.history, fixed, rules)
    try:
        load_weights(policy.network, section("policy", tensors_in(checkpoint)))
    except RuntimeError as error:
        raise DominoesError(
            f"the weights in {checkpoint.path} do not fit that network. {error!s:.400}"
        ) from None
    return policy
