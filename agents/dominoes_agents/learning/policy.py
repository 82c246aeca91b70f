"""Trained networks as agents."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from dominoes_agents.agent import Agent, same_game
from dominoes_agents.learning.checkpoints import read_policy
from dominoes_agents.learning.credit import REWARD_SCALE
from dominoes_agents.learning.networks import Policy
from dominoes_agents.run_files import POLICY_FILE
from dominoes_env import ALL_TABLES, Array, DominoesError, Rules, Views
from dominoes_env.errors import flag, fold
from dominoes_env.observation import layout_of

WEIGHTS = Path(__file__).parents[1] / "weights"


def sample_actions(probabilities: Array, random: np.random.Generator) -> Array:
    """One action from each row."""
    cumulative = probabilities.cumsum(axis=1)
    thresholds = random.random((len(cumulative), 1)) * cumulative[:, -1:]
    actions: Array = (cumulative > thresholds).argmax(axis=1)
    return actions


class PolicyAgent(Agent):
    """A trained agent. Call it with an observation and mask, or a batch of them, for actions."""

    value_format = ".1%"

    def __init__(
        self,
        name: str,
        policy: Policy,
        algorithm: str,
        seed: int | None = None,
        greedy: bool = True,
    ) -> None:
        super().__init__(name, policy.rules, seed)
        greedy = flag("greedy", greedy)
        if algorithm == "dmc" and not greedy:
            raise DominoesError(f"{name} values moves, and has no probabilities to sample from")
        self.policy, self.network = policy, policy.network
        self.algorithm, self.greedy = algorithm, greedy
        self.value_name = "probability" if algorithm == "ppo" else "gain in the chance to win"

    def __call__(self, observation: Any, action_mask: Any) -> Any:
        observations, masks = layout_of(self.rules).check(*np.atleast_2d(observation, action_mask))
        if not masks.any(axis=1).all():
            raise DominoesError("a mask has no legal move: that seat is not on turn")
        actions = self._pick(observations, masks)
        return actions if np.ndim(action_mask) == 2 else int(actions[0])

    def act(self, views: Views) -> Array:
        self._check(views)
        return self._pick(*views.observe())

    def _pick(self, observations: Array, masks: Array) -> Array:
        scores = self.policy.scores(observations, masks)
        if self.greedy:
            return np.asarray(scores.argmax(axis=1))
        return sample_actions(special.softmax(scores, axis=1), self._random)

    def score(self, views: Views) -> Array:
        self._check(views)
        observations, masks = views.observe()
        scores = self.policy.scores(observations, masks)
        values = (
            special.softmax(scores, axis=1) if self.algorithm == "ppo" else scores / REWARD_SCALE
        )
        return np.where(masks, values, -np.inf)


def shipped_weights(algorithm: str, rules: Rules) -> Path | None:
    path = WEIGHTS / f"{algorithm}-{rules.table_name}.safetensors"
    return path if path.is_file() and rules.house_rules.keys() <= {"max_rounds"} else None


def _train_command(algorithm: str, rules: Rules) -> str:
    words = [f"dominoes-rl train --algorithm {algorithm}"]
    if rules.table_name in ALL_TABLES:
        words.append(f"--table {rules.table_name}")
    else:
        words.append(f"--variant {rules.variant} --players {rules.players} --rule teams=false")
    words += [f"--rule {name}={value}" for name, value in rules.house_rules.items()]
    return " ".join(words)


def load_policy(
    name: str, rules: Rules, seed: int | None = None, greedy: bool = True
) -> PolicyAgent:
    """`ppo`, `dmc`, a run folder or a checkpoint."""
    name = name if Path(name).exists() or fold(name) not in ("ppo", "dmc") else fold(name)
    path = shipped_weights(name, rules) if name in ("ppo", "dmc") else Path(name)
    if path is None:
        raise DominoesError(
            f"no {name} weights are shipped for {rules}. Train some with "
            f"`{_train_command(name, rules)} --out DIR`, and give DIR as the agent, or champion=DIR"
        )
    path = path / POLICY_FILE if path.is_dir() else path
    header, policy = read_policy(path)
    if not same_game(policy.rules, rules):
        raise DominoesError(f"{name} was trained for {policy.rules}, not for {rules}")
    agent = PolicyAgent(name, policy, header.algorithm, seed, greedy)
    agent.files = (path,)
    return agent
