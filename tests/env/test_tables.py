"""Tables by name, and what can be asked of their rules alone."""

import pytest

from dominoes_env import ALL_TABLES, SOLVED_TABLES, DominoesError, Rules, find_table, random_rules
from dominoes_env.rules import find_tables
from dominoes_env.task import round_winner


def test_the_solved_tables_are_small_sets_of_express_with_a_free_lead():
    sizes = {name: (rules.max_pip, rules.hand_size) for name, rules in SOLVED_TABLES.items()}
    assert sizes == {
        "express-tiny": (3, 3),
        "express-small": (4, 4),
        "express-medium": (5, 4),
        "express-large": (4, 5),
    }
    for rules in SOLVED_TABLES.values():
        usual = rules.replace(max_pip=6, hand_size=7)
        assert usual == ALL_TABLES["express-2"].replace(first_leader="random")


def test_a_table_is_found_by_its_name_and_all_keeps_to_the_seventeen():
    for name, rules in (ALL_TABLES | SOLVED_TABLES).items():
        assert find_table(f" {name.upper()}") == rules
        assert find_tables(name) == [rules]
    assert find_tables("All") == list(ALL_TABLES.values())
    assert len(ALL_TABLES) == 17
    with pytest.raises(DominoesError, match=r"--table must be one of .*express-large', not 'all'"):
        find_table("all", "--table")


def test_settings_give_the_rules_again():
    for rules in (*SOLVED_TABLES.values(), *map(random_rules, range(20))):
        assert Rules.preset(**rules.settings) == rules


def test_a_single_round_goes_to_its_winner_or_where_play_scores_to_who_gained_most():
    express, fives = ALL_TABLES["express-3"], ALL_TABLES["fives-3"]
    assert [round_winner(express, side, [0, 0, 0]) for side in (0, 2, None)] == [0, 2, None]
    assert round_winner(fives, 0, [10, 15, 0]) == 1
    assert round_winner(fives, 0, [15, 15, 0]) is None
