"""One table's part of a rollout, with a column for each member of `Experience`.

Only the positions and a small record of each step are kept. Observations and the critic's inputs
are made from the positions when they are read, which is quicker than storing them.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.learning.actor_critic import ActorCritic
from dominoes_agents.learning.rollout.playouts import Playouts
from dominoes_agents.learning.rollout.steps import link_decisions, write_returns
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.playouts import observe_games
from dominoes_agents.networks.pytorch.devices import Records
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env.engine import write_states
from dominoes_env.match.observation import layout_of

# The columns that are a field of the steps, and that field.
_FIELDS = {
    "actions": "action",
    "chances": "chance",
    "episodes": "episode",
    "values": "value",
    "returns": "returns",
    "rewards": "paid",
    "done": "done",
    "following": "following",
}


@dataclass(frozen=True)
class TableParts:
    """What reads and values the positions of one table."""

    networks: ActorCritic
    policy: TorchPolicy
    critic_encoder: CriticEncoder
    playouts: Playouts


class Trajectories:
    """The `steps` of some `games`, the positions before them, and the learner's probabilities."""

    def __init__(
        self, parts: TableParts, games: int, positions: Records, steps: Records, behaviour: Tensor
    ) -> None:
        self._parts, self.policy, self.kernels = parts, parts.policy, parts.networks.kernels
        self._games, self._positions = games, positions
        self._steps, self._behaviour = steps, behaviour
        self._layout = layout_of(self.policy.rules, self.policy.history)
        self._decay = 1.0
        self.advantage_scale: Tensor | float = 1.0
        link_decisions(self.kernels, steps, games, self.policy.rules.players)
        self.decisions: Tensor = self.kernels.nonzero(steps["is_learners"] & steps["is_complete"])
        """The places of the learner's decisions whose outcome the rollout has."""

    def __len__(self) -> int:
        return len(self._steps)

    def add_returns(self, critic: bool, decay: float) -> None:
        """Without the `critic`, every value stays 0."""
        parts, steps, self._decay = self._parts, self._steps, decay
        if critic:
            places = self.kernels.nonzero(steps["is_learners"].contiguous())
            values = parts.networks.values(parts.critic_encoder, self._positions, places)
            steps["value"].index_copy_(0, places, values)
        write_returns(self.kernels, steps, self._games, self.policy.rules.players, decay)

    def returns_of_bonus(self, places: Tensor, bonus: Tensor) -> Tensor:
        """What a further reward for each of some decisions adds to their returns."""
        steps = Records(self._steps.raw.clone(), self._steps.dtype)
        steps["rewards"], steps["value"] = 0, 0
        steps["rewards"][places, steps["seat"][places].long()] = bonus.to(places.device)
        write_returns(self.kernels, steps, self._games, self.policy.rules.players, self._decay)
        returns: Tensor = steps["returns"][places]
        return returns

    def observe(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """The observations and masks of some decisions, both int8."""
        return observe_games(self._layout, self._positions, places, self.kernels)

    def play_out(
        self, places: Tensor, actions: Tensor, choices: float, player: str | None
    ) -> Tensor:
        origins = places % self._games
        return self._parts.playouts.values(
            self._positions, places, origins, actions, choices, player
        )

    def column(self, name: str, places: Tensor) -> Tensor:
        """A member of `Experience`, or `following`, for some decisions."""
        if name in _FIELDS:
            values: Tensor = self._steps[_FIELDS[name]].index_select(0, places)
            return values
        if name.startswith("next_"):
            return self.column(name.removeprefix("next_"), self.column("following", places))
        match name:
            case "observations":
                return _as_floats(self.observe(places)[0])
            case "masks":
                return self.observe(places)[1].view(torch.bool).contiguous()
            case "behaviour":
                return self._behaviour.index_select(0, places)
            case "seats":
                seats: Tensor = self._steps["seat"]
                return seats.index_select(0, places).long()
            case "advantages":
                gains = self.column("returns", places) - self.column("values", places)
                return gains * self.advantage_scale
            case "states":
                return _as_floats(self._states(places))
            case "hands":
                return self._hands(places)
        inputs: Tensor = self._parts.critic_encoder(self._positions, places, self.kernels)
        return inputs

    def _hands(self, places: Tensor) -> Tensor:
        rules, kernels = self.policy.rules, self.kernels
        seats = self.column("seats", places)[:, None] + kernels.arange(rules.players)
        by_seat: Tensor = self._positions["hands"].index_select(0, places)
        tile_sets = by_seat.gather(1, seats % rules.players)  # a bit for each tile
        hands: Tensor = (tile_sets[:, :, None] >> kernels.arange(rules.num_tiles)) & 1
        return hands.bool()

    def _states(self, places: Tensor) -> Tensor:
        shape = len(places), self._layout.state_size
        states: Tensor = self.kernels.zeros(shape, np.int8, by_column=True)
        offsets = self._layout.offsets
        self.kernels.run(write_states, len(places), self._positions, places, offsets, states)
        return states


def _as_floats(numbers: Tensor) -> Tensor:
    return numbers.to(torch.float32, memory_format=torch.contiguous_format)
