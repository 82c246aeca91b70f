"""`Experience`: the learner's decisions in a rollout, as an algorithm gets them."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from dominoes_agents.learning.rollout.trajectories import Trajectories
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env import DominoesError
from dominoes_env.match.observation import layout_of

_LEAST_CHANCE = 0.05
_FEWEST_A_MINIBATCH = 16
_FOLLOW_REWARDS = "returns", "advantages"


def join_tables(parts: Sequence[Tensor], padding: float = 0, width: int = 0) -> Tensor:
    """The tables' rows in one tensor. Each is padded to the largest, and to at least `width`."""
    if parts[0].ndim > 1:
        *sizes, last = map(max, zip(*(part.shape[1:] for part in parts), strict=True))
        parts = [_padded(part, (*sizes, max(last, width)), padding) for part in parts]
    return parts[0] if len(parts) == 1 else torch.cat(list(parts))


def _padded(part: Tensor, row_shape: tuple[int, ...], padding: float) -> Tensor:
    if part.shape[1:] == row_shape:
        return part
    missing = [wanted - size for wanted, size in zip(row_shape, part.shape[1:], strict=True)]
    margins = [margin for after in reversed(missing) for margin in (0, after)]
    return functional.pad(part, margins, value=padding)


class _AtTable(NamedTuple):
    """Those of some decisions that were made at one table."""

    table: Trajectories
    places: Tensor
    """Among the table's steps."""
    rows: slice
    """Among the decisions."""


@dataclasses.dataclass
class Rollout:
    """All tables' trajectories. A step's number here is its place, after the earlier tables'."""

    tables: list[Trajectories]
    device: torch.device
    """The learner's."""
    generator: torch.Generator
    """On the device of the games, as the numbers of steps are."""
    num_envs: int
    steps: int
    read_epochs: Callable[[], int]
    minibatches: int

    def __post_init__(self) -> None:
        self.starts = list(itertools.accumulate(map(len, self.tables[:-1]), initial=0))

    def decisions(self) -> Tensor:
        pairs = zip(self.tables, self.starts, strict=True)
        return torch.cat([table.decisions + start for table, start in pairs])

    def split(self, numbers: Tensor) -> list[_AtTable]:
        """Part the sorted numbers of some steps by their tables."""
        if len(self.tables) == 1:
            return [_AtTable(self.tables[0], numbers, slice(0, len(numbers)))]
        bounds = [*torch.searchsorted(numbers, numbers.new_tensor(self.starts)).tolist(), None]
        parts = itertools.starmap(slice, itertools.pairwise(bounds))
        return [
            _AtTable(table, numbers[rows] - start, rows)
            for table, start, rows in zip(self.tables, self.starts, parts, strict=True)
        ]


class Experience:
    """A batch of n decisions from a rollout, as tensors on the learner's device.

    `Collector.collect` returns one. It contains the learner's decisions that had several legal
    moves, in the order of play. A seat's last decision in the rollout is left out unless its
    episode has ended. In a run on several tables, the rows are grouped by table and padded with
    zeros to the same width.

    Each tensor is computed when it is first read. You may assign your own tensor with n rows under
    any name, and it is then carried into samples and minibatches.
    """

    observations: Tensor
    """float32 (n, observation size): the observation of the seat that acted."""
    masks: Tensor
    """bool (n, actions): true for each legal action."""
    actions: Tensor
    """int64 (n,): the action that was taken."""
    behaviour: Tensor
    """float32 (n, actions): the behaviour policy, from which the action was sampled."""
    chances: Tensor
    """float32 (n,): the probability of the taken action under the behaviour policy."""
    values: Tensor
    """float32 (n,): the critic's value estimate when the rollout was collected."""
    returns: Tensor
    """float32 (n,): the λ-return of the seat that acted, where λ is the `decay` of `collect`."""
    advantages: Tensor
    """float32 (n,): `returns` minus `values`. In a run on several tables, they are rescaled so that
    every table's advantages have the same spread."""
    weights: Tensor
    """float32 (n,): the importance weight of each decision. It is 1 except in a `sample`."""
    seats: Tensor
    """int64 (n,): the seat that acted."""
    games: Tensor
    """int64 (n,): the index of the game, among this process's `num_envs` parallel games."""
    episodes: Tensor
    """int64 (n,): the episode's id, which is unique within this collector."""
    rewards: Tensor
    """float32 (n,): the seat's total reward until its next decision. If you change the rewards, in
    place or by assignment, `returns` and `advantages` are updated to match."""
    done: Tensor
    """bool (n,): whether the episode ended before the seat's next decision."""
    next_observations: Tensor
    """float32 (n, observation size): the seat's observation at its next decision. Where `done` is
    true, it repeats the current observation."""
    next_masks: Tensor
    """bool (n, actions): the action masks that belong to `next_observations`."""
    states: Tensor
    """float32 (n, state size): the environment's global `state()`, including hidden tiles."""
    hands: Tensor
    """bool (n, players, tiles): which tiles each seat holds, including the hidden hands. Index 0 is
    the seat that acted, and the others follow in turn order."""
    critic_inputs: Tensor
    """float32 (n, width): what the built-in critic sees."""

    def __init__(
        self, rollout: Rollout, steps: Tensor, whole: "tuple[Experience, Tensor] | None" = None
    ) -> None:
        # `steps` are sorted numbers in the rollout. `whole` has them too, at some of its rows.
        self._rollout, self._steps, self._whole = rollout, steps, whole
        self._assigned: set[str] = set(whole[0]._assigned) if whole else set()
        self._columns: dict[str, Any] = {}
        self._rewards_in_returns: Tensor | None = None

    def __len__(self) -> int:
        return self._steps.shape[0]

    def __repr__(self) -> str:
        return f"<Experience of {len(self):,} decisions>"

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            vars(self)[name] = value
            return
        if name in Experience.__annotations__ and not self._is_column(value):
            raise DominoesError(f"{name} must be a tensor with {len(self):,} rows")
        if name == "rewards":
            self._read(name)  # to know by how much they change
        elif name in _FOLLOW_REWARDS:
            self._pass_on_changed_rewards()
        self._assigned.add(name)
        self._columns[name] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _FOLLOW_REWARDS:
            self._pass_on_changed_rewards()
        return self._read(name)

    def _read(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._fetch(name)
            if name == "rewards":
                self._rewards_in_returns = self._columns[name].detach().clone()
        return self._columns[name]

    def _fetch(self, name: str) -> Any:
        if self._whole and self._whole[0]._holds(name):
            whole, rows = self._whole
            if whole._is_column(value := getattr(whole, name)):
                return value.index_select(0, rows.to(value.device))
            return value
        if name not in Experience.__annotations__:
            known = ", ".join(Experience.__annotations__)
            raise AttributeError(f"a batch has {known}, but no {name!r}")
        return self._gather(name)

    def _gather(self, name: str) -> Tensor:
        if name == "weights":
            return torch.ones(len(self), device=self._rollout.device)
        if name == "games":
            return self._gather("episodes") % self._rollout.num_envs
        parts = [table.column(name, places) for table, places, _ in self._tables]
        return join_tables(parts).to(self._rollout.device)

    @functools.cached_property
    def _tables(self) -> list[_AtTable]:
        return self._rollout.split(self._steps)

    def _holds(self, name: str) -> bool:
        """Whether it may have been changed here or above: in place, by assignment or by rewards."""
        if name in self._columns or (name in _FOLLOW_REWARDS and "rewards" in self._columns):
            return True
        return bool(self._whole and self._whole[0]._holds(name))

    def _pass_on_changed_rewards(self) -> None:
        """Returns are linear in rewards, so the returns of the change can be added to them."""
        if self._rewards_in_returns is None:
            return
        rewards = self._columns["rewards"].detach().to(self._rewards_in_returns)
        if rewards.shape != self._rewards_in_returns.shape:
            raise DominoesError(f"rewards must have one number for each of {len(self):,} decisions")
        if not (change := rewards - self._rewards_in_returns).any():
            return
        self._rewards_in_returns = rewards.clone()
        to_returns, to_advantages = [], []
        for table, places, rows in self._tables:
            to_returns.append(table.returns_of_bonus(places, change[rows]))
            to_advantages.append(to_returns[-1] * table.advantage_scale)
        for name, parts in (("returns", to_returns), ("advantages", to_advantages)):
            column = self._read(name)
            self._columns[name] = column + torch.cat(parts).to(column)

    def _is_column(self, value: Any) -> bool:
        return isinstance(value, Tensor) and value.shape[:1] == (len(self),)

    def _pick(self, rows: Tensor) -> "Experience":
        return Experience(self._rollout, self._steps.index_select(0, rows), (self, rows))

    @property
    def num_actions(self) -> int:
        """Those of the widest table."""
        return max(table.policy.rules.num_actions for table in self._rollout.tables)

    def taken(self, by_action: Tensor) -> Tensor:
        """Select each row's entry for the action that was taken, from shape (n, actions) to
        (n,)."""
        return by_action.gather(1, self.actions[:, None])[:, 0]

    def sum_ahead(self, amounts: Tensor, decay: float = 1.0) -> Tensor:
        """Return the discounted sum of `amounts` over each seat's remaining decisions.

        Each sum starts at its own decision, and stops at the end of the episode or of the rollout.
        Summing rewards gives returns, and summing temporal-difference errors gives GAE advantages.
        Call it on a whole rollout, not on a sample or a minibatch.

        Args:
            amounts: One number for each decision, in shape (n,).
            decay: The discount factor per decision.
        """
        pairs = zip(self._tables, self._rollout.starts, strict=True)
        following = torch.cat(
            [at.table.column("following", at.places) + start for at, start in pairs]
        )
        rows = torch.searchsorted(self._steps, following).clamp(max=len(self) - 1)
        goes_on = (self._steps[rows] == following) & (following != self._steps)
        rows, sums = rows.to(amounts.device), amounts
        factors = decay * goes_on.to(amounts)
        for _ in range(self._rollout.steps.bit_length()):  # each pass looks twice as far ahead
            sums, factors = sums + factors * sums[rows], factors * factors[rows]
            rows = rows[rows]
        return sums

    def require_moves(self, moves: Tensor) -> None:
        shape = len(self), self.num_actions
        if not (isinstance(moves, Tensor) and moves.dtype == torch.bool and moves.shape == shape):
            raise DominoesError(f"moves must be a tensor of truth values, of shape {shape}")

    def by_table(self, moves: Tensor | None = None) -> Iterator[tuple[TorchPolicy, Tensor, Tensor]]:
        """Each table's policy with its observations and masks, which keep to `moves` if given."""
        for table, places, rows in self._tables:
            policy, actions = table.policy, table.policy.rules.num_actions
            if self._assigned & {"observations", "masks"}:
                size = layout_of(policy.rules, policy.history).size
                seen, masks = policy.checked(
                    self.observations[rows, :size], self.masks[rows, :actions]
                )
            else:
                seen, masks = table.observe(places)
            if moves is not None:
                masks = masks * moves[rows, :actions].to(masks.device).view(torch.int8)
            yield policy, seen, masks

    def play_out(
        self, moves: Tensor, choices: float = math.inf, player: str | None = None
    ) -> Tensor:
        """Estimate action values by simulating the rest of the round after each of some moves.

        Each move is played on the true deal of its decision, and then all seats play on. The
        learner plays greedily in these simulations.

        Args:
            moves: A boolean mask of shape (n, actions), with the moves to try. Illegal ones are
                ignored.
            choices: The number of decisions after which a simulation is cut short. The critic then
                estimates the rest, from the next decision of the side that moved. For that, train
                the critic on returns that end with the round.
            player: The name of a trained built-in network that plays in place of the learner.

        Returns:
            A float32 tensor of shape (n, actions), with the return of each move that was tried
            until the end of its round, and 0 for the other moves.
        """
        self.require_moves(moves)
        values = torch.zeros(moves.shape, device=self._steps.device)
        for table, places, rows in self._tables:
            masks = table.column("masks", places)
            tried = masks & moves[rows, : masks.shape[1]].to(masks.device)
            flat = table.kernels.nonzero(tried)
            decisions, actions = flat // tried.shape[1], flat % tried.shape[1]
            earned = table.play_out(places[decisions], actions, choices, player)
            values[rows][decisions, actions] = earned
        return values.to(self._rollout.device)

    def spread_at_table(self, amounts: Tensor) -> Tensor:
        """Return, for each decision, the root mean square of `amounts` at that decision's table.

        Divide by it to give all tables the same scale in a run on several tables.
        """
        parts = (amounts[rows] for _, _, rows in self._tables)
        return torch.cat([one.square().mean().sqrt().expand(len(one)) for one in parts]) + 1e-6

    def where(self, wanted: Tensor) -> "Experience":
        """Return the decisions for which the boolean tensor `wanted`, of shape (n,), is true."""
        if not self._is_column(wanted) or wanted.ndim > 1:
            raise DominoesError(f"where takes a tensor with {len(self):,} truth values")
        return self._pick(wanted.to(self._steps.device).nonzero()[:, 0])

    def sample(self, share: float, importance: Tensor) -> "Experience":
        """Return a random subset of the decisions, chosen by importance sampling.

        Multiply each decision's loss by the subset's `weights` to correct for the sampling. If the
        subset would be too small for the minibatches, all decisions are returned.

        Args:
            share: The approximate fraction of the decisions to select, above 0 and at most 1.
            importance: A non-negative number for each decision. A higher one makes selection more
                likely.
        """
        if not 0 < share <= 1:
            raise DominoesError(f"the share to sample must be above 0 and at most 1, not {share}")
        if share == 1 or share * len(self) < _FEWEST_A_MINIBATCH * self._rollout.minibatches:
            return self
        place, importance = self._steps.device, importance.detach()
        rates = (share * importance / importance.mean()).clamp(_LEAST_CHANCE, 1).to(place)
        dice = torch.rand(len(self), generator=self._rollout.generator, device=place)
        kept = (dice < rates).nonzero()[:, 0]
        sample = self._pick(kept)
        corrections = len(kept) / len(self) / rates[kept]
        sample.weights = sample.weights * corrections.to(sample.weights)
        return sample

    def minibatches(self) -> Iterator["Experience"]:
        """Yield shuffled minibatches: `config.minibatches` in each of `config.epochs` passes.

        The number is fixed, so that parallel processes take the same number of gradient steps.
        """
        rollout = self._rollout
        if len(self) < rollout.minibatches:
            raise DominoesError(
                f"a rollout gave {len(self)} decisions for {rollout.minibatches} "
                "minibatches; raise num_envs or rollout_steps"
            )
        for _ in range(rollout.read_epochs()):
            order = torch.randperm(
                len(self), generator=rollout.generator, device=self._steps.device
            )
            for rows in order.tensor_split(rollout.minibatches):
                yield self._pick(rows.sort().values)
