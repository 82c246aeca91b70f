"""Trained networks as agents."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from dominoes_agents.agent import Agent
from dominoes_agents.answers import sample_actions
from dominoes_agents.learning.checkpoints import Header, mismatch, read_policy
from dominoes_agents.learning.config import ALGORITHMS, Code
from dominoes_agents.learning.credit import REWARD_SCALE
from dominoes_agents.learning.networks import Policy
from dominoes_agents.run_files import POLICY_FILE
from dominoes_env import ALL_TABLES, Array, DominoesError, Rules, Views
from dominoes_env.errors import flag, fold
from dominoes_env.observation import layout_of

WEIGHTS = Path(__file__).parents[1] / "weights"
GENERALIST = WEIGHTS / "generalist.safetensors"
_SHIPPED = (*ALGORITHMS, GENERALIST.stem)


class PolicyAgent(Agent):
    """A trained agent. Call it with an observation and mask, or a batch of them, for actions."""

    value_format = ".1%"

    def __init__(
        self,
        name: str,
        policy: Policy,
        header: Header,
        seed: int | None = None,
        greedy: bool = True,
    ) -> None:
        super().__init__(name, policy.rules, seed)
        self.policy, self.network, self.header = policy, policy.network, header
        self.algorithm, self.greedy = header.algorithm, flag("greedy", greedy)
        self.has_logits = header.scores == "logits"
        if not (self.has_logits or self.greedy):
            raise DominoesError(f"{name} values moves, and has no probabilities to sample from")
        self.value_name = "probability" if self.has_logits else "gain in the chance to win"
        self.trained_for = None if header.mixed else Rules.preset(**header.rules)

    def resolved_options(self) -> dict[str, Any]:
        network = {"network": self.header.network} if self.header.network else {}
        return super().resolved_options() | {"greedy": self.greedy} | network

    def __call__(self, observation: Any, action_mask: Any) -> Any:
        layout = layout_of(self.rules, self.policy.history)
        observations, masks = layout.check(*np.atleast_2d(observation, action_mask))
        if not masks.any(axis=1).all():
            raise DominoesError("a mask has no legal move: that seat is not on turn")
        actions = self._pick(self.policy.scores(observations, masks))
        return actions if np.ndim(action_mask) == 2 else int(actions[0])

    def network_scores(self, views: Views) -> Array:
        """float32 (views, actions): the network's own numbers, very low for an illegal move."""
        self._check(views)
        return self.policy.scores(*views.observe(self.policy.history))

    def act(self, views: Views) -> Array:
        return self._pick(self.network_scores(views))

    def _pick(self, scores: Array) -> Array:
        if self.greedy:
            return np.asarray(scores.argmax(axis=1))
        return sample_actions(special.softmax(scores, axis=1), self._random)

    def probabilities(self, views: Views) -> Array:
        if self.greedy:
            return super().probabilities(views)
        return np.asarray(special.softmax(self.network_scores(views).astype(float), axis=1))

    def score(self, views: Views) -> Array:
        scores = self.network_scores(views)
        values = special.softmax(scores, axis=1) if self.has_logits else scores / REWARD_SCALE
        return np.where(views.observe()[1], values, -np.inf)


def shipped_weights(algorithm: str, rules: Rules) -> Path | None:
    """Those of the rules' own table, or else of the likest that draws or passes as they do."""

    def distance(table: Rules) -> tuple[bool, int]:
        differences = vars(table).items() - vars(rules).items()
        return table.table_name != rules.table_name, len(differences)

    for table in sorted(ALL_TABLES.values(), key=distance):
        path = WEIGHTS / f"{algorithm}-{table.table_name}.safetensors"
        alike = table.table_name == rules.table_name or table.drawing == rules.drawing
        if alike and path.is_file() and not mismatch(table, rules):
            return path
    return None


def _train_command(algorithm: str, rules: Rules) -> str:
    words = [f"dominoes-rl train --algorithm {algorithm}"]
    if rules.table_name in ALL_TABLES:
        words.append(f"--table {rules.table_name}")
    else:
        words.append(f"--variant {rules.variant} --players {rules.players} --rule teams=false")
    words += [f"--rule {name}={value}" for name, value in rules.house_rules.items()]
    return " ".join(words)


def load_policy(
    name: str,
    rules: Rules,
    seed: int | None = None,
    greedy: bool = True,
    network: Code | None = None,
    general: bool = False,
) -> PolicyAgent:
    """`ppo`, `dmc`, `generalist`, a run folder or a checkpoint."""
    path: Path | None = Path(name)
    if name in ALGORITHMS or (fold(name) in _SHIPPED and not Path(name).exists()):
        name = fold(name)
        path = shipped_weights(name, rules) if name in ALGORITHMS else GENERALIST
    if path is None:
        reason = mismatch(Rules.preset(rules.variant, rules.players, rules.teams), rules)
        where = f", where {reason}" if reason else ""
        raise DominoesError(
            f"no {name} weights are shipped for {rules}{where}. Take generalist or "
            f"champion, which play any rules, or train some with "
            f"`{_train_command(name, rules)} --out DIR`, and give DIR as the agent, or champion=DIR"
        )
    path = path / POLICY_FILE if path.is_dir() else path
    header, policy = read_policy(path, rules, network, general)
    agent = PolicyAgent(name, policy, header, seed, greedy)
    agent.files = (path,)
    return agent
