"""`Learner`: the networks that an algorithm trains, their scores, and the gradient step."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from dominoes_agents.learning.assembly import (
    find_schedule,
    make_networks,
    make_optimiser,
    plan_rollouts,
)
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import as_stored
from dominoes_agents.learning.curve import draw_curve
from dominoes_agents.learning.metrics import RecordedMetrics
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.optim.schedules import factor_at
from dominoes_agents.learning.optim.trained_modules import TrainedModules
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.rollout.experience import Experience, join_tables
from dominoes_agents.learning.rollout.mix import PlayedTables
from dominoes_agents.learning.rollout.seating import Member, Side
from dominoes_agents.networks.any_rules import added_traits
from dominoes_agents.networks.checkpoints import Header, Scores
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_agents.networks.pytorch.backprop import is_small
from dominoes_agents.networks.pytorch.built_in_policy import BuiltInPolicy
from dominoes_agents.networks.pytorch.policies import DivergedError, learning_mode, require_shapes
from dominoes_agents.networks.pytorch.threads import torch_threads
from dominoes_agents.networks.pytorch.weights import prefixed, weights_of, write_checkpoint
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_agents.support.stopping import uninterrupted
from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError, Rules

Module = TypeVar("Module", bound=nn.Module)
_SNAPSHOTS_KEPT = 4
_SETTINGS_IN_HEADER = (
    *("algorithm", "inputs", "hidden", "network", "network_options", "history"),
    *("episode", "reward", "credit"),
)


class Learner:
    """The networks, optimiser and progress of a training run.

    `train` creates one, passes it to the algorithm and to the `report` callback, and returns it. An
    algorithm computes a loss from `scores` and `critic_loss`, and passes that to `descend`.
    """

    def __init__(self, rules: Rules, config: Config, scores: Scores = "logits") -> None:
        self.rules = rules
        """The rules of the run's main table, at which it is evaluated."""
        self.config = config
        """The run's settings."""
        self.plan, self._scores = plan_rollouts(rules, config), scores
        self._traits = added_traits(self.plan.shares.named_tables) if config.is_mixed else None
        self.played_tables = PlayedTables(self.plan.shares)
        self.networks = make_networks(rules, config, self._traits, self.plan.objective.unit)
        self.policy, self.critic = self.networks.policy, self.networks.critic
        self.threads = config.threads or torch.get_num_threads()
        self.device = self.networks.place
        """The torch device of the networks and of the collected experience."""
        self.network = self.policy.network
        """The policy network, as a torch module."""
        self.optimiser, self._schedule = make_optimiser(config), find_schedule(config)
        self.modules = TrainedModules(self.device, self.optimiser)
        self.modules.add("policy", self.network, config.learning_rate)
        self.modules.add("critic", self.critic, config.learning_rate)
        self.snapshots: deque[dict[str, Tensor]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self.state: dict[str, Tensor] = {}
        """A dict for your algorithm's own tensors. It is saved in checkpoints and restored on
        resuming."""
        self.steps = 0
        """The number of environment steps (decisions) collected so far, over all processes."""
        self.seconds = 0.0
        """The training time so far, in seconds."""
        self.curve: list[dict[str, Any]] = []
        """The learning curve: the results of the evaluations so far, as a list of dicts."""
        self.metrics: dict[str, float] = {}
        """The metrics of the last rollout and of any evaluation after it, named as in TensorBoard.

        Entries that the `report` callback adds are logged too.
        """
        self.folder: Path | None = None
        """The path of the run folder."""
        self.generator = torch.Generator(self.device).manual_seed(config.seed)
        """The run's seeded `torch.Generator`, for calls such as
        `torch.rand(..., generator=...)`."""
        self.train_mode = False
        """Whether the network is in `train` mode for gradient steps, which enables Dropout.

        The default is False, so the network learns in `eval` mode, just as it plays. The ratio of
        an action's new and old probability then starts at exactly 1. An algorithm that uses no such
        ratio may set this to True.
        """
        self.is_stopping = False
        self._saved_files: set[Path] = set()
        self.gradient_steps = self._gradient_steps_at_last_rollout = 0
        self.recorded = RecordedMetrics()

    @property
    def progress(self) -> float:
        """The fraction of the run that is complete, from 0 to 1."""
        if self.config.steps is not None:
            return min(self.steps / self.config.steps, 1.0)
        return min(self.seconds / (60 * (self.config.minutes or 1)), 1.0)

    def anneal(self, first: float, last: float) -> float:
        """Return a value that changes linearly from `first` to `last` over the run."""
        return first + (last - first) * self.progress

    def agent(self, name: str = "trained", greedy: bool = True) -> NetworkAgent:
        """Return the policy as an `Agent`. It shares the network, so it follows further training.

        Args:
            name: The agent's name in results and messages.
            greedy: Whether the agent plays its most probable move, or else samples from the policy.
        """
        return NetworkAgent(name, self.policy, self.header(), greedy=greedy)

    def stop(self) -> None:
        """End the run after the current rollout, with a final evaluation and checkpoint."""
        self.is_stopping = True

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the current policy to a file that `load_agent` opens.

        Args:
            path: The file to write, such as `mine.safetensors`.
            overwrite: Whether to replace an existing file outside the run folder. It is not needed
                for a file that this learner saved earlier.
        """
        file = Path(path).resolve()
        if file.is_dir():
            raise DominoesError(f"{path} is a folder: name a file, such as {path}/mine.safetensors")
        is_in_run = self.folder is not None and file.is_relative_to(self.folder.resolve())
        require_replaceable(path, overwrite or is_in_run or file in self._saved_files)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_checkpoint(file, self.header(), prefixed("policy", weights_of(self.network)))
        self._saved_files.add(file)

    def add_module(self, name: str, module: Module, learning_rate: float | None = None) -> Module:
        """Register another torch module, so that `descend` trains it and checkpoints save it.

        Parameters that do not require gradients, as in a target network, are saved but not trained.

        Args:
            name: A unique identifier, such as `q_network`.
            module: The module. It is moved to the device, and gets its saved weights when a run
                resumes.
            learning_rate: Its initial learning rate, by default the config's. The schedule applies
                to it too.

        Returns:
            The same module.
        """
        if not (isinstance(module, nn.Module) and str(name).isidentifier()):
            raise DominoesError("add_module takes a name such as q_network, and a torch.nn.Module")
        prefix = f"module.{name}"
        if prefix in self.modules:
            raise DominoesError(f"there is a module {name} already: add it once, before the loop")
        require_shapes(f"the module {name}", module)
        self.modules.add(prefix, module, learning_rate or self.config.learning_rate)
        return module

    def scores(self, batch: Experience, moves: Tensor | None = None) -> Tensor:
        """Run the policy network on a batch, and return its logits or action values.

        Args:
            batch: The decisions to score.
            moves: An optional boolean mask of shape (n, actions). Actions outside it are treated as
                illegal, which lets the built-in network skip them.

        Returns:
            A float32 tensor of shape (n, actions), with gradients. Illegal actions have a very low
            but finite score.
        """
        if moves is not None:
            batch.require_moves(moves)
        if moves is None or isinstance(self.policy, BuiltInPolicy):
            return self._forward(batch, moves)[0]
        return self._forward(batch, None)[0].masked_fill(~moves, ILLEGAL_SCORE)

    def taken_scores(self, batch: Experience) -> Tensor:
        """Return the score of the action that was taken in each decision, in shape (n,).

        This equals `batch.taken(learner.scores(batch))`, but is faster.
        """
        taken = batch.actions[:, None] == torch.arange(batch.num_actions, device=self.device)
        return batch.taken(self.scores(batch, taken))

    def outputs(self, batch: Experience) -> tuple[Tensor, ...]:
        """Return `scores(batch)`, followed by any extra tensors that your own network returns."""
        return self._forward(batch, None)

    def _forward(self, batch: Experience, moves: Tensor | None) -> tuple[Tensor, ...]:
        tables = []
        for policy, observations, masks in batch.by_table(moves):
            if len(masks):
                with learning_mode(policy.network, self.train_mode), self.networks.precision():
                    tables.append(policy.forward(policy.network, observations, masks))
        scores, *further = zip(*tables, strict=True)
        return join_tables(scores, ILLEGAL_SCORE, batch.num_actions), *map(join_tables, further)

    def evaluate(
        self, observations: Tensor, masks: Tensor, network: nn.Module | None = None
    ) -> Tensor:
        """Run the policy network on any observations, such as those from a replay buffer.

        Under `torch.no_grad` the network runs in `eval` mode, regardless of `train_mode`. This
        method is not available in a run on several tables.

        Args:
            observations: A tensor of shape (n, observation size).
            masks: The action masks, of shape (n, actions).
            network: A copy of the learner's network to use instead, such as a target network.

        Returns:
            Masked scores, as from `scores`.
        """
        if self.config.is_mixed:
            raise DominoesError(
                "learner.evaluate does not work on a mix, where a stored observation does not say "
                "which table it is from. learner.scores does"
            )
        module = self.network if network is None else network
        train_mode = self.train_mode and torch.is_grad_enabled()
        with learning_mode(module, train_mode), self.networks.precision():
            return self.policy.forward(module, *self.policy.checked(observations, masks))[0]

    def critic_loss(self, batch: Experience) -> Tensor:
        """Return the critic's mean squared error against `batch.returns`.

        Add it to your loss, since the built-in critic learns only from this term.
        """
        with self.networks.precision():
            errors: Tensor = self.critic(batch.critic_inputs) - batch.returns
        self.recorded.add_critic_errors(errors, batch.returns, batch.weights)
        return (batch.weights * (errors / self.critic.unit).square()).mean()

    @uninterrupted()
    def descend(self, loss: Tensor) -> None:
        """Backpropagate a scalar loss, and take one optimiser step for all modules.

        The gradients are averaged over all processes and clipped, and the learning rate follows the
        schedule.
        """
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise DominoesError(
                f"{name_of(self.config.algorithm)} must descend on one number with a gradient, "
                f"not on {loss!r:.80}"
            )
        self.optimiser.forget_gradients()
        culprit = name_of(self.config.network or self.config.algorithm)
        with self.own_threads():
            with blamed(f"the backward pass of {culprit} failed"):
                loss.backward()
            # On the CPU, so it also fails at once if another process has failed by now.
            self._require_finite_on_cpu(cluster.mean(loss.detach()))
            factor = factor_at(self._schedule, self.progress)
            gradient_norm = self.optimiser.step(factor)
        self._require_finite_on_cpu(gradient_norm)
        self.record(learning_rate=self.optimiser.learning_rate * factor)
        if gradient_norm is not None:
            self.record(gradient_norm=gradient_norm)
        self.gradient_steps += 1

    def record(self, **metrics: Tensor | float) -> None:
        """Log scalar metrics for one minibatch, as in `learner.record(loss=loss)`.

        Each metric is averaged over the rollout, and appears in TensorBoard under `train/`.
        """
        self.recorded.add(metrics)

    def collector(
        self,
        seed: int,
        opponents: Callable[[Rules], Sequence[Side]] = lambda rules: [None],
        partners: Callable[[Rules], Sequence[Member]] = lambda rules: (),
    ) -> Collector:
        """`opponents` and `partners` give the agents for some rules. None is the learner itself."""
        return Collector(
            self.networks,
            self.plan,
            opponents,
            partners,
            seed,
            self.played_tables,
            self._around_rollout,
        )

    @contextlib.contextmanager
    def _around_rollout(self, collector: Collector) -> Iterator[None]:
        """A network that learns in `eval` mode would never update statistics such as BatchNorm's.

        Between rollouts they can change without making the network that learns differ from the one
        that played.
        """
        has_learnt = self.gradient_steps > self._gradient_steps_at_last_rollout
        self._gradient_steps_at_last_rollout = self.gradient_steps
        keeps_statistics = self.config.network is not None and list(self.network.buffers())
        with self.own_threads():
            if has_learnt and keeps_statistics and not self.train_mode:
                for table in collector.tables:
                    table.update_running_statistics()
            yield

    def own_threads(self) -> contextlib.AbstractContextManager[None]:
        """Within it, torch has the threads that suit this run."""
        # One thread also keeps a seed's run the same, whatever else the machine is doing.
        one_will_do = self.policy.is_compiled and is_small(self.optimiser.parameters)
        return torch_threads(1 if one_will_do else self.config.threads)

    @torch.no_grad()
    def check_health(self, observations: Tensor, masks: Tensor) -> None:
        """Raise if the networks have diverged, which no loss shows after a rollout's last step."""
        scores = self.networks.player(self.policy).scores(observations, masks)
        tensors = (scores * masks).to(self.device), *self.optimiser.parameters
        self._require_finite(torch.stack([one.float().square().sum() for one in tensors]).sum())

    def _require_finite_on_cpu(self, number: Tensor | None) -> None:
        """Another device would have to be waited for, so it is left to `check_health`."""
        if number is not None and number.is_cpu:
            self._require_finite(number)

    def _require_finite(self, number: Tensor) -> None:
        if not math.isfinite(number.item()):
            raise DivergedError(
                f"{name_of(self.config.algorithm)}'s loss or the network is not finite after "
                f"{self.steps:,} steps, and a lower learning_rate may help"
            )

    def keep_snapshot(self) -> None:
        self.snapshots.append({name: one.clone() for name, one in weights_of(self.network).items()})

    def header(self) -> Header:
        """What a checkpoint says of the policy as it stands."""
        settings = as_stored(vars(self.config))
        return Header(
            **{name: settings[name] for name in _SETTINGS_IN_HEADER},
            **(self.played_tables.header_fields() if self.config.is_mixed else {}),
            rules=self.rules.to_dict(),
            encoder=self.policy.encoder_version,
            mixed=self.config.is_mixed,
            traits=self._traits or (),
            own_scores=self._scores,
            steps=self.steps,
            seconds=self.seconds,
        )

    def draw_curve(self) -> bytes:
        """The evaluations so far, as a PNG."""
        objective, algorithm = self.plan.objective, name_of(self.config.algorithm)
        return draw_curve(self.curve, self.rules, algorithm, objective.episode, objective.reward)

    def __repr__(self) -> str:
        run = f"{name_of(self.config.algorithm)} on {self.rules}"
        place = f", in {self.folder}" if self.folder else ""
        return f"<Learner of {run}: {self.steps:,} steps in {self.seconds:.0f} s{place}>"

    def _repr_png_(self) -> bytes | None:
        return self.draw_curve() if self.curve else None
