"""The networks, the optimiser and the schedule: all that a checkpoint must bring back."""

import contextlib
import functools
import math
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dominoes_agents.blame import blamed
from dominoes_agents.learning import cluster
from dominoes_agents.learning.checkpoints import (
    prefixed,
    read_checkpoint,
    section,
    write_checkpoint,
)
from dominoes_agents.learning.config import ALGORITHMS, Config, stored_settings
from dominoes_agents.learning.critic import CriticEncoder
from dominoes_agents.learning.experience import Experience
from dominoes_agents.learning.modules import Scorer
from dominoes_agents.learning.muon import Muon
from dominoes_agents.learning.networks import DivergedError, OwnPolicy, make_policy
from dominoes_agents.policies.checkpoints import Header, Scores
from dominoes_agents.policies.network_agent import NetworkAgent
from dominoes_agents.policies.policy import ILLEGAL_SCORE
from dominoes_agents.stopping import uninterrupted
from dominoes_agents.user_code import name_of
from dominoes_env import Array, DominoesError, Rules

_SNAPSHOTS_KEPT = 4
_VALUES_A_CALL = 4096  # so that the layers stay in the cache


class Learner:
    """What an algorithm trains. docs/networks.md lists the members that are public."""

    def __init__(self, rules: Rules, config: Config, scores: Scores = "logits") -> None:
        self.rules, self.config, self._scores = rules, config, scores
        self.device = cluster.resolve_device(config.device)
        critic_inputs = CriticEncoder(rules, config.critic, config.is_mixed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.policy = make_policy(rules, config)
            self.critic = Scorer(critic_inputs.width, config.critic_hidden)
        self.network = self.policy.network.to(self.device)
        self._parameters = [*self.network.parameters(), *self.critic.to(self.device).parameters()]
        self._shared_network = cluster.shared(self.network, may_idle=config.network is not None)
        self._shared_critic = cluster.shared(self.critic)
        matrices = {one: None for one in self._parameters if one.ndim == 2 and len(one) > 1}
        vectors = [one for one in self._parameters if one not in matrices]
        self.optimisers = {
            "muon": Muon(list(matrices), config.learning_rate),
            "adam": torch.optim.Adam(vectors, config.learning_rate, fused=True),
        }
        self.snapshots: deque[dict[str, Tensor]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self.state: dict[str, Tensor] = {}
        """An algorithm's own tensors, which checkpoints keep."""
        self.steps, self.seconds = 0, 0.0
        self.curve: list[dict[str, Any]] = []

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its end."""
        if self.config.steps is not None:
            return min(self.steps / self.config.steps, 1.0)
        return min(self.seconds / (60 * (self.config.minutes or 1)), 1.0)

    def agent(self, name: str = "trained") -> NetworkAgent:
        """The network as it stands, and as it goes on learning."""
        return NetworkAgent(name, self.policy, self._header())

    def anneal(self, first: float, last: float) -> float:
        return first + (last - first) * self.progress

    def scores(self, batch: Experience) -> Tensor:
        """float32 (n, actions), with a gradient. Illegal moves have a very low, finite score."""
        return self._score(batch, taken_only=False)

    def taken_scores(self, batch: Experience) -> Tensor:
        """`batch.taken(scores(batch))`. The built-in network need not score the other moves."""
        return batch.taken(self._score(batch, taken_only=not isinstance(self.policy, OwnPolicy)))

    def _score(self, batch: Experience, taken_only: bool) -> Tensor:
        parts = []
        for policy, observations, masks, actions in batch.by_table():
            wanted = actions[:, None] == np.arange(masks.shape[1]) if taken_only else masks
            network = functools.partial(self._shared_network, policy.network.train())
            with self.precision():
                parts.append(policy.forward(network, observations, wanted))
        widest = max(part.shape[1] for part in parts)
        extras = ((part, (0, widest - part.shape[1])) for part in parts)
        return torch.cat([functional.pad(*extra, value=ILLEGAL_SCORE) for extra in extras])

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        """What the networks run under, in rollouts and in learning alike."""
        if not self.config.bfloat16:
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)

    def expect(self, critic_inputs: Array) -> Array:
        with torch.no_grad(), self.precision():
            pieces = torch.from_numpy(critic_inputs).split(_VALUES_A_CALL)
            values = torch.cat([self.critic(piece.to(self.device)) for piece in pieces])
        self._require_finite(values.sum().item())  # NaN would pass for a return not yet known
        return values.cpu().numpy()

    def critic_loss(self, batch: Experience) -> Tensor:
        with self.precision():
            errors: Tensor = self._shared_critic(self.critic, batch.critic_inputs) - batch.returns
        return (batch.weights * errors.square()).mean()

    @uninterrupted()
    def descend(self, loss: Tensor) -> None:
        """Take one gradient step, the same in every process, unless the loss is not finite."""
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise DominoesError(
                f"{name_of(self.config.algorithm)} must descend on one number with a gradient, "
                f"not on {loss!r:.80}"
            )
        # On the CPU this fails at once if another process has stopped; a GPU would wait for it.
        self._require_finite(*cluster.total(loss.item()))
        for optimiser in self.optimisers.values():
            optimiser.zero_grad()
        with blamed(
            f"the backward pass of {name_of(self.config.network or self.config.algorithm)} failed"
        ):
            loss.backward()
        length = torch.nn.utils.clip_grad_norm_(self._parameters, self.config.max_grad_norm)
        self._require_finite(length.item())
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = self.anneal(self.config.learning_rate, 0)
            optimiser.step()

    def check_health(self, observations: Array, masks: Array) -> None:
        """A rollout's last step has no later loss to show that it diverged."""
        scores = torch.from_numpy(self.policy.scores(observations, masks)[masks > 0])
        self._require_finite(sum(one.square().sum().item() for one in (scores, *self._parameters)))

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            raise DivergedError(
                f"{name_of(self.config.algorithm)}'s loss or the network is not finite after "
                f"{self.steps:,} steps, and a lower learning_rate may help"
            )

    def keep_snapshot(self) -> None:
        self.snapshots.append(
            {name: one.clone() for name, one in self.network.state_dict().items()}
        )

    def _tensor_state(self) -> dict[str, Tensor]:
        return {name: one for name, one in self.state.items() if isinstance(one, Tensor)}

    def check_state(self) -> None:
        for name in self.state.keys() - self._tensor_state().keys():
            kind = type(self.state[name]).__name__
            raise DominoesError(f"learner.state[{name!r}] must be a tensor, not {kind}")

    def _header(self) -> Header:
        settings = stored_settings(self.config)
        return Header(
            **{
                name: settings[name]
                for name in settings.keys() & Header.model_fields.keys() - {"steps"}
            },
            rules=self.rules.to_dict(),
            encoder=self.policy.encoder_version,
            mixed=self.config.is_mixed,
            own_scores=None if name_of(self.config.algorithm) in ALGORITHMS else self._scores,
            steps=self.steps,
            seconds=self.seconds,
        )

    def save_policy(self, path: Path) -> None:
        write_checkpoint(path, self._header(), prefixed("policy", self.network.state_dict()))

    def save(self, path: Path) -> None:
        tensors = prefixed("policy", self.network.state_dict())
        tensors |= prefixed("critic", self.critic.state_dict()) | prefixed(
            "state", self._tensor_state()
        )
        for name, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= prefixed(f"{name}.{index}", state)
        for index, snapshot in enumerate(self.snapshots):
            tensors |= prefixed(f"snapshot.{index}", snapshot)
        write_checkpoint(path, self._header().model_copy(update={"curve": self.curve}), tensors)

    def restore(self, path: Path) -> None:
        header, tensors = read_checkpoint(path)
        try:
            if header.rules != self.rules.to_dict() or header.scores != self._header().scores:
                raise RuntimeError
            self.network.load_state_dict(section("policy", tensors))
            self.critic.load_state_dict(section("critic", tensors))
        except RuntimeError:
            raise DominoesError(f"{path} does not fit the run's config") from None
        for name, optimiser in self.optimisers.items():
            states = (section(f"{name}.{index}", tensors) for index in range(len(self._parameters)))
            saved = {"state": {index: state for index, state in enumerate(states) if state}}
            optimiser.load_state_dict(optimiser.state_dict() | saved)
        snapshots = (section(f"snapshot.{index}", tensors) for index in range(_SNAPSHOTS_KEPT))
        self.state = {name: one.to(self.device) for name, one in section("state", tensors).items()}
        self.snapshots.extend(filter(None, snapshots))
        self.steps, self.seconds, self.curve = header.steps, header.seconds, header.curve
