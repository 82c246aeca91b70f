"""Random play against figures from an independent implementation, and the fairness of chance."""

import random

import numpy as np
import pytest
from scipy import stats

from benchmarks.playouts import bare_playouts
from dominoes_env import ALL_TABLES, TABLES, Game, Rules, VectorEnv

# Percent blocked, tiles laid and points scored, over 40,000 rounds a table with a free lead.
FIGURES = {
    "draw-2": (6.9, 16.8, 12.4),
    "draw-3": (2.7, 15.5, 24.2),
    "draw-4": (3.3, 18.4, 31.6),
    "draw-pairs": (3.3, 18.4, 21.2),
    "express-2": (70.7, 10.3, 15.0),
    "express-3": (49.7, 16.5, 23.9),
    "express-4": (26.8, 22.4, 31.8),
    "express-pairs": (27.4, 22.4, 33.6),
}
# The same, with the points from counts before those at the end. No target is in reach.
LATER_FIGURES = {
    "fives-2": (11.0, 20.0, 37.9, 13.1),
    "fives-3": (7.1, 20.6, 40.0, 23.0),
    "fives-4": (3.0, 18.4, 34.5, 32.9),
    "fives-pairs": (2.9, 18.4, 34.6, 22.2),
    "latin-pairs": (26.9, 22.4, 0, 21.0),
    "cuban-pairs": (60.0, 31.8, 0, 43.2),
}
ROUNDS = 10_000


def first_rounds(rules):
    """For each game's first round: whether it was blocked, the tiles laid, and the points.

    Those come in two rows: from counts, and at the end.
    """
    envs = VectorEnv(rules, ROUNDS, seed=0, episode="round", reward="points", threads=1, copy=False)
    batch = envs.reset()
    running, results = np.ones(ROUNDS, bool), np.zeros((4, ROUNDS))
    while running.any():
        parts = envs.layout.split(batch.observation.copy())
        actions, movers = envs.sample_actions(), batch.player.copy()
        counted = counts_after(rules, parts, actions) if rules.count_ends else np.zeros(ROUNDS)
        counted *= counted % 5 == 0
        envs.step(actions)
        on_movers_side = (
            np.arange(rules.players) % rules.num_sides == (movers % rules.num_sides)[:, None]
        )
        at_end = batch.rewards - counted[:, None] * np.where(
            on_movers_side, 1, -1 / (rules.num_sides - 1)
        )
        ended = running & batch.terminated
        assert abs(at_end[~batch.terminated]).max(initial=0) < 1e-3
        results[0, ended] = 100 * (parts["hand_sizes"][ended, 0] > 1)
        results[1, running] += 1
        results[2, running] += counted[running]
        results[3, ended] = at_end[ended].max(axis=1)
        running &= ~ended
    return results


def counts_after(rules, parts, actions):
    """The count that each action makes, from the observation alone."""
    on_double, touching, left_open = np.unravel_index(
        actions, (2, rules.num_suits, rules.num_suits)
    )
    sides = parts["double_ends"] - 2 * parts["spinner"]
    last_long_side = sides[np.arange(ROUNDS), touching] == 1
    covered = np.where(on_double, 2 * touching * last_long_side, touching)
    after = parts["count"][:, 0] - covered + left_open * (1 + (touching == left_open))
    return np.where(parts["ends"].any(axis=1), after, touching + left_open)


@pytest.mark.parametrize("table", FIGURES | LATER_FIGURES)
def test_random_play_reproduces_the_known_figures(table):
    results = first_rounds(ALL_TABLES[table].replace(first_leader="seat_zero", target=10_000))
    figures = LATER_FIGURES.get(table) or np.insert(FIGURES[table], 2, 0)
    noise = results.std(axis=1) * np.sqrt(1 / ROUNDS + 1 / 40_000)
    rounding = 0.05
    assert (abs(results.mean(axis=1) - figures) < 3.5 * noise + rounding).all()


@pytest.mark.parametrize(
    ("table", "figures"),
    {
        "british-2": (70.5, 10.4, 11.1),
        "british-pairs": (30.3, 18.6, 20.4),
        "dominican-pairs": (26.6, 22.4, 41.4),
    }.items(),
)
def test_random_play_reproduces_the_british_and_dominican_figures(table, figures):
    rules = ALL_TABLES[table].replace(first_leader="seat_zero", target=10_000, max_rounds=1)
    rng, rows = random.Random(0), []
    for seed in range(ROUNDS):
        game, laid = Game(rules, seed), 1
        while not game.play(rng.choice(game.legal_moves())):
            laid += 1
        rows.append((100 * (game.round.end == "blocked"), laid, sum(game.scores)))
    results = np.transpose(rows)
    noise = results.std(axis=1) * np.sqrt(1 / ROUNDS + 1 / 40_000)
    assert (abs(results.mean(axis=1) - figures) < 3.5 * noise + 0.05).all()


def test_bare_playouts_lay_as_many_tiles_as_the_environments():
    rules = TABLES["express-pairs"].replace(first_leader="seat_zero")
    moves = bare_playouts(rules, ROUNDS)()
    assert moves / ROUNDS == pytest.approx(FIGURES["express-pairs"][1], abs=0.15)


@pytest.mark.parametrize("table", ["draw-2", "express-2"])
def test_every_tile_is_equally_likely_at_every_dealt_place(table):
    envs = VectorEnv(TABLES[table], ROUNDS, seed=1)
    envs.reset()
    places = 28 if envs.rules.drawing else 14
    counts = [np.bincount(envs.games["deck"][:, place], minlength=28) for place in range(places)]
    assert stats.chisquare(counts, axis=1).pvalue.min() > 1e-4


def test_a_random_first_leader_is_any_seat_equally():
    envs = VectorEnv(Rules.preset("draw", 3, first_leader="random"), ROUNDS, seed=2)
    assert stats.chisquare(np.bincount(envs.reset().player, minlength=3)).pvalue > 1e-3


def test_sampled_actions_are_uniform_over_the_legal_ones():
    envs = VectorEnv(TABLES["draw-2"], ROUNDS, seed=3)
    envs.reset()
    for _ in range(4):
        masks = envs.step(envs.sample_actions()).action_mask
    ranks = masks.cumsum(axis=1)[np.arange(ROUNDS), envs.sample_actions()] - 1
    for choices in (2, 3, 4, 5):
        counts = np.bincount(ranks[masks.sum(axis=1) == choices], minlength=choices)
        assert stats.chisquare(counts).pvalue > 1e-3
