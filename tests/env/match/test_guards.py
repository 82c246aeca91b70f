"""No public name hands a kernel an array that has not been checked."""

import pickle

import numpy as np
import pytest

from dominoes_agents import OneSeatEnv, OneSeatVectorEnv
from dominoes_env import TABLES, DominoesError, Game, Layout, VectorEnv, View, Views, raw_env

DRAW, LARGE = TABLES["draw-2"], TABLES["draw-4"].replace(max_pip=9)


def batch(rules=DRAW):
    envs = VectorEnv(rules, 6, seed=0)
    envs.reset()
    for _ in range(9):
        envs.step(envs.sample_actions())
    return envs


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (lambda: Game(DRAW), "rules records"),
        (lambda: Game(DRAW).copy(), "rules records"),
        (lambda: Game(DRAW).view(0), "rules records"),
        (lambda: batch().views(), "rules records"),
        (batch, "rules layout task num_envs games"),
        (raw_env, "rules layout task"),
        (OneSeatEnv, "rules layout"),
        (OneSeatVectorEnv, "rules layout num_envs"),
    ],
)
def test_what_the_kernels_rely_on_can_be_neither_replaced_nor_written_to(make, names):
    for thing in (make(), pickle.loads(pickle.dumps(make()))):
        for name in names.split():
            with pytest.raises(DominoesError, match=f"{name} cannot be changed"):
                setattr(thing, name, LARGE)
            if isinstance(array := getattr(thing, name), np.ndarray):
                assert not array.flags.writeable
    assert not Layout(DRAW).offsets.flags.writeable


@pytest.mark.parametrize("kind", [View, Views])
def test_no_constructor_takes_raw_records(kind):
    with pytest.raises(TypeError, match="takes no arguments"):
        kind(DRAW, batch().views([0]).records)


@pytest.mark.parametrize("rows", [slice(1, 3), slice(None, None, -2), [4, 0], np.arange(6) > 3])
def test_some_views_are_those_views(rows):
    views = batch().views()
    assert list(views[rows]) == [views[row] for row in np.arange(6)[rows]]
    assert np.array_equal(views[rows].observe()[0], views.observe()[0][rows])
