"""The networks, the optimiser and the schedule: all that a checkpoint must bring back."""

import copy
import math
from collections import deque
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dominoes_agents.learning import cluster
from dominoes_agents.learning.checkpoints import (
    Header,
    prefixed,
    read_checkpoint,
    section,
    write_checkpoint,
)
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.critic import critic_width
from dominoes_agents.learning.encoder import MoveEncoder
from dominoes_agents.learning.muon import Muon
from dominoes_agents.learning.networks import MoveNetwork, Policy, Scorer
from dominoes_agents.learning.policy import PolicyAgent
from dominoes_agents.learning.rollout import Experience
from dominoes_agents.stopping import uninterrupted
from dominoes_env import Array, DominoesError, Rules

_SNAPSHOTS_KEPT = 4


class DivergedError(DominoesError):
    """The loss or the network is no longer finite, so nothing more may be saved."""


class Learner:
    def __init__(self, rules: Rules, config: Config) -> None:
        self.rules, self.config = rules, config
        self.device = cluster.resolve_device(config.device)
        encoder = MoveEncoder(rules, config.inputs)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.network = MoveNetwork(encoder.width, config.hidden).to(self.device)
            self.critic = Scorer(critic_width(rules, config.critic), config.critic_hidden)
        self._parameters = [*self.network.parameters(), *self.critic.to(self.device).parameters()]
        self.policy = Policy(encoder, self.network)
        self._shared_network, self._shared_critic = map(cluster.shared, (self.network, self.critic))
        matrices = {one: None for one in self._parameters if one.ndim == 2 and len(one) > 1}
        vectors = [one for one in self._parameters if one not in matrices]
        self.optimisers = {
            "muon": Muon(list(matrices), config.learning_rate),
            "adam": torch.optim.Adam(vectors, config.learning_rate, fused=True),
        }
        self.snapshots: deque[dict[str, Tensor]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self.steps, self.seconds = 0, 0.0
        self.curve: list[dict[str, Any]] = []

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its end."""
        if self.config.steps is not None:
            return min(self.steps / self.config.steps, 1.0)
        return min(self.seconds / (60 * (self.config.minutes or 1)), 1.0)

    def agent(self, name: str = "trained") -> PolicyAgent:
        """The network as it stands, and as it goes on learning."""
        return PolicyAgent(name, self.policy, self.config.algorithm)

    def anneal(self, first: float, last: float) -> float:
        return first + (last - first) * self.progress

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def scores(self, observations: Array, masks: Array) -> Tensor:
        """The network's scores, for a loss."""
        scores: Tensor = self._shared_network(*self.policy.encode(observations, masks))
        return scores

    def critic_loss(self, batch: Experience) -> Tensor:
        values = self._shared_critic(self.tensor(batch.critic_inputs))
        return torch.nn.functional.mse_loss(values, self.tensor(batch.returns))

    @uninterrupted()
    def descend(self, loss: Tensor) -> None:
        """Take one gradient step, the same in every process, unless the loss is not finite."""
        # On the CPU this fails at once if another process has stopped; a GPU would wait for it.
        self._require_finite(*cluster.total(loss.item()))
        for optimiser in self.optimisers.values():
            optimiser.zero_grad()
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
                f"the loss or the network is not finite after {self.steps:,} steps, and a lower "
                "learning_rate may help"
            )

    def keep_snapshot(self) -> None:
        self.snapshots.append(copy.deepcopy(self.network.state_dict()))

    def _header(self) -> Header:
        return Header(
            rules=self.rules.to_dict(),
            algorithm=self.config.algorithm,
            encoder=self.policy.encoder.version,
            inputs=self.config.inputs,
            hidden=self.config.hidden,
            steps=self.steps,
            seconds=self.seconds,
        )

    def save_policy(self, path: Path) -> None:
        write_checkpoint(path, self._header(), prefixed("policy", self.network.state_dict()))

    def save(self, path: Path) -> None:
        tensors = prefixed("policy", self.network.state_dict())
        tensors |= prefixed("critic", self.critic.state_dict())
        for name, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= prefixed(f"{name}.{index}", state)
        for index, snapshot in enumerate(self.snapshots):
            tensors |= prefixed(f"snapshot.{index}", snapshot)
        write_checkpoint(path, self._header().model_copy(update={"curve": self.curve}), tensors)

    def restore(self, path: Path) -> None:
        header, tensors = read_checkpoint(path)
        try:
            if header.rules != self.rules.to_dict() or header.algorithm != self.config.algorithm:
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
        self.snapshots.extend(filter(None, snapshots))
        self.steps, self.seconds, self.curve = header.steps, header.seconds, header.curve
