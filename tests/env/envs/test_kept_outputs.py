"""No later call changes what an environment has returned."""

import copy
import pickle

import numpy as np
import pytest

from dominoes_agents import OneSeatEnv, OneSeatVectorEnv
from dominoes_env import ALL_TABLES, Game, VectorEnv, parallel_env

SMALL, LARGE = 5, 1500  # only the larger batch recycles its memory


def matches(count, **options):
    return VectorEnv("fives-3", count, seed=0, episode="round", reward="points", **options)


def playouts(count, **options):
    view = Game(ALL_TABLES["express-2"], seed=1, leader=0).view(0)
    return VectorEnv.from_view(view, count, seed=0, **options)


def single_playouts(count, **options):
    return playouts(count, restart=False, **options)


def play(envs, steps=25):
    yield envs.reset()
    for _ in range(steps):
        yield envs.step(envs.sample_actions())


def contents(batch):
    return [array.tobytes() for array in batch]


on_every_kind = pytest.mark.parametrize("make", [matches, playouts, single_playouts])
at_both_sizes = pytest.mark.parametrize("count", [SMALL, LARGE])


@on_every_kind
@at_both_sizes
@pytest.mark.parametrize("history", [False, True])
def test_batches_kept_or_dropped_hold_what_each_step_showed_in_place(make, count, history):
    shown = list(map(contents, play(make(count, history=history, copy=False))))
    assert list(map(contents, list(play(make(count, history=history))))) == shown
    assert list(map(contents, play(make(count, history=history)))) == shown


@pytest.mark.parametrize(
    "keep", [lambda rows: rows[7], lambda rows: rows.T[1:].T, memoryview, np.from_dlpack]
)
def test_any_view_of_an_array_keeps_it_from_being_used_again(keep):
    kept = [(keep(batch[0]), keep(batch[0]).tobytes()) for batch in play(matches(LARGE))]
    assert all(view.tobytes() == before for view, before in kept)


def test_a_loop_that_keeps_one_batch_takes_turns_between_two_blocks_of_memory():
    blocks = {batch.observation.ctypes.data for batch in play(matches(LARGE))}
    assert len(blocks) == 2


@at_both_sizes
def test_the_caller_may_change_its_arrays(count):
    shown = []
    for batch in play(matches(count)):
        shown.append(contents(batch))
        for array in batch:
            array.fill(1)
            array.flags.writeable = False
    assert shown == list(map(contents, play(matches(count, copy=False))))


@on_every_kind
def test_without_copies_every_call_returns_the_same_arrays(make):
    first, *later = play(make(SMALL, copy=False))
    assert all(all(map(np.shares_memory, batch, first)) for batch in later)


@on_every_kind
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copied_environment_goes_on_alike_in_arrays_of_its_own(make, duplicate):
    *_, last = play(envs := make(LARGE), steps=10)
    before, twin = contents(last), duplicate(envs)
    ours, theirs = ([one.step(one.sample_actions()) for _ in range(5)] for one in (envs, twin))
    assert list(map(contents, ours)) == list(map(contents, theirs))
    assert contents(last) == before


def lowest(seen):
    if "action_mask" in seen:
        return seen["action_mask"].argmax(axis=-1)
    return {agent: lowest(own) for agent, own in seen.items()}


@pytest.mark.parametrize(
    "make",
    [
        parallel_env,
        OneSeatEnv,
        lambda: OneSeatVectorEnv(SMALL, episode="round"),
        lambda: OneSeatVectorEnv(SMALL, episode="round", autoreset_mode="SameStep"),
    ],
    ids=["parallel", "one seat", "one-seat batch", "same step"],
)
def test_the_other_environments_leave_their_results_alone(make):
    env = make()
    results = [env.reset(seed=0)]
    before = [repr(results[0])]
    for _ in range(20):
        results.append(env.step(lowest(results[-1][0])))
        before.append(repr(results[-1]))
    env.reset()
    assert list(map(repr, results)) == before
