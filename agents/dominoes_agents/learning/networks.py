"""Torch networks as policies: the built-in one with its encoder, or a user's."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.blame import blamed
from dominoes_agents.learning.checkpoints import bytes_of, section, tensors_in
from dominoes_agents.learning.config import Code, Config
from dominoes_agents.learning.encoder import MoveEncoder
from dominoes_agents.learning.modules import GeneralNetwork, MoveNetwork
from dominoes_agents.options import keywords_for
from dominoes_agents.policies.checkpoints import Checkpoint
from dominoes_agents.policies.encoder import Inputs, column_namer
from dominoes_agents.policies.general import all_columns, fold, places, traits
from dominoes_agents.policies.perceptron import Perceptron, read_layers
from dominoes_agents.policies.policy import ILLEGAL_SCORE, PerceptronPolicy, Policy
from dominoes_agents.user_code import import_code, name_of
from dominoes_env import Array, DominoesError, Rules, VectorEnv
from dominoes_env.observation import History, layout_of

_DECISIONS_A_CALL = 2**15  # torch is deaf to Ctrl-C until a layer is done


class DivergedError(DominoesError):
    """The loss or the network is no longer finite, so nothing more may be saved."""


class TorchPolicy:
    """A module that can learn. It takes arrays that come straight from the engine."""

    rules: Rules
    network: nn.Module
    history: History = False
    encoder_version = 1

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def forward(self, network: Any, observations: Array, masks: Array) -> Tensor:
        """float32 (decisions, actions), with ILLEGAL_SCORE for illegal moves."""
        raise NotImplementedError

    def scores(self, observations: Array, masks: Array) -> Array:
        """The same in `eval` mode, with no gradient."""
        if len(masks) > _DECISIONS_A_CALL:
            halves = (slice(len(masks) // 2), slice(len(masks) // 2, None))
            return np.concatenate([self.scores(observations[one], masks[one]) for one in halves])
        if self.network.training:
            self.network.eval()
        with torch.no_grad():
            return self.forward(self.network, observations, masks).cpu().numpy()

    def frozen(self) -> Policy:
        """The same scores for as long as nothing is learnt, in the quickest way."""
        return self

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return ((name, bytes_of(one)) for name, one in sorted(self.network.state_dict().items()))


class BuiltInPolicy(TorchPolicy):
    def __init__(
        self, rules: Rules, inputs: Inputs, hidden: Sequence[int], general: bool = False
    ) -> None:
        self.rules, self.encoder = rules, MoveEncoder(rules, inputs)
        self.encoder_version = 2 if general else self.encoder.version
        if general:
            namer = column_namer(inputs)
            table = map(torch.from_numpy, (places(namer, rules), traits(rules)))
            self.network = GeneralNetwork(len(all_columns(namer)), hidden, *table)
        else:
            self.network = MoveNetwork(self.encoder.width, hidden)

    def forward(self, network: Any, observations: Array, masks: Array) -> Tensor:
        inputs, device = (self.encoder.rows(observations, masks), masks != 0), self.device
        scores: Tensor = network(*(torch.from_numpy(array).to(device) for array in inputs))
        return scores

    def frozen(self) -> PerceptronPolicy:
        arrays = {name: one.cpu().numpy().copy() for name, one in self.network.state_dict().items()}
        layers = read_layers(arrays, "scorer.")
        if isinstance(general := self.network, GeneralNetwork):
            layers = fold(
                layers, arrays, general.places.cpu().numpy(), general.traits.cpu().numpy()
            )
        return PerceptronPolicy(self.encoder, Perceptron(layers))


class OwnPolicy(TorchPolicy):
    """A user's network, which takes the observations themselves."""

    def __init__(self, rules: Rules, code: Code, options: dict[str, Any], history: History) -> None:
        self.rules, self.name, self.history = rules, name_of(code), history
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
            if not isinstance(value, Tensor):
                raise DominoesError(f"{self.name} may keep only tensors, and its {name} is none")
        # A first call finds most faults before any work, and gives lazy modules their shapes.
        self.scores(*VectorEnv(rules, 3, seed=0, history=history).reset()[:2])

    def forward(self, network: Any, observations: Array, masks: Array) -> Tensor:
        # Copies, which the network may change.
        seen, legal = torch.tensor(observations, dtype=torch.float32), torch.tensor(masks != 0)
        if not len(masks):
            return torch.zeros(masks.shape, device=self.device)
        with blamed(f"{self.name} failed in forward(observations, masks)"):
            scores = network(seen.to(self.device), legal.to(self.device, copy=True))
        if (
            not (isinstance(scores, Tensor) and scores.is_floating_point())
            or scores.shape != masks.shape
        ):
            got = (
                f"{scores.dtype} {tuple(scores.shape)}"
                if isinstance(scores, Tensor)
                else type(scores).__name__
            )
            raise DominoesError(
                f"{self.name} must return a float tensor of shape (decisions, actions) = "
                f"{tuple(masks.shape)}, but returned {got}"
            )
        legal = legal.to(scores.device)
        if not scores[legal].isfinite().all():
            raise DivergedError(
                f"{self.name} must give legal moves finite scores, not NaN or infinity"
            )
        return scores.float().clamp(min=ILLEGAL_SCORE / 2).masked_fill(~legal, ILLEGAL_SCORE)


def make_policy(rules: Rules, config: Config) -> TorchPolicy:
    if config.network is None:
        return BuiltInPolicy(rules, config.inputs, config.hidden, config.is_mixed)
    return OwnPolicy(rules, config.network, config.network_options, config.history)


def at_table(policy: TorchPolicy, rules: Rules, config: Config) -> TorchPolicy:
    """The policy under other rules. The two networks hold the very same parameters."""
    if rules == policy.rules:
        return policy
    with torch.random.fork_rng(devices=[]):
        other = make_policy(rules, config)
    try:
        weights = policy.network.state_dict(keep_vars=True)
        other.network.to(policy.device).load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise DominoesError(
            f"to train on a mix, {name_of(config.network)} needs parameters of the same shapes at "
            f"{policy.rules} and at {rules}. {error!s:.400}"
        ) from None
    return other


def read_own_policy(code: Code, checkpoint: Checkpoint, rules: Rules, _: int | None) -> OwnPolicy:
    """The user's network in a checkpoint. Only the caller can name its class."""
    header = checkpoint.require_fit(rules, own_network=True)
    with torch.random.fork_rng(devices=[]):
        policy = OwnPolicy(rules, code, header.network_options, header.history)
    try:
        policy.network.load_state_dict(section("policy", tensors_in(checkpoint)))
    except RuntimeError as error:
        raise DominoesError(
            f"the weights in {checkpoint.path} do not fit that network. {error!s:.400}"
        ) from None
    return policy
