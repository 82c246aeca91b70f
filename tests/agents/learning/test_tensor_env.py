"""`TensorEnv` gives `VectorEnv`'s bytes: on the CPU, on the emulated GPU and on a real one."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from dominoes_agents.learning import TensorEnv
from dominoes_env import DominoesError, IllegalMoveError, Rules, VectorEnv
from dominoes_env.house_rules import random_rules
from helpers import on_every_table

GAMES = 67  # a few more than a GPU's block of threads
UNUSUAL_RULES = {
    "double-1": Rules.preset("express", max_pip=1, hand_size=1, target=5),
    "double-2": Rules.preset("draw", 3, max_pip=2, hand_size=1, target=9, count_ends=True),
    "double-3": Rules.preset("draw", max_pip=3, hand_size=3, target=20, spinner=True),
    "double-7": Rules.preset("draw", 4, max_pip=7, target=60, count_ends=True),
    "double-9": Rules.preset("draw", 3, max_pip=9, target=90, count_ends=True, spinner=True),
    "truncated": Rules.preset("express", max_rounds=2),
} | {f"random-{seed}": random_rules(seed) for seed in range(8)}


def both(device, rules="draw-2", check=True, **options):
    tensors = TensorEnv(rules, GAMES, 5, device=device, check=check, **options)
    return tensors, VectorEnv(rules, GAMES, 5, **options)


def assert_same(tensors, arrays):
    for tensor, array in zip(tensors, arrays, strict=True):
        found = tensor.cpu().numpy()
        assert (found.dtype, found.shape) == (array.dtype, array.shape)
        assert found.tobytes() == array.tobytes()


def play_both(envs, reference, steps):
    """Step both with their own random actions, compare everything, and count the episodes."""
    episodes = 0
    for _ in range(steps):
        actions, expected_actions = envs.sample_actions(), reference.sample_actions()
        batch, expected = envs.step(actions), reference.step(expected_actions)
        assert_same((actions, *batch), (expected_actions, *expected))
        episodes += (expected.terminated | expected.truncated).sum()
    assert_same([envs.state()], [reference.state()])
    assert np.array_equal(envs.views().records, reference.views().records)
    return episodes


def started(device, *rules, **options):
    envs, reference = both(device, *rules, **options)
    assert_same(envs.reset(), reference.reset())
    return envs, reference


@on_every_table
def test_every_table_has_the_bytes_of_the_numpy_batch(each_device, rules):
    assert play_both(*started(each_device, rules, reward="points", skip_forced=True), 200)


@pytest.mark.parametrize("rules", UNUSUAL_RULES.values(), ids=UNUSUAL_RULES)
def test_house_rules_have_the_bytes_of_the_numpy_batch(each_device, rules):
    play_both(*started(each_device, rules, history="full"), 120)


@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize(
    "options",
    [{}, {"history": True, "copy": False}, {"skip_forced": True, "check": False}],
    ids=["plain", "history", "unchecked"],
)
def test_every_option_has_the_bytes_of_the_numpy_batch(each_device, episode, reward, options):
    rules = Rules.preset("fives", 4, teams=True, target=30)
    assert play_both(*started(each_device, rules, episode=episode, reward=reward, **options), 60)


@pytest.mark.parametrize("games", [1, 64, 65])
def test_any_number_of_games_fills_just_its_own_rows(each_device, games):
    envs, reference = (
        TensorEnv("draw-2", games, 1, device=each_device),
        VectorEnv("draw-2", games, 1),
    )
    assert_same(envs.reset(), reference.reset())
    play_both(envs, reference, 30)


@pytest.mark.parametrize("seed", [None, 0, 2**64 - 1])
def test_a_reset_deals_what_the_numpy_batch_deals(each_device, seed):
    envs, reference = started(each_device, episode="round")
    assert play_both(envs, reference, 60)
    assert_same(envs.reset(seed), reference.reset(seed))
    play_both(envs, reference, 10)


def test_batches_without_a_seed_deal_differently(each_device):
    first, second = (TensorEnv("draw-2", GAMES, device=each_device).reset() for _ in range(2))
    assert not first.observation.equal(second.observation)


@pytest.mark.parametrize("copies", [True, False])
def test_a_step_overwrites_the_last_batch_only_without_copy(each_device, copies):
    envs, _ = both(each_device, copy=copies)
    first = envs.reset()
    kept = first.copy()
    envs.step(envs.sample_actions())
    assert first.observation.equal(kept.observation) == copies


def test_views_take_any_index_of_games(each_device):
    envs, reference = started(each_device)
    for rows in ([5, 2], slice(60, None), [-1], np.arange(GAMES) % 2 == 0):
        given = rows if isinstance(rows, slice) else torch.as_tensor(rows, device=each_device)
        assert envs.views(given).records.tobytes() == reference.views(rows).records.tobytes()


@pytest.mark.parametrize(
    "convert",
    [
        lambda actions: actions[:, None],
        lambda actions: actions.to(torch.int32),
        lambda actions: actions.to(torch.uint8),
        lambda actions: actions.repeat_interleave(2)[::2],
        lambda actions: actions.cpu().numpy(),
        lambda actions: actions.tolist(),
    ],
    ids=["column", "int32", "uint8", "strided", "numpy", "list"],
)
def test_actions_can_be_any_whole_numbers(each_device, convert):
    envs, reference = started(each_device)
    actions = convert(envs.sample_actions())
    assert_same(envs.step(actions), reference.step(reference.sample_actions()))


@pytest.mark.parametrize(
    "actions", [torch.zeros(GAMES), torch.ones(GAMES).bool(), torch.zeros(3).long(), "all", None]
)
def test_other_actions_are_refused(each_device, actions):
    envs, _ = started(each_device)
    with pytest.raises(IllegalMoveError, match="actions must be"):
        envs.step(actions)


def test_the_first_illegal_action_is_named_and_changes_no_game(each_device):
    envs, reference = started(each_device)
    actions = envs.sample_actions()
    reference.sample_actions()
    actions[[9, 40, 66]] = torch.tensor([2**40, -1, 97], device=each_device)
    with pytest.raises(IllegalMoveError, match=r"^game 9: "):
        envs.step(actions)
    play_both(envs, reference, 5)


def test_unchecked_wild_actions_are_counted_and_leave_their_games_as_they_were(each_device):
    envs, reference = both(each_device, "fives-2", check=False, episode="round", history=True)
    batch, expected = envs.reset(), reference.reset()
    dice, illegal = np.random.default_rng(0), 0
    wild = [*range(-3, 210), 2**31, 2**32 + 1, 2**63 - 1, -(2**63)] + [-1] * 20
    for _ in range(100):
        legal = reference.sample_actions()
        actions = np.where(dice.random(GAMES) < 0.5, dice.choice(wild, GAMES), legal)
        allowed = [np.flatnonzero(mask) for mask in expected.action_mask]
        is_legal = np.array([action in own for action, own in zip(actions, allowed, strict=True)])
        illegal += (~is_legal).sum()
        before, batch = batch.observation.cpu(), envs.step(torch.from_numpy(actions))
        expected = reference.advance(np.where(is_legal, actions, -1))
        assert_same(batch, expected)
        assert batch.observation.cpu()[~is_legal].equal(before[~is_legal])
        assert not expected.rewards[~is_legal].any()
    assert envs.illegal.item() == illegal > 0


@pytest.mark.parametrize("copies", [True, False])
@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))],
    ids=["copy", "pickle"],
)
def test_a_copy_plays_on_by_itself(each_device, duplicate, copies):
    envs, reference = started(each_device, copy=copies)
    play_both(envs, reference, 10)
    play_both(duplicate(envs), duplicate(reference), 30)
    play_both(envs, reference, 30)


def test_a_new_thread_can_step_the_games(each_device):
    envs, reference = started(each_device)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(play_both, envs, reference, 10).result()


def test_a_gpu_stores_observations_and_masks_by_column(each_gpu):
    batch = TensorEnv("draw-2", GAMES, device=each_gpu).reset()
    assert batch.observation.stride() == batch.action_mask.stride() == (1, GAMES)


def test_a_step_needs_a_reset_first(each_device):
    with pytest.raises(DominoesError, match="reset"):
        TensorEnv("draw-2", 1, device=each_device).step(torch.zeros(1).long())


@pytest.mark.gpu
def test_a_cuda_graph_replays_unchecked_steps():
    envs, reference = started("cuda", check=False, copy=False, history=True)
    play_both(envs, reference, 1)  # which loads the kernels
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        batch = envs.step(envs.sample_actions())
    for _ in range(50):
        graph.replay()
        assert_same(batch, reference.step(reference.sample_actions()))


@pytest.mark.gpu
def test_unchecked_steps_never_wait_for_the_gpu():
    envs, reference = started("cuda", check=False)
    play_both(envs, reference, 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        batch = envs.step(envs.sample_actions())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_same(batch, reference.step(reference.sample_actions()))


@pytest.mark.gpu
def test_games_run_on_the_last_gpu_and_on_a_stream_of_their_own():
    place = torch.device("cuda", torch.cuda.device_count() - 1)
    with torch.cuda.stream(torch.cuda.Stream(place)):
        play_both(*started(place), 30)
    play_both(*started(place), 30)
    assert torch.cuda.current_device() == 0
