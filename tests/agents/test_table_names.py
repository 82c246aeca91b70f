"""Every public name takes a table's name for `rules`, and one agent for a list of them."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

import pytest
import torch
from open_spiel.python.policy import UniformRandomPolicy

from dominoes_agents import load_agent
from dominoes_agents.solving import PublicTree
from dominoes_env import SOLVED_TABLES, DominoesError, Rules
from dominoes_env.openspiel import load_game

TABLE = "express-tiny"
RULES = SOLVED_TABLES[TABLE]
REFERENCE = Path(__file__).parents[2] / "docs" / "reference" / "api"
TESTED_ELSEWHERE = tuple(f"dominoes_agents.{one}" for one in ("learning", "training", "one_seat"))
LISTS_OF_AGENTS = {"entries", "agents", "against", "members"}
ARGUMENTS = {
    **dict.fromkeys(["agent", "rival", "name"], lambda: "heavy"),
    **dict.fromkeys(LISTS_OF_AGENTS, lambda: ["heavy"]),
    **dict.fromkeys(["rules", "tables"], lambda: RULES),
    "matches": lambda: 4,
    "seed": lambda: 0,
    "until": lambda: 0.5,
    "policy": lambda: UniformRandomPolicy(load_game(RULES)),
    "bot": lambda: lambda game, seat, seed: None,
    "graph": lambda: PublicTree(RULES).graph,
}


def parameters(code):
    found = dict(inspect.signature(code).parameters)
    if "entries" in found:  # some pass it on among their further keywords
        found["against"] = None
    return found


def public_code():
    pages = "".join(page.read_text() for page in sorted(REFERENCE.glob("*.md")))
    for name in re.findall(r"^::: (dominoes_agents\S+)", pages, re.M):
        code = pkgutil.resolve_name(name)
        # A dataclass here is a result, which users read and do not make.
        is_code = callable(code) and not dataclasses.is_dataclass(code)
        if is_code and not code.__module__.startswith(TESTED_ELSEWHERE):
            yield code


def outcome(code, **given):
    """What a call gives, in a form that can be compared."""
    usual = {key: ARGUMENTS[key]() for key in parameters(code) if key in ARGUMENTS}
    if code.__name__ == "TabularAgent":
        usual["weights"] = None
    made = code(**usual | given)
    if hasattr(made, "standings"):
        list(made.play())
        return made.standings()
    if hasattr(made, "summary"):
        return made.summary()
    if hasattr(made, "rules") and not dataclasses.is_dataclass(made):
        assert isinstance(made.rules, Rules)
        return made.rules, [member.name for member in getattr(made, "members", [])]
    return made


def taking(keywords):
    found = [(code, key) for code in public_code() for key in parameters(code) if key in keywords]
    return pytest.mark.parametrize(
        ("code", "keyword"), found, ids=[f"{code.__name__}-{key}" for code, key in found]
    )


def test_the_walk_finds_the_public_names():
    assert {"run_arena", "Mixture", "solve", "ISMCTS"} <= {one.__name__ for one in public_code()}


@taking({"rules", "tables"})
def test_a_tables_name_does_what_its_rules_do(code, keyword):
    assert outcome(code, **{keyword: TABLE}) == outcome(code)
    with pytest.raises(DominoesError, match="express-tiny"):
        outcome(code, **{keyword: "express-tinny"})


class First(torch.nn.Sequential):
    """An agent that can be iterated over, and is false for being empty."""

    def forward(self, observations, masks):
        return masks.argmax(axis=1)


@taking(LISTS_OF_AGENTS)
def test_one_agent_does_what_a_list_of_it_does(code, keyword):
    for agent in ("tips", load_agent("tips", RULES), First(), First):
        assert outcome(code, **{keyword: agent}) == outcome(code, **{keyword: [agent]})
