"""`start_from`: a learner that begins with a trained agent's policy, and with its critic."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from dominoes_agents.learning.config import Code, Config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.run.algorithms import Algorithm
from dominoes_agents.loading.names import read_name
from dominoes_agents.loading.networks import load_checkpoint
from dominoes_agents.networks.checkpoints import Checkpoint, Header, open_checkpoint
from dominoes_agents.networks.critic import CriticEncoder, CriticSight
from dominoes_agents.networks.perceptron import Layers, read_layers
from dominoes_agents.networks.policy import read_policy
from dominoes_agents.networks.pytorch.weights import prefixed, section, tensors_in
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.option_syntax import split_options
from dominoes_agents.support.run_files import CHECKPOINT_FILE, POLICY_FILE, is_run_folder
from dominoes_agents.support.user_code import name_of
from dominoes_env import Array, DominoesError, Rules

_BUILT_IN_SHAPE, _OWN_SHAPE = ("inputs", "hidden"), ("network_options", "history")
INHERITED_SETTINGS = (*_BUILT_IN_SHAPE, *_OWN_SHAPE, "critic", "critic_hidden")
"""What a run takes from the agent that it starts from."""


def own_network(config: Config) -> Code | None:
    """The user's network, which may also be named after `start_from`, as in the arena."""
    options = split_options(str(config.start_from))[1]
    if unknown := options.keys() - {"network"}:
        raise DominoesError(f"start_from has no option {min(unknown)!r}")
    if "network" not in options:
        return config.network
    if config.network is not None and name_of(config.network) != options["network"]:
        raise DominoesError(f"start_from and {option_text('network')} name two different networks")
    return config.network or str(options["network"])


def fine_tuner(rules: Rules, config: Config, algorithm: Algorithm) -> Learner:
    network, name = own_network(config), read_name(config.start_from)
    start = load_checkpoint(name, rules)
    header = start.require_fit(rules, own_network=network is not None)
    if header.scores != algorithm.scores:
        raise DominoesError(f"{algorithm.name} cannot start from {header.algorithm} weights")
    if config.is_mixed and not (header.mixed or header.network):
        raise DominoesError(f"{start.path} knows only one table, so a mix cannot start from it")
    shape = {key: getattr(header, key) for key in (_OWN_SHAPE if network else _BUILT_IN_SHAPE)}
    for key, stored in shape.items():
        if key in config.given and getattr(config, key) != stored:
            raise DominoesError(
                f"{name.head} has {key} = {stored}, which cannot change: "
                f"leave {option_text(key)} out"
            )
    config = config.updated(network=network, **shape)

    critic = _StoredCritic(start, rules)
    obstacle = critic.obstacle(config)
    if obstacle is None:
        config = config.updated(**critic.shape)
    elif cluster.rank() == 0:
        print(f"The critic starts afresh, since {name.head} {obstacle}.", file=sys.stderr)
    learner = Learner(rules, config, algorithm.scores)
    _take_policy(learner, start)
    if obstacle is None:
        critic.copy_to(learner)
    learner.played_tables.inherit(header)
    return learner


def _for_traits(weight: Array, stored: Sequence[str], wanted: Sequence[str]) -> Array:
    """A layer's last columns are for the traits of its mix. A new trait starts with no effect."""
    common = weight.shape[1] - len(stored)
    known = dict(zip(stored, weight.T[common:], strict=True))
    columns = [known.get(trait, np.zeros_like(weight[:, 0])) for trait in wanted]
    return np.column_stack([weight[:, :common], *columns])


def _take_policy(learner: Learner, start: Checkpoint) -> None:
    weights, own = section("policy", tensors_in(start)), learner.header()
    if not start.header.network:
        at_table = read_policy(start, learner.rules).named_weights()  # which checks the file too
        if own.mixed:
            by_rules = weights["by_rules.0.weight"].numpy()
            by_rules = _for_traits(by_rules, start.header.traits, own.traits)
            weights["by_rules.0.weight"] = torch.tensor(by_rules)
        else:
            weights = {name: torch.tensor(array) for name, array in at_table}
    learner.modules.load("policy", prefixed("policy", weights), start.path)


def _file_with_critic(policy: Path) -> Path:
    """A run keeps its critic in its checkpoint, beside its policy."""
    beside = policy.with_name(CHECKPOINT_FILE)
    in_run = policy.name == POLICY_FILE and is_run_folder(policy.parent) and beside.is_file()
    return beside if in_run else policy


class _StoredCritic:
    """The critic of a trained agent, if it has one. Its settings follow from its layers' shapes."""

    def __init__(self, start: Checkpoint, rules: Rules) -> None:
        source = open_checkpoint(_file_with_critic(start.path))
        self._header: Header = source.header
        self._layers: Layers = read_layers(source.arrays("critic"))
        self._rules = rules
        self.shape: dict[str, Any] = {}
        for sight in get_args(CriticSight):
            if self._layers and self._encoder(sight).width == self._layers[0][0].shape[1]:
                hidden = tuple(len(bias) for _, bias in self._layers[:-1])
                self.shape = {"critic": sight, "critic_hidden": hidden}

    def _encoder(self, sight: CriticSight) -> CriticEncoder:
        return CriticEncoder(self._rules, sight, self._header.mixed, self._header.traits)

    def obstacle(self, config: Config) -> str | None:
        """Why a run with these settings cannot use it, in words that follow the agent's name."""
        if not self._layers:
            return "has none stored"
        if not self.shape or (config.is_mixed and not self._header.mixed):
            return "has one for another table"
        stored = {key: value for key, value in self.shape.items() if key in config.given}
        stored["reward"] = self._header.reward
        for key in ("episode", "credit"):
            if getattr(self._header, key) is not None:
                stored[key] = getattr(self._header, key)
        for key, value in stored.items():
            if getattr(config, key) != value:
                return f"has one with {key} = {value}, and this run has {getattr(config, key)}"
        return None

    def copy_to(self, learner: Learner) -> None:
        layers, own = self._layers, learner.header()
        if own.mixed:
            (first, bias), *others = layers
            layers = [(_for_traits(first, self._header.traits, own.traits), bias), *others]
        elif self._header.mixed:
            layers = self._encoder(self.shape["critic"]).layers_at_table(layers)
        weights = {}
        for index, (weight, bias) in enumerate(layers):
            weights[f"critic.{2 * index}.weight"] = torch.tensor(weight)
            weights[f"critic.{2 * index}.bias"] = torch.tensor(bias)
        learner.modules.load("critic", weights, learner.config.start_from)
