"""`TorchPolicy`: a torch module as a policy that can learn, and the checks on any such module."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.networks.policy import Policy
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.networks.pytorch.threads import torch_threads
from dominoes_agents.support.held_weights import held_weights
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.match.observation import History

_DECISIONS_A_CALL = 2**15  # torch is deaf to Ctrl-C until a layer is done


class DivergedError(DominoesError):
    """The loss or the network is no longer finite, so nothing more may be saved."""


def require_shapes(name: str, module: nn.Module) -> None:
    """Refuse a lazy layer that has not been called yet, since an optimiser needs its shapes."""
    for part, tensor in module.state_dict(keep_vars=True).items():
        if nn.parameter.is_lazy(tensor):
            raise DominoesError(
                f"{name} has a lazy layer whose {part} has no shape yet. Call that layer once "
                "first, or give it its sizes"
            )


@contextlib.contextmanager
def learning_mode(network: nn.Module, train_mode: bool) -> Iterator[None]:
    """Call a network in `train` mode, or else as in the `eval` mode in which it plays."""
    network.train(train_mode)
    # cuDNN takes no backward pass in `eval` mode. `train` mode without dropout has the same result.
    recurrent = [one for one in network.modules() if isinstance(one, nn.RNNBase)]
    dropouts = {} if train_mode else {layer: layer.dropout for layer in recurrent}
    for layer in dropouts:
        layer.train().dropout = 0.0
    try:
        yield
    finally:
        for layer, dropout in dropouts.items():
            layer.eval().dropout = dropout


class TorchPolicy:
    """A network at one table. Its observations must come from the engine, or from `checked`."""

    name: str
    rules: Rules
    network: nn.Module
    remake: Callable[[Rules], "TorchPolicy"]
    """Makes a policy of the same kind, with new parameters."""
    history: History = False
    threads: int | None = None
    """How many threads torch has while it plays. None is as many as have a free core."""
    encoder_version = 1
    is_compiled = False
    """Whether it learns on our kernels, and not in torch."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def forward(
        self, network: nn.Module, observations: Tensor, masks: Tensor
    ) -> tuple[Tensor, ...]:
        """Call this policy's `network`, or a copy of it. The masked scores come first."""
        raise NotImplementedError

    def checked(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """A user's observations and masks, made fit for `forward`."""
        return torch.as_tensor(observations).detach(), torch.as_tensor(masks).detach()

    @torch.no_grad()
    def playing_scores(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The scores in `eval` mode, with no gradient."""
        if self.network.training:
            self.network.eval()
        with torch_threads(self.threads):
            parts = [
                self.forward(self.network, *part)[0]
                for part in zip(
                    observations.split(_DECISIONS_A_CALL),
                    masks.split(_DECISIONS_A_CALL),
                    strict=True,
                )
            ]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def scores(self, observations: Array, masks: Array) -> Array:
        if not len(masks):
            return np.empty(masks.shape, np.float32)
        scores = self.playing_scores(torch.tensor(observations), torch.tensor(masks)).cpu()
        self.require_finite(scores)
        return scores.numpy()

    def require_finite(self, masked_scores: Tensor) -> None:
        if not masked_scores.detach().amax().isfinite():  # a NaN is the largest
            raise DivergedError(
                f"{self.name} must give legal moves finite scores, not NaN or infinity"
            )

    def best(self, observations: Array, masks: Array) -> Array:
        return np.asarray(self.scores(observations, masks).argmax(axis=1))

    def frozen(self) -> Policy:
        """The quickest policy with the same scores, for as long as nothing is learnt."""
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
