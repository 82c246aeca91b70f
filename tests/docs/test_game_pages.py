"""The figures on the games' pages and in the table of house rules are those of the code."""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from dominoes_env import ALL_TABLES, ENV_VERSION, SOLVED_TABLES, Layout, Move, Rules
from dominoes_env.rules import Variant
from dominoes_env.task import Task
from helpers import dealt, play

DOCS = Path(__file__).parents[2] / "docs" / "reference"
GAMES = get_args(Variant)
for_every_game = pytest.mark.parametrize("variant", GAMES)


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def table(page, first_heading):
    lines = re.search(rf"^\| {first_heading} \|.*\n(\|.*\n)+", read(page), re.MULTILINE)[0]
    rows = [
        [cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines.splitlines()
    ]
    return [dict(zip(rows[0], row, strict=True)) for row in rows[2:]]


def tables_of(variant):
    return [rules for rules in ALL_TABLES.values() if rules.variant == variant]


@for_every_game
def test_the_page_has_the_sizes_of_each_table(variant):
    expected = [
        {
            "table": rules.table_name,
            "hand": str(rules.hand_size),
            "target": str(rules.target),
            "observation": str(Layout(rules).size),
            "with history": str(Layout(rules, True).size),
            "actions": str(rules.num_actions),
            "forfeit in points": f"{Task(rules, reward='points').forfeit_cost:g}",
        }
        for rules in tables_of(variant)
    ]
    assert table(f"games/{variant}.md", "table") == expected


@for_every_game
def test_the_page_has_the_right_ids(variant):
    text, rules = read(f"games/{variant}.md"), Rules.preset(variant)
    assert f"`dominoes/{variant}-v{ENV_VERSION}`, which seats `{rules.table_name}`" in text
    actions = re.findall(r"so `(\S+)` is (\d+)", text)
    assert actions
    for move, action in actions:
        assert rules.action_of(Move.parse(move)) == int(action)


@for_every_game
def test_the_table_of_house_rules_has_the_preset(variant):
    expected = {}
    for name in (field.name for field in fields(Rules)):
        seatings = (
            tables_of(variant) if name in ("target", "hand_size") else [Rules.preset(variant)]
        )
        values = dict.fromkeys(getattr(rules, name) for rules in seatings)
        expected[name] = " or ".join(
            json.dumps(v) if isinstance(v, str) else str(v) for v in values
        )
    assert {row["field"]: row[variant] for row in table("rules.md", "field")} == expected


def test_the_solved_tables_are_those_of_the_code():
    documented = {
        row.pop("solved table"): Rules.preset("express", first_leader="random", **row)
        for row in table("rules.md", "solved table")
    }
    assert documented == SOLVED_TABLES


def test_the_worked_count_is_the_engines():
    game = dealt("fives", "4-1 4-4 2-1 5-5", "1-1 4-3 5-1 5-0", leader=0)
    for row in table("games/fives.md", "play"):
        before, summed = sum(game.scores), sum(map(int, row["what counts"].split("+")))
        assert play(game, row["play"]).view(0).count == int(row["count"]) == summed
        assert sum(game.scores) - before == int(row["scores"])
