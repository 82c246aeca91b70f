"""Options in an agent's name, probabilities, and subclasses of `Agent`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import Agent, AgentError, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import ALL_TABLES, DominoesError, VectorEnv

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


def some_views(rules=EXPRESS, count=8):
    envs = VectorEnv(rules, count, seed=0, skip_forced=True)
    envs.reset()
    for _ in range(5):
        envs.step(envs.sample_actions())
    return envs.views()


def test_options_follow_the_name_as_the_keywords_that_they_stand_for(folder):
    Path("bots.py").write_text(BOTS)
    deep = load_agent("bots:Deep,depth=03, rate=1e-2,fast=no,mode=07,threads=4,limit=None", EXPRESS)
    assert deep.chooser.made == (3, 0.01, False, "07", 4, None)
    assert type(deep.chooser.made[0]) is int
    assert load_agent("bots:Deep,depth=3", EXPRESS, depth=4).chooser.made[0] == 4
    views = some_views()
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


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Rules.preset('drow')", r"(?s)cannot load own:Own: .*'drow'.*own.py, line 4, in <module>"),
        (
            "class Own:\n def choose(self, view): view.find_move('9-9')",
            r"(?s)own:Own raised.*in choose",
        ),
        ("class Own(Agent):\n def score(self, views): return views.observe()[1] * nan", "no NaN"),
        ("class Own(Agent):\n def __init__(self): pass", r"own:Own must call super"),
    ],
)
def test_a_fault_in_ones_own_agent_is_named_with_its_place(folder, code, message):
    imports = (
        "from math import nan\nfrom dominoes_agents import Agent\nfrom dominoes_env import Rules\n"
    )
    Path("own.py").write_text(imports + code)
    with pytest.raises(SystemExit, match=message):
        main(["arena", "own:Own", "heavy"])


def test_an_agent_that_chooses_keeps_its_own_probabilities():
    class Both(ByAction):
        def choose(self, view):
            return view.legal_moves()[0]

    views = some_views()
    assert load_agent(Both, EXPRESS).probabilities(views) == pytest.approx(
        by_action(*views.observe())
    )


def test_a_label_names_the_agent_in_every_output(folder, capsys):
    outputs = ["--json=r.json", "--records=r.jsonl", "--report=r.html", "--matches=4"]
    main(["arena", "ppo,greedy=false,label=007", "search,samples=2", *outputs])
    written = json.loads(Path("r.json").read_text())
    record = json.loads(Path("r.jsonl").read_text().splitlines()[0])
    assert written["agents"] == record["agents"] == ["007", "search,samples=2"]
    assert written["given_as"] == {"007": "ppo,greedy=false,label=007"}
    for text in (capsys.readouterr().out, Path("r.html").read_text()):
        assert ("007" in text, "greedy=false" in text) == (True, False)


@pytest.mark.parametrize("name", ["random", "heavy", "counter", "ppo", "ppo,greedy=false", "dmc"])
def test_probabilities_are_how_the_agent_really_plays(name):
    views, agent = some_views(), load_agent(name, EXPRESS, 0)
    repeated = views[np.repeat(np.arange(len(views)), 2000)]
    made = np.eye(49)[agent.act(repeated)].reshape(len(views), -1, 49).mean(axis=1)
    chances = agent.probabilities(views)
    assert chances == pytest.approx(made, abs=0.04)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert not chances[views.observe()[1] == 0].any()


def by_action(observations, masks):
    weights = masks * np.arange(1.0, masks.shape[1] + 1)
    return weights / weights.sum(axis=1, keepdims=True)


class ByAction(Agent):
    def probabilities(self, views):
        return by_action(*views.observe())


@pytest.mark.parametrize("own", [by_action, ByAction])
def test_ones_own_probabilities_are_sampled_with_the_callers_seed(own):
    views = some_views()[np.zeros(4000, int)]
    first, again, other = (load_agent(own, EXPRESS, seed).act(views) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert np.bincount(first, minlength=49) / 4000 == pytest.approx(
        by_action(*views.observe())[0], abs=0.03
    )
    assert run_arena([own, "heavy"], EXPRESS, 20) == run_arena([own, "heavy"], EXPRESS, 20)
    assert load_agent(own, EXPRESS).move_values(views[0]).keys() == set(views[0].legal_moves())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda chances: chances * np.nan, "be finite"),
        (lambda chances: chances * 3, "add up to 1"),
        (lambda chances: np.roll(chances, 1, axis=1), "be 0 for illegal moves"),
        (lambda chances: chances[:, :7], r"have shape \(8, 49\)"),
    ],
)
def test_what_are_no_probabilities_is_refused(spoil, message):
    with pytest.raises(AgentError, match=f"probabilities must {message}"):
        load_agent(lambda *seen: spoil(by_action(*seen)), EXPRESS).act(some_views())


def test_a_subclass_with_no_method_says_which_it_needs():
    class Empty(Agent):
        pass

    with pytest.raises(DominoesError, match="must implement score, probabilities or act"):
        run_arena([Empty, "heavy"], EXPRESS, 4)


def test_champion_improves_on_a_bot_and_takes_any_agent_with_probabilities():
    result = run_arena(["champion@24=heavy", "heavy"], EXPRESS.replace(max_rounds=1), 600).results[
        0
    ]
    assert result.points_per_round_ci[0] > 0
    view = some_views()[0]
    for guide in (by_action, ByAction, "dmc", "search@2"):
        champion = load_agent("champion@4", EXPRESS, 0, policy=guide)
        assert champion.move_values(view).keys() == set(view.legal_moves())
