"""The arena's intervals and ratings."""

import numpy as np
import pytest
from scipy import special, stats

from dominoes_agents.arena import run_arena, statistics
from dominoes_env import TABLES


def test_intervals_cover_the_truth_between_equal_agents():
    rules = TABLES["express-3"]
    results = [run_arena(["random"] * 2, rules, 150, seed, 1).results[0] for seed in range(1000)]
    assert 930 <= sum(result.verdict == "unclear" for result in results) <= 970
    assert (
        930 <= sum(low < 0 < high for low, high in (r.points_per_round_ci for r in results)) <= 970
    )


def test_duplicates_that_always_agree_count_once():
    shares = np.repeat([0.0, 1.0], [30, 70])
    assert statistics.win_rate_interval(shares) == pytest.approx(
        stats.beta.ppf([0.025, 0.975], 70.5, 30.5), abs=0.002
    )
    assert statistics.duplicate_gain(shares, rotations=2) == pytest.approx(0.5)


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_a_run_of_equal_outcomes_still_has_an_interval(share):
    low, high = statistics.win_rate_interval(np.full(100, share))
    assert 0 <= low <= share <= high <= 1
    assert 0.015 < high - low < 0.04


@pytest.mark.parametrize("rotations", [2, 3, 4])
@pytest.mark.parametrize("deals", [2, 10, 500])
def test_losses_never_give_a_higher_lower_bound_than_a_clean_sweep(rotations, deals):
    shares = np.ones(deals)
    lows = [statistics.win_rate_interval(shares)[0]]
    for deal in range(min(deals, 10)):
        shares[deal] -= 1 / rotations
        lows.append(statistics.win_rate_interval(shares)[0])
        assert statistics.win_rate_interval(1 - shares)[1] == pytest.approx(1 - lows[-1])
    assert max(lows[1:]) < lows[0]
    assert deals < 500 or lows == sorted(lows, reverse=True)


def test_points_interval_is_students_where_all_matches_are_equally_long():
    totals = np.random.default_rng(0).normal(5, 20, 40)
    expected = stats.ttest_1samp(totals / 4, 0).confidence_interval()
    assert statistics.ratio_interval(totals, np.full(40, 4)) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("sides", [2, 4])
def test_ratings_recover_known_strengths(sides):
    elos, random = np.array([150, 0, -150]), np.random.default_rng(1)
    meetings, information = [], np.zeros((3, 3))
    for agent, opponent in [(0, 1), (0, 2), (1, 2)]:
        chance = special.expit(
            (elos[agent] - elos[opponent]) * np.log(10) / 400 - np.log(sides - 1)
        )
        shares = random.binomial(sides, chance, 2000) / sides
        meetings.append(statistics.Meeting(agent, opponent, shares, sides))
        contrast = np.eye(3)[agent] - np.eye(3)[opponent]
        information += np.outer(contrast, contrast) * 2000 * sides * chance * (1 - chance)
    fitted, intervals = statistics.fit_ratings(meetings, sides, seed=0)
    assert fitted == pytest.approx(elos, abs=8)
    errors = np.sqrt(np.diag(np.linalg.pinv(information))) * 400 / np.log(10)
    assert np.diff(intervals)[:, 0] == pytest.approx(2 * 1.96 * errors, rel=0.1)


def test_a_clean_sweep_has_a_finite_rating_with_a_wide_interval():
    meetings = [statistics.Meeting(0, 1, np.ones(50), 2), statistics.Meeting(1, 2, np.ones(50), 2)]
    fitted, intervals = statistics.fit_ratings(meetings, 2, seed=0)
    assert np.isfinite(intervals).all()
    assert intervals[0, 0] + 100 < fitted[0] < intervals[0, 1] - 100


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def test_looking_again_and_again_misleads_only_the_fixed_interval():
    shares = np.random.default_rng(0).binomial(2, 0.5, (200, 2048)) / 2

    def misled(interval_of):
        looks = np.geomspace(32, 2048, 13).astype(int)
        return sum(not all(holds(interval_of(run[:n]), 0.5) for n in looks) for run in shares)

    def as_points(sequential):
        return lambda run: statistics.ratio_interval(run, np.ones(len(run)), sequential)

    assert misled(statistics.sequential_win_rate_interval) <= 10
    assert misled(as_points(True)) <= 10
    assert misled(statistics.win_rate_interval) > 30


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_the_sequential_interval_closes_in_on_a_run_of_equal_outcomes(share):
    few, many = (statistics.sequential_win_rate_interval(np.full(n, share)) for n in (2, 1000))
    assert few == (0, 1)
    assert holds(many, share)
    assert 0 < np.ptp(many) < 0.02


@pytest.mark.parametrize("spread", [0, 0.03, 0.1])
@pytest.mark.parametrize("runs", [(2, 1), (5, 1), (5, 5)], ids=str)
def test_pooled_intervals_cover_the_mean_of_all_the_runs_there_could_be(runs, spread):
    random, covered, covered_by_deals = np.random.default_rng(0), 0, 0
    for _ in range(500):
        ours, theirs = (random.normal(0, spread * (count > 1), count) for count in runs)
        chances = 0.5 + random.normal(0, 0.05, (100, 1, 1)) + ours[:, None] - theirs
        shares = random.binomial(2, chances.clip(0, 1)) / 2
        over_deals = statistics.win_rate_interval(shares.mean(axis=(1, 2)))
        covered += holds(statistics.across_runs(shares.mean(), over_deals, shares), 0.5)
        covered_by_deals += holds(over_deals, 0.5)
    assert covered >= 465
    assert spread < 0.1 or covered_by_deals < 300


def test_a_sequential_test_is_not_misled_when_two_runs_seem_alike_for_a_while():
    random, misled = np.random.default_rng(0), 0
    for _ in range(200):
        shares = random.binomial(2, random.normal(0.5, 0.05, 2), (4000, 2)) / 2
        for seen in (shares[:deals] for deals in range(500, 4001, 250)):
            over_deals = statistics.ratio_interval(seen.mean(axis=1), np.ones(len(seen)), True)
            if not holds(statistics.across_runs(seen.mean(), over_deals, seen, True), 0.5):
                misled += 1
                break
    assert misled <= 10


def test_where_runs_differ_far_more_than_deals_the_interval_is_students():
    means = np.array([0.3, 0.5, 0.55, 0.6, 0.8])
    values = np.random.default_rng(0).normal(means, 0.1, (2000, 5))
    over_deals = statistics.ratio_interval(values.mean(axis=1), np.ones(2000))
    expected = stats.ttest_1samp(values.mean(axis=0), 0).confidence_interval()
    pooled = statistics.across_runs(values.mean(), over_deals, values)
    assert pooled == pytest.approx(tuple(expected), abs=1e-4)
