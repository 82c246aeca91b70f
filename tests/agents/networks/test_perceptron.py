"""The compiled forward and backward passes, against torch's."""

import itertools

import numpy as np
import pytest
import torch

from dominoes_agents.networks.perceptron import Perceptron
from dominoes_agents.networks.policy import pick_best
from dominoes_agents.networks.pytorch.backprop import compiled_scores
from dominoes_agents.networks.pytorch.modules import score_rows

SHAPES = [(5, 3, 1), (160, 64, 64, 1), (37, 70, 2, 17, 1)]


def random_layers(widths):
    random = torch.Generator().manual_seed(0)
    return [
        tuple(
            (torch.randn(shape, generator=random) / before**0.5).requires_grad_()
            for shape in shapes
        )
        for before, after in itertools.pairwise(widths)
        for shapes in [((after, before), (after,))]
    ]


def as_arrays(layers):
    return [tuple(one.detach().numpy() for one in layer) for layer in layers]


def some_rows(count, width):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize("count", [0, 1, 7, 49, 1000])
@pytest.mark.parametrize("widths", SHAPES, ids=str)
def test_scores_and_gradients_are_torchs(widths, count):
    layers, rows = random_layers(widths), some_rows(count, widths[0])
    weights = [one for layer in layers for one in layer]
    ours, theirs = compiled_scores(rows, layers, 2), score_rows(rows, layers)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(scores.sin().sum(), weights) for scores in (ours, theirs)),
        rtol=1e-4,
        atol=1e-4,
    )


@pytest.mark.parametrize("has_frozen_bias", [False, True])
def test_a_second_derivative_is_torchs(has_frozen_bias):
    layers, rows = random_layers(SHAPES[0]), some_rows(9, 5)
    layers[0][1].requires_grad_(not has_frozen_bias)
    curvatures = []
    for scores in (compiled_scores(rows, layers, 1), score_rows(rows, layers)):
        [slope] = torch.autograd.grad(scores.square().sum(), layers[0][0], create_graph=True)
        curvatures += torch.autograd.grad(slope.square().sum(), layers[1][0])
    assert curvatures[0].any()
    torch.testing.assert_close(*curvatures)


def test_no_result_depends_on_the_batch_or_the_threads():
    layers, rows = random_layers((160, 64, 40)), some_rows(3000, 160).numpy()
    whole = Perceptron(as_arrays(layers), threads=1)(rows)
    assert whole.shape == (3000, 40)
    assert np.array_equal(whole, Perceptron(as_arrays(layers), threads=2)(rows))
    assert np.array_equal(whole[5:12], Perceptron(as_arrays(layers))(rows[5:12]))
    layers = random_layers(SHAPES[1])
    one, two = (
        torch.autograd.grad(compiled_scores(torch.tensor(rows), layers, threads).sum(), layers[0])
        for threads in (1, 2)
    )
    torch.testing.assert_close(one, two, rtol=0, atol=0)


def test_of_moves_that_score_alike_the_first_is_best():
    legal, scores = np.array([1, 3, 4, 7, 16, 18]), np.array([2, 5, 5, -9, -3, -3], np.float32)
    pick_best(legal, scores, 5, best := np.zeros(4, np.int64))
    assert best.tolist() == [3, 2, 0, 1]
