"""`VectorEnv` against the single environments, and on any number of threads."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dominoes_env import TABLES, Game, IllegalMoveError, Move, Rules, VectorEnv, raw_env
from dominoes_env.engine.batch import BLOCK
from helpers import house_rules, on_every_table_and_mix, on_the_first_tables


def assert_batch_follows_aec(rules, steps, skip_forced=False, **options):
    """Play one game of a batch beside an AEC environment; return the episodes that ended."""
    envs = VectorEnv(rules, 1, seed=7, skip_forced=skip_forced, **options)
    env, episodes = raw_env(rules, **options), 0

    def make_moves(action):
        rewards = np.zeros(rules.players)
        while action is not None:
            env.step(action)
            rewards += list(env.rewards.values())
            legal = env.last()[0]["action_mask"].nonzero()[0]
            action = legal[0] if skip_forced and len(legal) == 1 else None
        return rewards

    def skip_opening():
        probe = env.game.copy()
        while skip_forced and len(probe.legal_moves()) == 1:
            if probe.play(probe.legal_moves()[0]) or any(probe.scores):
                return
        if probe.round != env.game.round:
            make_moves(env.game.legal_moves()[0])

    batch = envs.reset()
    env.reset(seed=7)
    skip_opening()
    for _ in range(steps):
        seen = env.observe(env.agent_selection)
        assert f"player_{batch.player[0]}" == env.agent_selection
        assert np.array_equal(batch.observation[0], seen["observation"])
        assert np.array_equal(batch.action_mask[0], seen["action_mask"])
        assert np.array_equal(envs.state()[0], env.state())
        actions = envs.sample_actions()
        batch = envs.step(actions)
        assert np.allclose(batch.rewards[0], make_moves(actions[0]), atol=1e-4)
        assert (batch.terminated[0], batch.truncated[0]) == env.last()[2:4]
        if env.game.is_over:
            episodes += 1
            env.reset()
            skip_opening()
    return episodes


@on_every_table_and_mix
@pytest.mark.parametrize("skip_forced", [False, True])
def test_the_batch_plays_as_the_aec_environment_does(rules, skip_forced):
    assert assert_batch_follows_aec(
        rules.replace(target=40),
        200,
        skip_forced,
        reward="points" if rules.scores_in_play else "win",
    )


def test_the_batch_plays_as_the_aec_environment_does_under_house_rules():
    episodes = 0
    for seed in range(48):
        episodes += assert_batch_follows_aec(
            house_rules(seed),
            40,
            skip_forced=bool(seed & 1),
            history=bool(seed & 2),
            episode="round" if seed & 4 else "match",
            reward="points" if seed & 8 else "win",
        )
    assert episodes > 100


def test_each_game_plays_its_own_series_of_matches():
    rules = Rules.preset("express", hand_size=1, max_rounds=1)
    envs = VectorEnv(rules, 5, seed=3)
    envs.reset()
    for episode in range(3):
        for row, view in enumerate(envs.views()):
            assert view == Game(rules, 3, match=row + 5 * episode).view(view.seat)
        envs.step(envs.sample_actions())


def test_reset_repeats_with_a_seed_and_moves_on_without_one():
    envs = VectorEnv(TABLES["draw-2"], 6, seed=1)
    first, actions = envs.reset().copy(), envs.sample_actions()
    played = {row.tobytes() for row in first.observation}
    assert not played & {row.tobytes() for row in envs.reset().observation}
    assert all(map(np.array_equal, envs.reset(seed=1), first))
    assert np.array_equal(envs.sample_actions(), actions)


def test_skipping_forced_moves_leaves_only_choices():
    envs = VectorEnv(TABLES["express-pairs"], 64, seed=0, skip_forced=True)
    envs.reset()
    for _ in range(100):
        assert envs.step(envs.sample_actions()).action_mask.sum(axis=1).min() > 1


def test_skipping_forced_moves_copes_with_episodes_that_offer_no_choice():
    rules = Rules.preset("express", hand_size=1)
    envs = VectorEnv(rules, 8, seed=0, episode="round", skip_forced=True)
    envs.reset()
    batch = envs.step(envs.sample_actions())
    assert batch.terminated.all()
    assert (batch.rewards.max(axis=1) == 1).all()


def test_skipping_forced_moves_shows_an_opening_move_that_earns_points():
    rules = Rules.preset("fives", first_leader="highest_double")
    envs = VectorEnv(rules, 200, seed=0, reward="points", skip_forced=True)
    batch = envs.reset()
    assert not envs.layout.split(batch.observation)["scores"].any()
    rows = np.flatnonzero(batch.action_mask.sum(axis=1) == 1)
    assert rules.action_of(Move(5, 5)) in batch.action_mask[rows].argmax(axis=1)
    batch = envs.step(envs.sample_actions())
    margins = [view.scores[0] - view.scores[1] for view in envs.views()]
    assert batch.rewards[:, 0].tolist() == margins


@pytest.mark.parametrize("convert", [list, np.uint8, np.int32, lambda a: np.repeat(a, 2)[::2]])
def test_actions_may_be_any_sequence_of_whole_numbers(convert):
    plain, other = (VectorEnv(TABLES["draw-2"], 4, seed=0) for _ in range(2))
    plain.reset(), other.reset()
    actions = plain.sample_actions()
    assert all(map(np.array_equal, plain.step(actions), other.step(convert(actions))))


def outputs(rules, threads, num_envs=1001):
    envs = VectorEnv(rules, num_envs, seed=2, episode="round", reward="points")
    # Past the check on the number of cores, so that any machine tries uneven shares.
    envs.threads = threads
    envs.reset()
    steps = (envs.step(envs.sample_actions()) for _ in range(20))
    return [array.tobytes() for batch in steps for array in batch]


@pytest.mark.parametrize(
    "rules", [TABLES["draw-3"], TABLES["express-2"], Rules.preset("fives"), house_rules(9)]
)
def test_results_do_not_depend_on_the_number_of_threads(rules):
    expected = outputs(rules, threads=1)
    for threads in (2, 3, 7):
        assert outputs(rules, threads) == expected


def test_batches_may_be_stepped_from_several_python_threads():
    rules = TABLES["express-2"]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(outputs, [rules] * 3, [2] * 3))
    assert results == [outputs(rules, threads=1)] * 3


@on_the_first_tables
def test_a_game_and_its_outputs_take_at_most_a_kilobyte(rules):
    def start_and_step(num_envs):
        envs = VectorEnv(rules, num_envs, seed=0, threads=1)
        envs.reset()
        envs.step(envs.sample_actions())

    start_and_step(1)  # loads the kernels, which is no game's cost
    tracemalloc.start()
    try:
        start_and_step(10_000)
        assert tracemalloc.get_traced_memory()[1] <= 1024 * 10_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("count", [1, BLOCK, BLOCK + 1])
def test_an_illegal_action_changes_nothing_whether_the_batch_is_one_block_or_more(count, copy):
    envs = VectorEnv("fives-2", count, seed=0, reward="points", copy=copy)
    envs.reset()
    batch = envs.step(envs.sample_actions())
    actions = envs.sample_actions()
    games, shown = envs.games.tobytes(), batch.copy()
    with pytest.raises(IllegalMoveError, match=f"game {count - 1}: seat . cannot play"):
        envs.step([*actions[:-1], batch.action_mask[-1].argmin()])
    assert envs.games.tobytes() == games
    assert all(map(np.array_equal, batch, shown))
    envs.step(actions)
    assert envs.games.tobytes() != games
