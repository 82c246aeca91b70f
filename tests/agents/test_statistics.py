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
