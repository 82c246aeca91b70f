"""Defines `Policy`, which scores each action from observations, and the built-in one."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from dominoes_agents.networks.any_rules import (
    all_columns,
    layers_at_table,
    places,
    rule_shapes,
    traits,
)
from dominoes_agents.networks.checkpoints import Checkpoint
from dominoes_agents.networks.encoder import Encoder, column_namer, legal_places
from dominoes_agents.networks.perceptron import Layers, Perceptron, layer_shapes, read_layers
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.jit import kernel
from dominoes_env.match.observation import History

# Not -inf, which would turn the entropy's 0 * log(0) into NaN.
ILLEGAL_SCORE = -1e9
_DECISIONS_PER_CALL = 1024  # so that their rows stay in the cache


class Policy(Protocol):
    """A network as an agent uses it, whether it runs on our kernels or on torch."""

    rules: Rules
    history: History

    def scores(self, observations: Array, masks: Array) -> Array:
        """Return float32 scores of shape (decisions, actions), ILLEGAL_SCORE where illegal.

        The arrays are not checked, so they must come straight from the engine.
        """

    def best(self, observations: Array, masks: Array) -> Array:
        """Return each decision's action with the highest score, and the first of any that tie."""

    def named_weights(self) -> Iterable[tuple[str, Array]]: ...


@kernel
def pick_best(legal: Array, scores: Array, actions: int, best: Array) -> None:
    """Write each decision's best action, given the `legal_places` and their scores."""
    decision, first_place, most = 0, -actions, 0.0
    for row in range(len(legal)):
        is_first = legal[row] >= first_place + actions
        if is_first:
            decision = legal[row] // actions
            first_place = decision * actions
        if is_first or scores[row] > most:
            best[decision], most = legal[row] - first_place, scores[row]


class PerceptronPolicy:
    """The built-in network: one perceptron scores the encoder's row for each legal move."""

    history: History = False

    def __init__(self, encoder: Encoder, perceptron: Perceptron) -> None:
        self.rules = encoder.rules
        self.encoder = encoder
        self.perceptron = perceptron

    def _in_parts(self, observations: Array, masks: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield slices of the decisions, with their legal moves' places and scores."""
        for first in range(0, len(masks), _DECISIONS_PER_CALL):
            part = slice(first, first + _DECISIONS_PER_CALL)
            legal = legal_places(masks[part])
            scores = self.perceptron(self.encoder.rows_at(observations[part], legal))[:, 0]
            # A legal move must outscore an illegal one, whatever the weights are.
            yield part, legal, np.maximum(scores, ILLEGAL_SCORE / 2)

    def scores(self, observations: Array, masks: Array) -> Array:
        scores = np.full(masks.shape, ILLEGAL_SCORE, np.float32)
        for part, legal, legal_scores in self._in_parts(observations, masks):
            scores[part].put(legal, legal_scores)
        return scores

    def best(self, observations: Array, masks: Array) -> Array:
        best = np.zeros(len(masks), np.int64)
        for part, legal, scores in self._in_parts(observations, masks):
            pick_best(legal, scores, masks.shape[1], best[part])
        return best

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        layers = self.perceptron.layers
        names = layer_shapes(0, [len(bias) for _, bias in layers[:-1]], "scorer.")
        return sorted(zip(names, itertools.chain(*layers), strict=True))


def _read_mixed_layers(checkpoint: Checkpoint, rules: Rules) -> Layers:
    """Read a network that was trained on a mix of tables, and specialise it to `rules`."""
    header = checkpoint.header
    namer = column_namer(header.inputs)
    rule_traits = traits(rules, header.traits)
    shapes = layer_shapes(len(all_columns(namer)), header.hidden, "scorer.")
    shapes |= rule_shapes(len(rule_traits), header.hidden)
    arrays = checkpoint.arrays("policy", shapes)
    layers = read_layers(arrays, "scorer.")
    return layers_at_table(layers, arrays, places(namer, rules), rule_traits)


def read_policy(checkpoint: Checkpoint, rules: Rules, threads: int | None = 1) -> PerceptronPolicy:
    """Read the built-in network in a checkpoint, as a policy for `rules`."""
    header = checkpoint.require_fit(rules, own_network=False)
    encoder = Encoder(rules, header.inputs, threads)
    if header.encoder != (2 if header.mixed else encoder.version):
        raise DominoesError(
            f"{checkpoint.path} needs encoder {header.encoder}, which is from a later release"
        )
    if header.mixed:
        layers = _read_mixed_layers(checkpoint, rules)
    else:
        shapes = layer_shapes(encoder.width, header.hidden, "scorer.")
        layers = read_layers(checkpoint.arrays("policy", shapes), "scorer.")
    return PerceptronPolicy(encoder, Perceptron(layers, threads))
