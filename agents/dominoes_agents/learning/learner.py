"""What an algorithm is lent: the networks, their scores and losses, and the schedule."""

import contextlib
import math
from collections import deque
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import as_stored
from dominoes_agents.learning.critic import Critic
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.optim.optimiser import Optimiser
from dominoes_agents.learning.rollout.experience import Experience, join_tables
from dominoes_agents.learning.rollout.mix import share_out
from dominoes_agents.learning.run.curve import draw_curve
from dominoes_agents.learning.run.saving import load_module
from dominoes_agents.networks.any_rules import added_traits
from dominoes_agents.networks.checkpoints import Header, Scores
from dominoes_agents.networks.mixes import has_new_inputs
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.policy import ILLEGAL_SCORE, Policy
from dominoes_agents.networks.pytorch.backprop import is_small
from dominoes_agents.networks.pytorch.policies import (
    BuiltInPolicy,
    DivergedError,
    InTorch,
    TorchPolicy,
    make_policy,
    require_shapes,
    set_learning_mode,
)
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.networks.pytorch.threads import torch_threads
from dominoes_agents.networks.pytorch.weights import weights_of
from dominoes_agents.support.stopping import uninterrupted
from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.jit import resolve_threads

Module = TypeVar("Module", bound=nn.Module)
_SNAPSHOTS_KEPT = 4


class Learner:
    """What an algorithm trains, and what `train` returns."""

    def __init__(self, rules: Rules, config: Config, scores: Scores = "logits") -> None:
        self.rules = rules
        """The run's own table."""
        self.config = config
        """The run's settings."""
        self.device = cluster.resolve_device(config.device)
        """Where the networks and the experience are."""
        self.threads, self._scores = config.threads or torch.get_num_threads(), scores
        named_tables = list(share_out(rules, config)[0])
        self._traits = added_traits(named_tables) if config.is_mixed else ()
        self._tables: list[Rules] | None = named_tables
        self._knows_random_rules = config.random_rules > 0
        with seeded(config.seed):
            self.policy = make_policy(rules, config, self._traits, self.threads)
            is_compiled = self.policy.is_compiled
            # Beside torch's threads, more than one for small kernels would only hinder.
            self.kernel_threads = resolve_threads(self.threads if is_compiled else 1)
            self.critic = Critic(rules, config, self._traits, self.kernel_threads, is_compiled)
        self.network = self.policy.network
        """The module that plays."""
        self.optimiser = Optimiser(config.max_grad_norm, self.kernel_threads)
        self.modules: dict[str, nn.Module] = {}
        self.unclaimed: dict[str, Tensor] = {}  # a checkpoint's, for modules yet to be added
        self._add("policy", self.network, config.learning_rate)
        self._add("critic", self.critic, config.learning_rate)
        self.snapshots: deque[dict[str, Tensor]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self.state: dict[str, Tensor] = {}
        """An algorithm's own tensors, which checkpoints keep."""
        self.steps = 0
        """The decisions collected so far, by all processes."""
        self.seconds = 0.0
        """The time spent so far."""
        self.curve: list[dict[str, Any]] = []
        """The evaluations so far."""
        self.metrics: dict[str, float] = {}
        """The last rollout's metrics and those of any evaluation after it, as in TensorBoard."""
        self.folder: Path | None = None
        """The run folder."""
        self.generator = torch.Generator(self.device).manual_seed(config.seed)
        """The run's own source of random numbers, for `torch.rand(..., generator=...)`."""
        self.train_mode = False
        """Whether the network learns in `train` mode, with Dropout and a batch's own statistics.

        By default it learns in `eval` mode, as it plays, so that the ratio of a move's new and old
        probability starts at 1. An algorithm that takes no such ratio may set this.
        """
        self._recorded: dict[str, list[Tensor]] = {}
        self.gradient_steps = 0

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its end."""
        if self.config.steps is not None:
            return min(self.steps / self.config.steps, 1.0)
        return min(self.seconds / (60 * (self.config.minutes or 1)), 1.0)

    def anneal(self, first: float, last: float) -> float:
        """A number that goes in a straight line from `first` to `last` over the run."""
        return first + (last - first) * self.progress

    def agent(self, name: str = "trained", greedy: bool = True) -> NetworkAgent:
        """The network as it stands, and as it goes on learning. Unless `greedy`, it samples."""
        return NetworkAgent(name, self.policy, self.header(), greedy=greedy)

    def add_module(self, name: str, module: Module, learning_rate: float | None = None) -> Module:
        """Have `descend` train a further module, and checkpoints keep it. It is returned.

        It goes to the device, and on resuming gets its stored weights. Parameters that need no
        gradient are only kept. Its `learning_rate`, by default the config's, falls to zero too.
        """
        if not (isinstance(module, nn.Module) and str(name).isidentifier()):
            raise DominoesError("add_module takes a name such as q_network, and a torch.nn.Module")
        if (prefix := f"module.{name}") in self.modules:
            raise DominoesError(f"there is a module {name} already: add it once, before the loop")
        require_shapes(f"the module {name}", module)
        self._add(prefix, module, learning_rate or self.config.learning_rate)
        if any(stored.startswith(f"{prefix}.") for stored in self.unclaimed):
            load_module(self, prefix, self.unclaimed, "the checkpoint")
        return module

    def _add(self, prefix: str, module: nn.Module, learning_rate: float) -> None:
        self.modules[prefix] = module.to(self.device)
        cluster.copy_from_first(module)
        self.optimiser.add(prefix, module, learning_rate)

    def scores(self, batch: Experience, moves: Tensor | None = None) -> Tensor:
        """float32 (n, actions), with a gradient. Illegal moves have a very low, finite score.

        Given `moves`, bool (n, actions), so have all others, which the built-in network skips.
        """
        if moves is not None:
            batch.require_moves(moves)
        if moves is None or isinstance(self.policy, BuiltInPolicy):
            return self._forward(batch, moves)[0]
        return self._forward(batch, None)[0].masked_fill(~moves, ILLEGAL_SCORE)

    def taken_scores(self, batch: Experience) -> Tensor:
        """`batch.taken(scores(batch))`, but quicker."""
        taken = batch.actions[:, None] == torch.arange(batch.num_actions, device=self.device)
        return batch.taken(self.scores(batch, taken))

    def outputs(self, batch: Experience) -> tuple[Tensor, ...]:
        """`scores(batch)`, and the further tensors of a network that returns a tuple."""
        return self._forward(batch, None)

    def _forward(self, batch: Experience, moves: Tensor | None) -> tuple[Tensor, ...]:
        tables = []
        for policy, observations, masks in batch.by_table(moves):
            if len(masks):
                network = set_learning_mode(policy.network, self.train_mode)
                with self.precision():
                    tables.append(policy.forward(network, observations, masks))
        scores, *further = zip(*tables, strict=True)
        return join_tables(scores, ILLEGAL_SCORE, batch.num_actions), *map(join_tables, further)

    def evaluate(
        self, observations: Tensor, masks: Tensor, network: nn.Module | None = None
    ) -> Tensor:
        """`scores` for any observations and masks, such as those of a replay buffer.

        They come from `network` if that is given: a copy of the learner's own. Under
        `torch.no_grad` it runs in `eval` mode, whatever `train_mode` says.
        """
        if self.config.is_mixed:
            raise DominoesError(
                "learner.evaluate does not work on a mix, where a stored observation does not say "
                "which table it is from. learner.scores does"
            )
        module = self.network if network is None else network
        set_learning_mode(module, self.train_mode and torch.is_grad_enabled())
        with self.precision():
            return self.policy.forward(module, *self.policy.checked(observations, masks))[0]

    def critic_loss(self, batch: Experience) -> Tensor:
        """Add it to the loss, or the built-in critic does not learn."""
        with self.precision():
            errors: Tensor = (self.critic(batch.critic_inputs) - batch.returns) / self.critic.unit
        return (batch.weights * errors.square()).mean()

    @uninterrupted()
    def descend(self, loss: Tensor) -> None:
        """Take one gradient step in all modules, the same in every process."""
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise DominoesError(
                f"{name_of(self.config.algorithm)} must descend on one number with a gradient, "
                f"not on {loss!r:.80}"
            )
        # On the CPU this fails at once if another process has stopped; a GPU would wait for it.
        self._require_finite(*cluster.total(loss.item()))
        self.optimiser.forget_gradients()
        culprit = name_of(self.config.network or self.config.algorithm)
        with self.own_threads():
            with blamed(f"the backward pass of {culprit} failed"):
                loss.backward()
            self._require_finite(self.optimiser.step(1 - self.progress))
        self.gradient_steps += 1

    def record(self, **metrics: Tensor | float) -> None:
        """Note some numbers, as of one minibatch. Each one's mean over the rollout is logged."""
        for name, value in metrics.items():
            number = torch.as_tensor(value).detach()
            if number.numel() != 1:
                raise DominoesError(f"record takes single numbers, but {name} has {number.numel()}")
            self._recorded.setdefault(name, []).append(number.float().reshape(()))

    def take_recorded(self) -> dict[str, float]:
        """The means of what was recorded since the last call."""
        recorded, self._recorded = self._recorded, {}
        return {name: torch.stack(numbers).mean().item() for name, numbers in recorded.items()}

    def own_threads(self) -> contextlib.AbstractContextManager[None]:
        # One thread also keeps a seed's run the same, whatever else the machine is doing.
        one_will_do = self.policy.is_compiled and is_small(self.optimiser.parameters)
        return torch_threads(1 if one_will_do else self.config.threads)

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        """What the networks run under, in rollouts and in learning alike."""
        if not self.config.bfloat16:
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)

    def player(self, policy: TorchPolicy) -> Policy:
        """The policy for play, which holds for as long as nothing is learnt."""
        return policy.frozen() if self.config.is_plain_cpu else InTorch(policy, self.precision)

    @torch.no_grad()
    def expect(self, critic_inputs: Array) -> Array:
        with self.precision():
            values: Tensor = self.critic(torch.from_numpy(critic_inputs).to(self.device)).cpu()
        self._require_finite(values.sum().item())  # NaN would pass for a return not yet known
        return values.numpy()

    def check_health(self, observations: Array, masks: Array) -> None:
        """A rollout's last step has no later loss to show that it diverged."""
        scores = torch.from_numpy(self.policy.scores(observations, masks)[masks > 0])
        tensors = scores, *self.optimiser.parameters
        self._require_finite(sum(one.square().sum().item() for one in tensors))

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            raise DivergedError(
                f"{name_of(self.config.algorithm)}'s loss or the network is not finite after "
                f"{self.steps:,} steps, and a lower learning_rate may help"
            )

    def keep_snapshot(self) -> None:
        self.snapshots.append({name: one.clone() for name, one in weights_of(self.network).items()})

    def note_random_table(self, rules: Rules) -> None:
        """Checkpoints list a table under random rules only if it has trained new inputs."""
        if self._tables is not None and has_new_inputs(rules, self._tables):
            self._tables.append(rules)

    def inherit_tables(self, header: Header) -> None:
        """Count the tables that a checkpoint has played among the learner's own."""
        self._knows_random_rules |= header.random_rules
        if self._tables is None or (header.mixed and header.tables is None):
            self._tables = None
        else:
            earlier = header.mixed_tables or [Rules.preset(**header.rules)]
            self._tables = list(dict.fromkeys([*self._tables, *earlier]))

    def header(self) -> Header:
        settings = as_stored(vars(self.config))
        shared = settings.keys() & Header.model_fields.keys() - {"steps", "random_rules"}
        tables = self._tables if self.config.is_mixed else None
        return Header(
            **{name: settings[name] for name in shared},
            rules=self.rules.to_dict(),
            encoder=self.policy.encoder_version,
            mixed=self.config.is_mixed,
            traits=self._traits,
            tables=None if tables is None else tuple(table.settings for table in tables),
            random_rules=self.config.is_mixed and self._knows_random_rules,
            own_scores=self._scores,
            steps=self.steps,
            seconds=self.seconds,
        )

    def _repr_png_(self) -> bytes | None:
        return draw_curve(self.curve, self.rules, self.config) if self.curve else None
