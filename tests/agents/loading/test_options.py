"""The options that follow an agent's name."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from agent_helpers import ByAction, some_views
from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import ALL_TABLES, DominoesError

EXPRESS = ALL_TABLES["express-2"]
BOTS = """
class Deep:
    def __init__(self, rules, depth=1, rate=0.5, fast=True, mode="1", threads=1, limit=5):
        Deep.made = depth, rate, fast, mode, threads, limit

    def choose(self, view):
        return view.legal_moves()[0]

def nth(observations, masks, last=False):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1) if last else masks.argmax(axis=1)
"""


def test_options_follow_the_name_as_the_keywords_that_they_stand_for(folder):
    Path("bots.py").write_text(BOTS)
    deep = load_agent("bots:Deep,depth=03, rate=1e-2,fast=no,mode=07,threads=4,limit=None", EXPRESS)
    assert deep.chooser.made == (3, 0.01, False, "07", 4, None)
    assert type(deep.chooser.made[0]) is int
    assert load_agent("bots:Deep,depth=3", EXPRESS, depth=4).chooser.made[0] == 4
    views = some_views(8)
    assert (
        load_agent("bots:nth,last=true", EXPRESS).act(views)
        > load_agent("bots:nth", EXPRESS).act(views)
    ).all()
    search = load_agent("search,samples=7,threads=1,seed=3", EXPRESS)
    assert np.array_equal(search.score(views), load_agent("search@7", EXPRESS, 3).score(views))
    champion = load_agent("champion@5=ppo,weigh_deals=false,greedy=false", EXPRESS)
    assert (champion.samples, champion.weigh_deals, champion.guide.greedy) == (5, False, False)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("heavy,threads=2", "has no option 'threads'"),
        ("program=node,threads=2", "has no option 'threads'"),
        ("program=node,seed=2", "its seed in its own command"),
        ("bots:Deep,seed=2", "a class whose constructor takes one"),
        ('dominoes_agents:Mixture,members=["random,seed=2"]', "a mixture seeds its members"),
    ],
)
def test_an_option_that_would_change_nothing_is_refused(folder, name, refusal):
    Path("bots.py").write_text(BOTS)
    with pytest.raises(DominoesError, match=refusal):
        load_agent(name, EXPRESS)


def test_ones_own_code_gets_the_seed_and_the_threads_that_were_given(folder):
    Path("bots.py").write_text(f"{BOTS}\ndef seeded(observations, masks, seed=0): ...")
    assert load_agent("bots:Deep", EXPRESS, threads=3).chooser.made[4] == 3
    assert load_agent("bots:Deep", EXPRESS).chooser.made[4] == 1
    assert load_agent("bots:seeded,seed=5", EXPRESS).function.keywords == {"seed": 5}

    class Seedless(ByAction):
        def __init__(self, rules):
            super().__init__("seedless", rules)

    views = some_views(count=200)
    expected = load_agent(ByAction, EXPRESS, 1).act(views)
    for own in (Seedless, Seedless(EXPRESS)):
        assert np.array_equal(load_agent(own, EXPRESS, 1).act(views), expected)


def test_an_existing_path_wins_over_options(folder):
    rules = ALL_TABLES["draw-pairs"]
    shutil.copytree(Path(__file__).parents[2] / "stored" / "run-1", "ppo,greedy=false")
    agent = load_agent("ppo,greedy=false", rules)
    assert (agent.greedy, agent.header.hidden) == (True, (4,))
    assert load_agent("ppo,greedy=false,label=mine", rules).header.hidden == (4,)
    assert load_agent("champion=ppo,greedy=false,samples=5", rules).guide.header.hidden == (4,)


def test_a_seed_in_a_name_outlasts_the_arenas():
    one, two = (
        run_arena([f"ppo,greedy=false,seed={seed}", "heavy"], EXPRESS, 40) for seed in (1, 2)
    )
    assert one.results[0].points_per_round != two.results[0].points_per_round


def test_a_label_names_the_agent_in_every_output(folder, capsys):
    outputs = ["--json=r.json", "--records=r.jsonl", "--report=r.html", "--matches=4"]
    main(["arena", "ppo,greedy=false,label=007", "search,samples=2", *outputs])
    written = json.loads(Path("r.json").read_text())
    record = json.loads(Path("r.jsonl").read_text().splitlines()[0])
    assert written["agents"] == record["agents"] == ["007", "search,samples=2"]
    assert written["given_as"] == {"007": "ppo,greedy=false,label=007"}
    for text in (capsys.readouterr().out, Path("r.html").read_text()):
        assert ("007" in text, "greedy=false" in text) == (True, False)
