"""Provides tabular policies, which cover every position of a round, as agents and as files."""

import math
from collections.abc import Iterable
from os import PathLike

import numpy as np
import safetensors.numpy

from dominoes_agents.core.agent import Agent
from dominoes_agents.networks.checkpoints import Checkpoint, Header
from dominoes_agents.solving.graph import Graph, build_graph
from dominoes_agents.solving.numbering import look_up
from dominoes_agents.solving.size import estimate_size, has_public_tree
from dominoes_agents.solving.walk import Walk
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.errors import flag
from dominoes_env.files import write_file
from dominoes_env.rules import same_round


class TabularAgent(Agent):
    """An `Agent` that stores action probabilities for every position of a small game.

    `solve` and the methods of `PublicTree` create one. In a match it plays every round as if that
    were the single round that was solved. It therefore ignores the scores, and what a forced
    opening reveals about the hands.
    """

    value_name, value_format = "chance", ".1%"
    batch_size = 16384

    def __init__(
        self,
        name: str,
        rules: Rules,
        graph: Graph,
        weights: Array,
        seed: int | None = None,
        greedy: bool = False,
    ) -> None:
        super().__init__(name, rules, seed)
        self.graph = graph
        self.weights = weights
        self.greedy = flag("greedy", greedy)
        """Whether the agent plays its most probable move instead of sampling one. You may set
        this."""

    def probabilities(self, views: Views) -> Array:
        self._check(views)
        scratch = np.empty(self.rules.num_actions)
        chances = np.zeros((len(views), len(scratch)))
        look_up(self.graph, self.weights, self.greedy, views.records, scratch, chances)
        return chances

    def walk(self, seat: int, aim: int) -> Walk:
        """Return the walk for `seat` in which both seats have this policy."""
        return Walk(seat, aim, (self.weights, self.weights), (self.greedy, self.greedy))

    def resolved_options(self) -> dict[str, bool]:
        return {"greedy": self.greedy}

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return [("choices", self.weights)]

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the policy to a file, which `load_agent` and every command accept as an agent.

        An existing file is replaced only with `overwrite`.
        """
        require_replaceable(path, overwrite)
        tensors = {"table.choices": self.weights.astype(np.float32, copy=False)}
        rules = (self.trained_for or self.rules).to_dict()
        header = Header(
            rules=rules,
            algorithm="table",
            tabular=True,
            inputs="summary",
            hidden=(),
            steps=0,
            seconds=0,
        )
        write_file(path, safetensors.numpy.save(tensors, header.metadata(tensors)))


def read_tabular(
    name: str, checkpoint: Checkpoint, rules: Rules, seed: int | None = None, greedy: bool = False
) -> TabularAgent:
    """Make an agent of a checkpoint that `TabularAgent.save` wrote."""
    path = checkpoint.path
    solved = Rules.preset(**checkpoint.header.rules)
    if not same_round(solved, rules):
        raise DominoesError(f"{path} is for a round of {solved}, not of {rules}")
    weights = checkpoint.arrays("table").get("choices", np.array(math.nan))
    # The estimate comes first, or a small file could have a huge tree built.
    is_plausible = (
        has_public_tree(solved)
        and np.isfinite(weights).all()
        and estimate_size(solved).choices < 2 * weights.size + 1000
    )
    graph = build_graph(solved) if is_plausible else None
    if graph is None or weights.shape != (graph.choices,):
        raise DominoesError(f"the table in {path} does not fit its rules: it is damaged")
    agent = TabularAgent(name, rules, graph, weights, seed, greedy)
    agent.files = (path,)
    agent.trained_for = solved
    return agent
