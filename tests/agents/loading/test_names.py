"""A name is read once, and means what was typed or is refused."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import Agent, load_agent
from dominoes_agents.arena import Arena, provenance_of, run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning.config import Config
from dominoes_agents.loading.names import read_lineup, read_name
from dominoes_agents.support.commands import as_command, option_text
from dominoes_env import ALL_TABLES, DominoesError

pytestmark = pytest.mark.usefixtures("folder")
PAIRS, EXPRESS = ALL_TABLES["draw-pairs"], ALL_TABLES["express-2"]
OWN = """
class Opt:
    def __init__(self, drop=(), sizes=(1,), more=None): pass
    def choose(self, view): return view.legal_moves()[0]
"""


@pytest.mark.parametrize(
    ("folder_name", "given", "kind", "target"),
    [
        ("other", "PPO ", "built-in", "ppo"),
        ("ppo", "ppo", "built-in", "ppo"),
        ("ppo", "./ppo", "path", "./ppo"),
        ("ppo", Path("ppo"), "path", "ppo"),
        ("PPO", "PPO", "built-in", "ppo"),
        ("generalist", "generalist", "built-in", "generalist"),
        ("generalist", "./generalist", "path", "./generalist"),
        ("search@4", "search@4", "built-in", "search"),
        ("other", "bots:Deep,depth=2", "code", "bots:Deep"),
        ("bots:Deep", "bots:Deep", "path", "bots:Deep"),
        ("other", "Program=node bot.js,timeout=3", "program", "node bot.js"),
        ("program=x", "program=x", "path", "program=x"),
        ("self", "self", "built-in", "self"),
        ("other", "Self", "built-in", "self"),
        ("Self", "Self", "built-in", "self"),
        ("other", len, "object", len),
    ],
)
def test_what_a_name_stands_for(folder_name, given, kind, target):
    Path(folder_name).mkdir()
    name = read_name(given, reserved=["self"])
    assert (name.kind, name.target) == (kind, target)


@pytest.mark.parametrize(
    "partners",
    [
        ["ppo+counter,label=mine"],
        ["ppo+counter", "heavy"],
        ["heavy", "ppo+counter,greedy=false"],
        ["champion=ppo+counter,samples=2"],
        ["champion,policy=ppo+counter", "tips"],
        ["ppo", "heavy"],
        ["3f9a1e", "heavy"],
        ["bots:Deep,width=1e+3,bias=+3", "tips"],
        ['bots:Deep,drop=["a+b",[1,2]]', "tips"],
        ["heavy,label=it's", "tips,label=it's"],
        ["program=node -e 'f(a+b, c)',timeout=2", "tips"],
    ],
)
def test_a_plus_joins_partners_unless_it_is_in_a_path_number_list_or_quote(partners):
    for run in ("ppo+counter", "3f9a1e"):
        Path(run).mkdir()
    assert [name.text for name in read_lineup("+".join(partners))] == partners


def test_a_run_with_a_plus_plays_under_its_label():
    shutil.copytree(Path(__file__).parents[2] / "stored" / "run-1", "ppo+counter")
    standings = run_arena(["ppo+counter,label=mine", "heavy"], PAIRS, 4, episode="round")
    assert [[one.agent for one in run] for run in standings.provenance["mine"]] == [["ppo+counter"]]


@pytest.mark.parametrize(
    "name",
    [
        "search@4,samples=8",
        "search@4,Samples=8",
        "search,samples=4,SAMPLES=8",
        "champion=ppo,policy=dmc",
        "heavy,label=a,Label=b",
        "champion,weigh-deals=no,weigh_deals=yes",
        "champion,weigh_deals=no,weigh-deals=yes",
    ],
)
def test_an_option_that_is_given_twice_is_refused(name):
    with pytest.raises(DominoesError, match=r"twice|once each"):
        load_agent(name, EXPRESS)


def test_a_keyword_wins_over_the_name():
    assert load_agent("search@4", EXPRESS, samples=8).resolved_options()["samples"] == 8


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('drop=["GELU"]', {"drop": ["GELU"]}),
        ("drop=['GELU', 'Tanh']", {"drop": ["GELU", "Tanh"]}),
        ("sizes=[3,4],more=TRUE", {"sizes": [3, 4], "more": True}),
        ("sizes=(3, 4)", {"sizes": (3, 4)}),
        ('more={"A": [1, 2], "b": "x],y"}', {"more": {"A": [1, 2], "b": "x],y"}}),
        ("more=GELU", {"more": "GELU"}),
    ],
)
def test_a_list_keeps_its_commas_and_its_letter_case(typed, meant):
    Path("nets.py").write_text(OWN)
    assert load_agent(f"nets:Opt,{typed}", EXPRESS).resolved_options().items() >= meant.items()
    assert Config(network=f"nets:Opt,{typed}").network_options == meant


def test_a_list_whose_quotes_a_shell_took_is_refused():
    Path("nets.py").write_text(OWN)
    with pytest.raises(DominoesError, match=r"drop=\[GELU\] is no list"):
        load_agent("nets:Opt,drop=[GELU]", EXPRESS)


def test_an_endless_name_is_refused():
    with pytest.raises(DominoesError, match="4,096 characters at most"):
        load_agent("heavy" + ",a=[" * 100_000, EXPRESS)


@pytest.mark.parametrize(
    "agents", [["heavy", "heavy"], ["tips,label=heavy #3", "heavy", "heavy"], ["dmc", "dmc"]]
)
def test_records_name_the_entries_as_the_results_do(agents):
    arena, records = Arena(agents, EXPRESS.replace(target=30), 4), []
    list(arena.play(records.extend, repeats=True))
    standings = arena.standings()
    met = {frozenset((result.agent, result.opponent)) for result in standings.results}
    assert {frozenset(record["agents"]) for record in records} == met
    assert len(standings.provenance) == len(agents)
    assert set(standings.trained_for) == ({"dmc", "dmc #2"} if "dmc" in agents else set())


def test_loading_a_users_module_leaves_the_import_path_as_it_was():
    Path("nets.py").write_text(OWN)
    before = sys.path.copy()
    load_agent("nets:Opt", EXPRESS)
    with pytest.raises(DominoesError, match="cannot load"):
        load_agent("nets:Missing", EXPRESS)
    assert sys.path == before


def test_within_a_command_a_users_code_can_import_its_neighbours_late():
    Path("late.py").write_text("def first(seen, masks):\n import near\n return near.pick(masks)")
    Path("near.py").write_text("def pick(masks): return masks.argmax(axis=1)")
    before = sys.path.copy()
    main(["arena", "late:first", "heavy", "--matches=4", "--json=out.json"])
    assert json.loads(Path("out.json").read_text())["complete"]
    assert sys.path == before


class Table(Agent):
    def __init__(self, values):
        super().__init__("table", EXPRESS)
        self.weights = np.array(values)

    def named_weights(self):
        return [("values", self.weights)]


def test_the_digest_is_of_the_weights_that_an_agent_declares_however_it_is_held():
    first, same, other = (provenance_of(Table(values)).weights for values in ([1], [1], [2]))
    table = Table([1])
    holder = load_agent(lambda seen, masks: table.weights, EXPRESS)
    assert first == same == provenance_of(holder).weights != other


def test_a_message_spells_a_setting_as_its_caller_would():
    settings = ("out",), ("resume", True), ("episode", "round"), ("max_rounds", 1)
    spelt = ["out", "resume=True", 'episode="round"', "max_rounds=1"]
    with as_command():
        flags = [option_text(*one) for one in settings]
    assert flags == ["--out", "--resume", "--episode round", "--max-rounds 1"]
    assert [option_text(*one) for one in settings] == spelt


def test_the_trained_agents_play_in_the_arena_and_get_their_digests_without_torch():
    names = ["ppo", "dmc,noise=0.1", "generalist", "champion@2"]
    words = ["arena", *names, "--against=heavy", "--episode=round", "--matches=2", "--json=r.json"]
    code = f"import sys, dominoes_agents.cli as c; c.main({words}); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    provenance = json.loads(Path("r.json").read_text())["provenance"]
    assert len({provenance[name][0][0]["weights"] for name in names} - {None}) == 4
