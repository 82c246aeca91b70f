"""Rewards reach the right seat: worked trajectories, then real matches."""

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.behaviour import Exploration, by_softmax
from dominoes_agents.learning.rollout.steps import STEP, write_returns
from dominoes_agents.networks.checkpoints import REWARD_SCALE
from dominoes_agents.networks.pytorch.move_encoder import MoveEncoder
from dominoes_env import ALL_TABLES, TABLES, Game
from dominoes_env.jit.devices import Cores
from helpers import on_every_table

NAN = float("nan")


def returns_of(seats, rewards, ends, values=None, decay=1.0):
    """One game's returns. `rewards` is by step, for the steps that have any."""
    players = len(next(iter(rewards.values())))
    steps = np.zeros(len(seats), STEP)
    steps["seat"], steps["value"], steps["ends_returns"][ends] = seats, values or 0, True
    for step, paid in rewards.items():
        steps["rewards"][step, :players] = paid
    write_returns(Cores(), steps, 1, players, decay)
    return pytest.approx(steps["returns"].tolist(), nan_ok=True)


def test_the_loser_is_charged_though_the_winner_moved_twice_running():
    assert returns_of([0, 1, 0, 0], {3: [1, -1]}, ends=[3]) == [1, -1, 1, 1]


def test_a_skipped_seat_follows_on_from_its_own_next_decision():
    seats, values = [0, 1, 2, 0, 2, 1], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    returns = returns_of(seats, {5: [-0.5, 1, -0.5]}, [5], values, decay=0.0)
    assert returns == [0.4, 0.6, 0.5, -0.5, -0.5, 1]


def test_decay_mixes_the_next_value_with_the_next_return():
    returns = returns_of([0, 1, 0], {2: [1, -1]}, [2], [0.0, 0.0, 0.2], decay=0.25)
    assert returns == [0.75 * 0.2 + 0.25 * 1, -1, 1]


def test_a_partner_going_out_pays_both():
    assert returns_of([0, 1, 3, 2], {3: [1, -1, 1, -1]}, ends=[3]) == [1, -1, -1, 1]


def test_credit_crosses_rounds_only_while_the_account_is_open():
    seats, rewards = [0, 1, 1, 0], {1: [-2, 2], 3: [5, -5]}
    assert returns_of(seats, rewards, ends=[3]) == [3, -3, -5, 5]
    assert returns_of(seats, rewards, ends=[1, 3]) == [-2, 2, -5, 5]


def test_a_seats_last_decision_in_a_rollout_only_lends_its_value():
    returns = returns_of([0, 1, 0, 1], {2: [1, -1]}, [], [0.1, 0.2, 0.3, 0.4])
    assert returns == [0.3, 0.4 - 1, NAN, NAN]


def test_a_step_in_which_the_game_waited_belongs_to_nobody():
    assert returns_of([0, -1, 1, -1, 0], {4: [1, -1]}, ends=[4]) == [1, 0, -1, 0, 1]


def first_matches(rules, games, steps):
    """For each game's first match: the match replayed, and the default rewards of its steps."""
    learner = Learner(rules, Config(num_envs=games, rollout_steps=steps, hidden=2))
    table = learner.collector(0).tables[0]
    seed = int(table.envs.games["seed"][0])
    exploration = Exploration(by_softmax, learner.networks.kernels, learner.generator, games)
    played = table.play(exploration)._steps
    for number in range(games):
        own = played["episode"] == number
        game, actions = Game(rules, seed, match=number), iter(played["action"][own].tolist())
        while not game.is_over:
            legal = game.legal_moves()
            game.play(next(actions) if len(legal) > 1 else legal[0])
        yield game, played["rewards"][own, : rules.players].sum(dim=0).numpy() / REWARD_SCALE


@on_every_table
def test_a_matchs_rewards_add_up_to_its_result(rules):
    for game, total in first_matches(rules.replace(target=60), games=6, steps=400):
        won = np.array([rules.side_of(seat) == game.winner for seat in range(rules.players)])
        np.testing.assert_allclose(total, won - 1 / rules.num_sides, atol=1e-5)


@pytest.mark.parametrize(("table", "rounds"), [("draw-2", 1), ("fives-3", 1), ("express-pairs", 2)])
def test_a_match_that_is_cut_short_pays_the_chances_of_its_last_scores(table, rounds):
    rules = ALL_TABLES[table].replace(max_rounds=rounds, first_leader="random")
    games, totals = zip(*first_matches(rules, games=8, steps=64), strict=True)
    chances = np.concatenate([win_chances(rules, game.records) for game in games])
    np.testing.assert_allclose(totals, chances - 1 / rules.num_sides, atol=1e-5)
    assert np.abs(totals).mean() > 0.03


def test_only_the_learners_decisions_are_collected_and_they_carry_its_losses():
    rules, config = TABLES["express-pairs"], Config(num_envs=128)
    collector = Learner(rules, config).collector(0, lambda _: [load_agent("counter", rules, 0)])
    experience = collector.collect(lambda _, masks: masks / masks.sum(1, keepdim=True))
    assert 0.4 < len(experience.actions) / (128 * config.rollout_steps) < 0.55
    assert experience.returns.mean() < -0.15  # random play loses to counter


@pytest.mark.parametrize("table", ["draw-3", "fives-2"])
def test_a_minibatchs_columns_belong_to_the_same_decisions(table):
    learner = Learner(ALL_TABLES[table], Config(num_envs=16, minibatches=3, epochs=2))
    experience = learner.collector(0).collect()
    batches, encode = list(experience.minibatches()), MoveEncoder(learner.rules, "suits")
    assert (len(batches), sum(map(len, batches))) == (6, 2 * len(experience))
    for batch in batches:
        afresh = learner.network(encode(batch.observations, batch.masks), batch.masks)
        torch.testing.assert_close(learner.scores(batch), afresh)
        torch.testing.assert_close(learner.taken_scores(batch), batch.taken(afresh))
        torch.testing.assert_close(batch.behaviour, afresh.softmax(dim=1))
        torch.testing.assert_close(batch.chances, batch.taken(batch.behaviour))
        torch.testing.assert_close(batch.values, learner.critic(batch.critic_inputs))


def test_a_weighted_sample_stands_for_the_whole_rollout():
    experience = Learner(TABLES["draw-2"], Config()).collector(0).collect()
    importance = experience.advantages.abs() + 0.05
    sample = experience.sample(0.3, importance)
    assert len(sample) / len(experience) == pytest.approx(0.3, abs=0.03)
    whole = experience.advantages.square().mean().item()
    assert sample.advantages.square().mean() > 1.5 * whole
    assert (sample.weights * sample.advantages.square()).mean() == pytest.approx(whole, rel=0.05)
    assert experience.sample(1, importance) is experience
