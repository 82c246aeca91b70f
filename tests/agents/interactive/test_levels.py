"""The levels at which a person's opponents play."""

import itertools

import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.interactive.levels import LEVELS, at_level
from dominoes_env import ALL_TABLES, random_rules


def beginners_results(opponent, rules, levels, matches):
    entries = {level: at_level(load_agent(opponent, rules), level) for level in levels}
    return run_arena("heavy", rules, matches, seed=1, against=entries).results


@pytest.mark.parametrize("rules", [*ALL_TABLES.values(), *map(random_rules, range(3))], ids=str)
def test_a_beginner_wins_the_fair_share_at_the_easy_level(rules):
    [result] = beginners_results("counter", rules, ["easy"], 360)
    assert result.win_rate == pytest.approx(result.fair_share, abs=0.08)


def test_each_level_is_harder_than_the_one_before():
    results = beginners_results("counter", ALL_TABLES["draw-2"], LEVELS, 400)
    rates = [result.win_rate for result in results]
    assert all(easier > harder for easier, harder in itertools.pairwise(rates))


def test_the_easy_level_never_asks_the_opponent():
    opponent = load_agent("search", "express-2")
    opponent.act = None
    assert run_arena(["heavy", at_level(opponent, "easy")], "express-2", 4).complete


def test_no_level_above_easy_makes_random_stronger():
    opponent = load_agent("random", "express-2")
    assert at_level(opponent, "medium") is opponent
