"""The PettingZoo environment: the library's own tests, rewards, episodes and forfeits."""

import numpy as np
import pettingzoo
import pytest
import torch
from pettingzoo.test import api_test, seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from scipy import stats

import dominoes_env
from dominoes_env import ALL_TABLES, TABLES, Game, IllegalMoveError, Rules
from helpers import house_rules, on_every_table_and_mix

# PettingZoo exempts only its own classic games from its advice against dict observations.
pytestmark = pytest.mark.filterwarnings("ignore:Observation (is not a NumPy|space for each)")


def play_out(env):
    """Each agent's return, and how the episode ended for it."""
    returns, endings = dict.fromkeys(env.agents, 0.0), {}
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        if terminated or truncated:
            endings[agent] = terminated, truncated
        env.step(None if agent in endings else seen["action_mask"].argmax())
    return list(returns.values()), set(endings.values())


@on_every_table_and_mix
def test_pettingzoo_api_test(rules, capsys):
    api_test(dominoes_env.env(rules), num_cycles=300)
    assert "Passed API test" in capsys.readouterr().out


@on_every_table_and_mix
def test_pettingzoo_seed_test(rules):
    seed_test(lambda: dominoes_env.env(rules), num_cycles=100)


@on_every_table_and_mix
@pytest.mark.filterwarnings("ignore:.* forfeits")
def test_pettingzoo_state_test(rules):
    state_test(dominoes_env.env(rules), turn_based_aec_to_parallel(dominoes_env.env(rules)))


@pytest.mark.parametrize("variant", ["draw", "express", "fives", "latin", "cuban"])
def test_every_game_is_registered(variant):
    env = pettingzoo.make("aec", f"dominoes/{variant}-v0", players=4, teams=True, target=30)
    assert env.unwrapped.rules == Rules.preset(variant, 4, True, target=30)


@pytest.mark.parametrize("table", ["fives-2", "latin-pairs", "cuban-pairs"])
def test_an_id_alone_gives_the_games_usual_table(table):
    rules = ALL_TABLES[table]
    assert pettingzoo.make("aec", f"dominoes/{rules.variant}-v0").unwrapped.rules == rules


def test_reset_takes_a_deal_and_ignores_unknown_options():
    env = dominoes_env.raw_env("draw", max_pip=2, hand_size=2)
    deal = {"hands": [["0-0", "1-0"], ["2-2", "2-0"]], "boneyard": ["2-1", "1-1"]}
    env.reset(options=deal | {"leader": 0, "scores": [3, 4], "other": 1})
    assert env.game.to_record()["rounds"][0].items() >= deal.items()
    assert (env.agent_selection, env.game.scores) == ("player_0", [3, 4])


def test_the_state_adds_every_hand_and_the_boneyard_to_seat_zeros_observation():
    env = dominoes_env.raw_env("draw", max_pip=2, hand_size=2)
    env.reset(options={"hands": [["0-0", "1-0"], ["2-2", "2-0"]], "boneyard": ["2-1", "1-1"]})
    observation, hidden = np.split(env.state(), [env.layout.size])
    assert np.array_equal(observation, env.observe("player_0")["observation"])
    assert hidden.reshape(3, 6).tolist() == [
        [1, 1, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 1],
        [0, 0, 2, 0, 1, 0],
    ]


@pytest.mark.parametrize(
    ("teams", "reward", "returns"),
    [
        (False, "win", [1, -1 / 3, -1 / 3, -1 / 3]),
        (True, "win", [1, -1, 1, -1]),
        (False, "points", [12, -4, -4, -4]),
        (True, "points", [12, -12, 12, -12]),
    ],
)
def test_the_other_sides_share_the_loss_and_partners_get_the_same(teams, reward, returns):
    env = dominoes_env.raw_env("express", 4, teams, hand_size=1, episode="round", reward=reward)
    env.reset(options={"hands": [["6-6"], ["1-0"], ["2-0"], ["5-4"]]})
    assert play_out(env) == (pytest.approx(returns), {(True, False)})


def test_a_round_that_nobody_wins_terminates_and_pays_nothing():
    env = dominoes_env.raw_env("express", hand_size=2, blocked="nobody", episode="round")
    env.reset(options={"hands": [["6-6", "1-0"], ["2-0", "5-4"]]})
    assert play_out(env) == ([0, 0], {(True, False)})


def test_max_rounds_truncates_every_seat_and_pays_no_win():
    env = dominoes_env.raw_env("express", 3, target=10_000, max_rounds=2)
    env.reset(seed=0)
    assert play_out(env) == ([0, 0, 0], {(False, True)})


def test_reaching_the_target_in_the_last_round_is_no_truncation():
    env = dominoes_env.raw_env("express", target=1, max_rounds=1)
    env.reset(seed=0)
    assert play_out(env)[1] == {(True, False)}


@pytest.mark.parametrize(
    ("teams", "shares"), [(False, [1 / 3, -1, 1 / 3, 1 / 3]), (True, [1, -1, 1, -1])]
)
@pytest.mark.parametrize(
    ("episode", "reward", "cost"),
    [("match", "win", 1), ("round", "points", 168), ("match", "points", 168 + 100)],
)
def test_a_forfeit_is_zero_sum_and_takes_the_partner_along(teams, shares, episode, reward, cost):
    env = dominoes_env.env("express", 4, teams, episode=episode, reward=reward)
    env.reset(seed=0, options={"leader": 1})
    with pytest.warns(UserWarning, match="player_1 forfeits: .*from 0 to 48"):
        env.step(49)
    assert not env.observe("player_1")["action_mask"].any()
    assert np.array_equal(env.state()[: env.layout.size], env.observe("player_0")["observation"])
    assert play_out(env) == (pytest.approx(cost * np.array(shares)), {(True, False)})


@on_every_table_and_mix
def test_no_legal_loss_costs_more_than_a_forfeit(rules):
    env = dominoes_env.env(rules, reward="points")
    for seed in range(3):
        env.reset(seed=seed)
        assert 0 < -min(play_out(env)[0]) <= env.task.forfeit_cost


@pytest.mark.parametrize("episode", ["match", "round"])
def test_no_legal_loss_costs_more_than_a_forfeit_under_house_rules(episode):
    closest = 0
    for seed in range(150):
        envs = dominoes_env.VectorEnv(house_rules(seed), 64, seed, episode=episode, reward="points")
        envs.reset()
        returns = np.zeros((64, envs.rules.players))
        for _ in range(60):
            batch = envs.step(envs.sample_actions())
            assert abs(batch.rewards.sum(axis=1)).max() < 1e-3
            returns += batch.rewards
            closest = max(closest, -returns.min() / envs.task.forfeit_cost)
            returns[batch.terminated | batch.truncated] = 0
    assert 0.9 < closest <= 1


def test_points_are_paid_at_the_step_that_earns_them():
    env = dominoes_env.raw_env("fives", hand_size=3, reward="points")
    env.reset(
        seed=0, options={"hands": [["4-1", "4-4", "6-6"], ["1-1", "4-3", "6-5"]], "leader": 0}
    )
    paid = []
    for move in ("4-1", "1-1", "4-4", "4-3@4-4"):
        env.step(move)
        paid.append(list(env.rewards.values()))
    assert paid == [[5, -5], [0, 0], [10, -10], [-5, 5]]


@pytest.mark.parametrize(
    ("house", "last", "returns"),
    [
        ({}, "1-0", [-1, 1]),  # seat 0 goes out for nothing, after a count of 10 for seat 1
        ({}, "6-3", [0, 0]),
        ({}, "6-6", [0, 0]),
        ({"round_to": 1}, "6-6", [1, -1]),
        ({"count_ends": False}, "1-0", [1, -1]),
    ],
)
def test_a_round_with_points_in_play_goes_to_the_side_that_earned_most(house, last, returns):
    env = dominoes_env.raw_env("fives", hand_size=2, episode="round", **house)
    env.reset(options={"hands": [["4-2", "4-6"], ["4-4", last]], "leader": 0})
    for move in ("4-2", "4-4", "4-6"):
        env.step(move)
    assert (env.game.round.winner, list(env.rewards.values())) == (0, returns)
    assert all(env.terminations.values())


@pytest.mark.parametrize(
    "make", [dominoes_env.raw_env, lambda: dominoes_env.env(on_illegal="raise")]
)
def test_an_illegal_action_can_raise_and_change_nothing(make):
    env = make()
    env.reset(seed=0)
    agent, state = env.agent_selection, env.state()
    with pytest.raises(IllegalMoveError, match="cannot play"):
        env.step(env.observe(agent)["action_mask"].argmin())
    assert (env.agent_selection, any(env.terminations.values())) == (agent, False)
    assert np.array_equal(env.state(), state)


def test_resets_without_a_seed_go_through_the_seeds_matches():
    env = dominoes_env.env()
    env.reset(seed=9)
    for match in (1, 2):
        env.reset()
        assert env.game.round == Game(TABLES["draw-2"], 9, match=match).round


def test_the_action_space_samples_uniformly_within_the_mask():
    space, mask = dominoes_env.env().action_space("player_0"), np.zeros(49, np.int8)
    space.seed(0)
    mask[[0, 17, 48]] = 1
    actions, counts = np.unique([space.sample(mask) for _ in range(3000)], return_counts=True)
    assert actions.tolist() == [0, 17, 48]
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("wrap", [lambda a: np.array([a]), np.array, lambda a: [[a]], torch.tensor])
@pytest.mark.filterwarnings("error")
def test_an_action_may_come_in_an_array(wrap):
    env = dominoes_env.env()
    env.reset(seed=0)
    move = env.game.legal_moves()[0]
    env.step(wrap(env.rules.action_of(move)))
    assert env.game.round.events[0].move == move


@pytest.mark.parametrize("action", [48.0, None, np.ones(49), "pass"])
def test_what_is_no_move_at_all_raises_and_does_not_forfeit(action):
    env = dominoes_env.env()
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match=r"must be a whole number|is not a tile"):
        env.step(action)
    assert not any(env.terminations.values())


def test_max_cycles_truncates_after_so_many_moves_for_each_seat():
    env = pettingzoo.make("aec", "dominoes/express-v0", max_cycles=2, players=3)
    for seed in range(2):
        env.reset(seed=seed)
        assert play_out(env) == ([0, 0, 0], {(False, True)})
        assert sum(event.kind == "play" for event in env.game.round.events) == 6
    api_test(env, num_cycles=20)


def test_options_mean_what_was_typed_in_any_letter_case():
    env = dominoes_env.env(
        "Express", episode="Round", reward="POINTS", history="false", tie="Nobody"
    )
    plain = dominoes_env.env("express", episode="round", reward="points", tie="nobody")
    assert (env.task, env.layout) == (plain.task, plain.layout)
    assert not dominoes_env.VectorEnv(env.rules, 1, skip_forced="false").skip_forced
    with pytest.raises(dominoes_env.DominoesError, match="history must be true, false or 'full'"):
        dominoes_env.env(history="all")
