"""No public name hands a kernel an array that has not been checked."""

import pickle

import numpy as np
import pytest

from dominoes_agents import OneSeatEnv, OneSeatVectorEnv, load_agent
from dominoes_env import TABLES, DominoesError, Game, Layout, VectorEnv, View, Views, raw_env
from dominoes_env.engine.state import TABLE
from dominoes_env.jit import copy_records
from helpers import house_rules, play_randomly, positions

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


def test_records_of_other_rules_or_of_another_kind_are_refused():
    envs = batch(LARGE)
    for make in (
        lambda: Views(DRAW, envs.views().records),
        lambda: View(DRAW, envs.views([0]).records),
        lambda: Views.of_games(DRAW, envs.games, [0]),
    ):
        with pytest.raises(DominoesError, match="not made under draw-2"):
            make()
    for records in (envs.games, np.zeros(3), None):
        with pytest.raises(DominoesError, match="records must be those of other views"):
            Views(LARGE, records)
    with pytest.raises(IndexError):
        Views.of_games(LARGE, envs.games, [6])


@pytest.mark.parametrize("seed", range(18))
def test_the_records_of_real_views_are_accepted(seed):
    rules = house_rules(seed)
    for game in [*map(Game.copy, positions(rules, seed)), play_randomly(Game(rules, seed))]:
        view = game.view(seed % rules.players)
        assert View(rules, view.records) == view


def test_records_with_a_changed_byte_are_refused_or_harmless():
    view, random, refused = batch().views()[0], np.random.default_rng(0), 0
    agent = load_agent("search@2", DRAW, threads=1)
    for place in np.repeat(np.arange(view.records.itemsize), 3):
        records = copy_records(view.records)
        records.view(np.uint8)[place] ^= random.integers(1, 256, dtype=np.uint8)
        try:
            altered = View(DRAW, records)
            assert Layout(DRAW, True).observation_space().contains(altered.observe(True))
            assert agent.choose(altered) in altered.legal_moves()
        except DominoesError:
            refused += 1
    assert refused > 3 * (view.records.itemsize - TABLE["log"].itemsize) * 0.8


@pytest.mark.parametrize("rows", [slice(1, 3), slice(None, None, -2), [4, 0], np.arange(6) > 3])
def test_some_views_are_those_views(rows):
    views = batch().views()
    assert list(views[rows]) == [views[row] for row in np.arange(6)[rows]]
    assert np.array_equal(views[rows].observe()[0], views.observe()[0][rows])


@pytest.mark.parametrize("rows", [0, [[0, 1], [2, 3]], np.zeros((200_000, 0), int)])
def test_views_of_games_take_only_a_list_of_rows(rows):
    envs = VectorEnv(TABLES["draw-2"], 4, seed=0)
    envs.reset()
    assert len(Views.of_games(envs.rules, envs.games[::-2], [0, 1], 0)) == 2
    with pytest.raises(DominoesError, match="a list of games"):
        Views.of_games(envs.rules, envs.games, rows, 0)
