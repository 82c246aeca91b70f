"""The compiled batch of one-seat games, held against the single environment."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from dominoes_agents import AgentError, OneSeatVectorEnv
from dominoes_env import DominoesError, IllegalMoveError
from helpers import each_way_to_copy, house_rules, on_every_table_and_mix
from one_seat_helpers import (
    ENV_ID,
    highest_action,
    illegal_action,
    lowest_action,
    make,
    note,
    play_episode,
)


def notes_by_game(seen, rewards, terminated, truncated, info):
    def of(arrays, row):
        return {key: array[row] for key, array in arrays.items() if key != "final_info"}

    return [
        note(of(seen, row), rewards[row], terminated[row], truncated[row], of(info, row))
        for row in range(len(rewards))
    ]


def start(envs, seed):
    seen, info = envs.reset(seed=seed)
    nothing = np.zeros(envs.num_envs)
    return notes_by_game(seen, nothing, nothing, nothing, info)


def run(envs, steps):
    return [notes_by_game(*envs.step(envs.action_masks().argmax(axis=1))) for _ in range(steps)]


def assert_plays_as_the_single_environment(games, episodes, **options):
    env = make(**options)
    played = [play_episode(env, seed=None if match else 5) for match in range(games * episodes)]
    expected = [[step for one in played[row::games] for step in one] for row in range(games)]
    envs = gymnasium.make_vec(ENV_ID, games, **options)
    steps = [start(envs, 5), *run(envs, max(map(len, expected)))]
    for row, notes in enumerate(expected):
        assert [step[row] for step in steps[: len(notes)]] == notes


@on_every_table_and_mix
def test_each_game_plays_the_episodes_of_the_single_environment(rules):
    pool = ["random", "counter", highest_action]
    partner = ["tips", lowest_action] if rules.teams else None
    assert_plays_as_the_single_environment(3, 2, rules=rules, opponent=pool, partner=partner)


@pytest.mark.parametrize("seed", range(24))
def test_so_it_does_under_house_rules_that_shut_seats_out(seed):
    assert_plays_as_the_single_environment(
        3,
        4,
        rules=house_rules(seed),
        opponent=["heavy", highest_action],
        episode=("match", "round")[seed % 2],
        reward=("win", "points")[seed // 2 % 2],
        skip_forced=bool(seed // 4 % 2),
        history=seed % 3 == 0,
        seat=1 if seed % 5 == 0 else None,
    )


def test_a_batch_of_one_also_repeats_the_choices_of_a_random_agent():
    assert_plays_as_the_single_environment(1, 2, opponent="search@2", target=40)


@pytest.mark.filterwarnings("error")
def test_it_declares_and_keeps_the_interface_of_sync_vector_env():
    native = gymnasium.make_vec(ENV_ID, 3)
    sync = gymnasium.make_vec(ENV_ID, 3, vectorization_mode="sync")
    assert type(native) is OneSeatVectorEnv
    assert native.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert native.observation_space == sync.observation_space
    assert native.action_space == sync.action_space

    def forms(envs):
        seen, _ = envs.reset(seed=0)
        seen, *arrays, info = envs.step(seen["action_mask"].argmax(axis=1))
        named = seen | info | dict(enumerate(arrays))
        return {key: (array.dtype, array.shape) for key, array in named.items()}

    assert forms(native) == forms(sync)


@pytest.mark.parametrize("hand_size", [1, 7])
def test_same_step_autoreset_matches_gymnasiums_own(hand_size):
    options = {"variant": "express", "hand_size": hand_size, "episode": "round"}
    options |= {"opponent": ["random", highest_action]}
    mode = {"autoreset_mode": AutoresetMode.SAME_STEP}
    native = gymnasium.make_vec(ENV_ID, 1, **options, **mode)
    sync = gymnasium.make_vec(ENV_ID, 1, "sync", mode, **options)
    assert native.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert start(native, 2) == start(sync, 2)
    ends = 0
    for _ in range(40):
        actions = native.action_masks().argmax(axis=1)
        step = native.step(actions)
        assert data_equivalence(step, sync.step(actions), exact=True)
        ends += "final_obs" in step[-1]
    assert ends > 4


def test_same_step_autoreset_leaves_the_running_games_alone():
    games, steps = 5, 30
    late = OneSeatVectorEnv(games, episode="round")
    prompt = OneSeatVectorEnv(games, episode="round", autoreset_mode="SameStep")
    assert start(late, 0) == start(prompt, 0)
    slow, quick = run(late, 2 * steps), run(prompt, steps)
    for row in range(games):
        notes, expected = iter(step[row] for step in slow), []
        while len(expected) < steps:
            result = next(notes)
            shown = next(notes) if result[3] else result
            expected.append((*shown[:2], *result[2:5], *shown[5:]))
        assert [step[row] for step in quick] == expected


def test_gymnasium_counts_its_episodes_rightly():
    envs = gymnasium.make_vec(ENV_ID, 1, reward="points", target=40)
    counted = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    counted.reset(seed=0)
    while len(counted.return_queue) < 3:
        counted.step(envs.action_masks().argmax(axis=1))
    env = make(reward="points", target=40)
    episodes = [play_episode(env, seed=seed)[1:] for seed in (0, None, None)]
    assert list(counted.return_queue) == [sum(step[2] for step in one) for one in episodes]
    assert list(counted.length_queue) == list(map(len, episodes))


def test_no_result_depends_on_threads():
    def transcript(threads):
        envs = OneSeatVectorEnv(601, opponent=["random", highest_action], threads=threads)
        return [start(envs, 0), *run(envs, 12)]

    assert transcript(2) == transcript(1)


def test_a_seed_repeats_a_run_and_an_unseeded_reset_deals_new_matches():
    envs = OneSeatVectorEnv(4, opponent="random", episode="round")
    first = [start(envs, 3), *run(envs, 30)]
    shown = {step[0] for notes in first for step in notes}
    assert not shown & {step[0] for step in start(envs, None)}
    assert [start(envs, 3), *run(envs, 30)] == first
    assert start(envs, 4) != first[0]


@each_way_to_copy
def test_a_copy_made_mid_match_goes_on_identically(duplicate):
    envs = OneSeatVectorEnv(4, opponent=["random", "search@2"], episode="round")
    envs.reset()
    run(envs, 5)
    assert run(duplicate(envs), 20) == run(envs, 20)


def test_returned_arrays_never_change_afterwards():
    envs = OneSeatVectorEnv(4, episode="round")
    envs.reset(seed=0)
    steps, notes = [], []
    for _ in range(20):
        steps.append(envs.step(envs.action_masks().argmax(axis=1)))
        notes.append(notes_by_game(*steps[-1]))
    assert [notes_by_game(*step) for step in steps] == notes


def test_a_swap_reaches_every_running_game():
    envs = OneSeatVectorEnv(16, opponent=["heavy", "tips", "counter"])
    envs.reset(seed=0)
    run(envs, 5)
    envs.set_opponent("random")
    assert {step[-1] for step in run(envs, 1)[0]} == {0}
    fresh = OneSeatVectorEnv(16, opponent="random")
    assert [start(envs, 1), *run(envs, 9)] == [start(fresh, 1), *run(fresh, 9)]


@pytest.mark.parametrize("action", [None, -1, 2**40])
def test_only_the_game_with_an_illegal_action_forfeits(action):
    options = {"players": 3, "reward": "points"}
    envs, env = OneSeatVectorEnv(3, **options), make(**options)
    seen, _ = envs.reset(seed=0)
    env.reset(seed=0)
    actions = seen["action_mask"].argmax(axis=1)
    expected = notes_by_game(*copy.deepcopy(envs).step(actions))
    actions[0] = illegal_action(seen)[0] if action is None else action
    with pytest.warns(UserWarning, match="forfeits"):
        expected[0] = note(*env.step(actions[0]))
    with pytest.warns(UserWarning, match="forfeits, such as game 0"):
        assert notes_by_game(*envs.step(actions)) == expected
    assert run(envs, 1)[0][0][2:5] == (0, False, False)


def test_refused_calls_change_no_game():
    envs = OneSeatVectorEnv(3, on_illegal="raise")
    with pytest.raises(DominoesError, match="call reset"):
        envs.step([0, 0, 0])
    legal = envs.reset(seed=0)[0]["action_mask"].argmax(axis=1)
    expected = run(copy.deepcopy(envs), 5)
    with pytest.raises(IllegalMoveError, match="game 2"):
        envs.step([*legal[:2], 49])
    for actions in (legal[:2], legal.astype(float), None):
        with pytest.raises(IllegalMoveError, match="3 whole numbers"):
            envs.step(actions)
    with pytest.raises(DominoesError, match="seed must be"):
        envs.reset(seed=[1, 2, 3])
    with pytest.raises(DominoesError, match="no reset options"):
        envs.reset(seed=1, options={"leader": 0})
    assert run(envs, 5) == expected


@pytest.mark.parametrize(
    "options",
    [{"num_envs": 0}, {"threads": 0}, {"render_mode": "ansi"}, {"autoreset_mode": "Disabled"}],
)
def test_bad_keywords_are_refused(options):
    with pytest.raises(DominoesError, match=r"must be|does not render"):
        OneSeatVectorEnv(**options)


def test_a_failing_opponent_stops_the_batch_until_a_reset():
    envs = OneSeatVectorEnv(8)
    envs.reset(seed=0)
    envs.set_opponent(lambda observations, masks: 1 / 0)
    with pytest.raises(AgentError, match="ZeroDivisionError"):
        run(envs, 20)
    with pytest.raises(DominoesError, match="call reset"):
        envs.step(np.zeros(8, int))
    envs.set_opponent("heavy")
    assert start(envs, 0) == start(OneSeatVectorEnv(8), 0)


def test_writing_to_an_observation_does_not_change_the_masks():
    envs = OneSeatVectorEnv(4)
    seen, _ = envs.reset(seed=0)
    expected = seen["action_mask"] > 0
    seen["action_mask"][:] = envs.action_masks()[:] = 0
    assert np.array_equal(envs.action_masks(), expected)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("limit", [1, 3, 6, -1])
@pytest.mark.filterwarnings("error")
def test_max_episode_steps_truncates_as_gymnasiums_own_wrapper_does(mode, limit):
    options = {"episode": "round", "max_episode_steps": limit, "disable_env_checker": True}
    native = gymnasium.make_vec(ENV_ID, 1, autoreset_mode=mode, threads=1, **options)
    sync = gymnasium.make_vec(ENV_ID, 1, "sync", {"autoreset_mode": mode}, threads=1, **options)
    assert start(native, 2) == start(sync, 2)
    truncations, ignored = 0, False
    for _ in range(40):
        actions = np.where(ignored, 48, native.action_masks().argmax(axis=1))
        step = native.step(actions)
        assert data_equivalence(step, sync.step(actions), exact=True)
        truncations += step[3][0]
        ignored = step[3] & (mode is AutoresetMode.NEXT_STEP)
    assert (truncations > 0) == (limit > 0)


@pytest.mark.parametrize("keyword", ["max_cycles", "autoreset_mode"])
def test_a_keyword_of_another_maker_says_where_it_belongs(keyword):
    with pytest.raises(DominoesError, match=f"does not take {keyword}: give "):
        gymnasium.make_vec(ENV_ID, 2, "sync", **{keyword: 3})
