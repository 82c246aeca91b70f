"""A table's name works wherever rules or a seating are taken."""

import functools
import inspect
import pkgutil
import re

import gymnasium
import pettingzoo
import pytest

import dominoes_env
from docs_helpers import ROOT, read
from dominoes_agents import OneSeatEnv
from dominoes_env import DominoesError, Game, Rules, find_table

NAME = "express-tiny"  # it has house rules, so the game and the seating alone do not give it
RULES = find_table(NAME)
GAME = Game(RULES, seed=0)
ONE_SEAT = "dominoes_agents:Dominoes-v0"
OTHER_ARGUMENTS = {
    "num_envs": 2,
    "seat": 0,
    "dealt": GAME.round.hands[0],
} | {name: value for name, value in vars(GAME.round).items() if name != "rules"}


def public_callables():
    """Those that the reference lists for the game and the environments, with their methods."""
    pages = "".join(map(read, ROOT.glob("docs/reference/api/*.md")))
    for name in re.findall(r"^::: (dominoes_env\S+|\S+OneSeat\S+)", pages, re.MULTILINE):
        found = pkgutil.resolve_name(name)
        if inspect.isfunction(found):
            yield found
        elif inspect.isclass(found) and not issubclass(found, Exception):
            yield found
            makers = inspect.getmembers(found, inspect.ismethod)
            internal = ("of_game", "of_records")  # these take the engine's records
            yield from (one for key, one in makers if key[0] != "_" and key not in internal)


def taking(parameter):
    found = [one for one in public_callables() if parameter in inspect.signature(one).parameters]
    return [one for one in found if one is not Rules]  # whose arguments are its fields


def rules_of(made):
    return made if isinstance(made, Rules) else getattr(made, "unwrapped", made).rules


def named(function):
    return getattr(function, "func", function).__qualname__


TAKE_A_SEATING = [
    *taking("variant"),
    dominoes_env.DominoesEnv,
    functools.partial(pettingzoo.make, "aec", "dominoes/express-v0"),
    functools.partial(pettingzoo.make, "parallel", "dominoes/express-v0"),
    functools.partial(gymnasium.make, ONE_SEAT),
    functools.partial(gymnasium.make_vec, ONE_SEAT, 2),
]
on_every_seating = pytest.mark.parametrize("make", TAKE_A_SEATING, ids=named)


def test_the_walk_finds_functions_classes_and_methods():
    assert {"Game", "VectorEnv", "build_view", "load_game"} <= set(map(named, taking("rules")))
    assert {"Rules.preset", "env", "OneSeatVectorEnv"} <= set(map(named, taking("variant")))


@pytest.mark.parametrize("make", taking("rules"), ids=named)
def test_whatever_takes_rules_takes_a_tables_name(make):
    parameters = inspect.signature(make).parameters.values()
    needed = [one.name for one in parameters if one.default is one.empty]
    others = {name: OTHER_ARGUMENTS[name] for name in needed if name in OTHER_ARGUMENTS}
    assert getattr(make(rules=NAME, **others), "rules", RULES) == RULES
    with pytest.raises(DominoesError, match="table must be one of"):
        make(rules="express-9", **others)


@on_every_seating
def test_whatever_takes_a_seating_takes_a_table(make):
    assert rules_of(make(table=NAME)) == rules_of(make(variant="Express-Tiny")) == RULES
    assert rules_of(make(table=NAME, target=30, hand_size=2)) == RULES.replace(
        target=30, hand_size=2
    )
    assert rules_of(make(table=NAME, variant="express", players=2, teams=False)) == RULES


@on_every_seating
@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"table": "express-2", "players": 3}, "express-2 has players=2, not 3"),
        ({"table": "express-pairs", "teams": False}, "has teams=True, not False"),
        ({"table": "express-2", "variant": "draw"}, "has variant='express', not 'draw'"),
        ({"variant": "express-2", "players": 4}, "has players=2, not 4"),
        ({"table": "express-2", "variant": "express-3"}, "two tables are given"),
        ({"table": "express"}, "table must be one of"),
    ],
)
def test_a_contradiction_is_refused(make, given, words):
    with pytest.raises(DominoesError, match=words):
        make(**given)


@pytest.mark.parametrize(
    "given",
    [
        {"rules": "express-2", "players": 3},
        {"rules": RULES, "table": "express-2"},
        {"rules": RULES, "variant": find_table("draw-2")},
        {"rules": RULES, "variant": "draw"},
    ],
)
@pytest.mark.parametrize("make", [dominoes_env.env, dominoes_env.DominoesEnv, OneSeatEnv])
def test_rules_that_contradict_the_other_keywords_are_refused(make, given):
    with pytest.raises(DominoesError, match=r"not both|two tables"):
        make(**given)


def test_whole_rules_can_be_given_another_seating_but_not_another_table():
    assert dominoes_env.env(RULES, players=3).rules == RULES.replace(players=3)
    with pytest.raises(DominoesError, match=r"give it to Rules\.preset"):
        find_table("express-2").replace(table=NAME)


@pytest.mark.parametrize("pool", ["counter", ["counter"], ("counter",)])
def test_one_agent_serves_as_a_pool(pool):
    def start(agents):
        env = OneSeatEnv("express-pairs", opponent=agents, partner=agents, seat=3, episode="round")
        seen, _ = env.reset(seed=0)
        while not env.game.is_over:
            seen, *_ = env.step(seen["action_mask"].argmax())
        return env.game.to_record()

    assert start(pool) == start(["counter", "counter"]) != start("random")
