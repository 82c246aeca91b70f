"""From observations to a score for each action."""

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
from dominoes_agents.networks.perceptron import Perceptron, layer_shapes, read_layers
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.jit import kernel
from dominoes_env.match.observation import History

# Not -inf, which would turn the entropy's 0 * log(0) into NaN.
ILLEGAL_SCORE = -1e9
_DECISIONS_A_CALL = 1024  # so that their rows stay in the cache


class Policy(Protocol):
    rules: Rules
    history: History

    def scores(self, observations: Array, masks: Array) -> Array:
        """float32 (decisions, actions), with ILLEGAL_SCORE for illegal moves.

        The arrays are not checked, so they must come straight from the engine.
        """

    def best(self, observations: Array, masks: Array) -> Array:
        """int64 (decisions,): the first of the actions with the highest score."""

    def named_weights(self) -> Iterable[tuple[str, Array]]: ...


@kernel
def pick_best(legal: Array, scores: Array, actions: int, best: Array) -> None:
    """From the `legal_places` of some decisions, and their scores."""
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
        self.rules, self.encoder, self.perceptron = encoder.rules, encoder, perceptron

    def _in_parts(self, observations: Array, masks: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Some decisions, the places of their legal moves, and the scores of those."""
        for first in range(0, len(masks), _DECISIONS_A_CALL):
            part = slice(first, first + _DECISIONS_A_CALL)
            legal = legal_places(masks[part])
            scores = self.perceptron(self.encoder.rows_at(observations[part], legal))[:, 0]
            # Above an illegal move's, whatever the weights are.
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


def read_policy(checkpoint: Checkpoint, rules: Rules, threads: int | None = 1) -> PerceptronPolicy:
    """The built-in network in a checkpoint. That of a mix is folded into one for `rules`."""
    header = checkpoint.require_fit(rules, own_network=False)
    encoder, namer = Encoder(rules, header.inputs, threads), column_namer(header.inputs)
    if header.encoder != (2 if header.mixed else encoder.version):
        raise DominoesError(
            f"{checkpoint.path} needs encoder {header.encoder}, which is from a later release"
        )
    width = len(all_columns(namer)) if header.mixed else encoder.width
    shapes, of_rules = layer_shapes(width, header.hidden, "scorer."), traits(rules, header.traits)
    shapes |= rule_shapes(len(of_rules), header.hidden) if header.mixed else {}
    arrays = checkpoint.arrays("policy", shapes)
    layers = read_layers(arrays, "scorer.")
    if header.mixed:
        layers = layers_at_table(layers, arrays, places(namer, rules), of_rules)
    return PerceptronPolicy(encoder, Perceptron(layers, threads))
