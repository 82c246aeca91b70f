"""An agent's probabilities, and subclasses of `Agent`."""

from pathlib import Path

import numpy as np
import pytest

from agent_helpers import ByAction, by_action, some_views
from dominoes_agents import Agent, AgentError, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import ALL_TABLES, DominoesError

EXPRESS = ALL_TABLES["express-2"]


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

    views = some_views(8)
    assert load_agent(Both, EXPRESS).probabilities(views) == pytest.approx(
        by_action(*views.observe())
    )


@pytest.mark.parametrize("name", ["random", "heavy", "counter", "ppo", "ppo,greedy=false", "dmc"])
def test_probabilities_are_how_the_agent_really_plays(name):
    views, agent = some_views(8), load_agent(name, EXPRESS, 0)
    repeated = views[np.repeat(np.arange(len(views)), 2000)]
    made = np.eye(49)[agent.act(repeated)].reshape(len(views), -1, 49).mean(axis=1)
    chances = agent.probabilities(views)
    assert chances == pytest.approx(made, abs=0.04)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert not chances[views.observe()[1] == 0].any()


@pytest.mark.parametrize("own", [by_action, ByAction])
def test_ones_own_probabilities_are_sampled_with_the_callers_seed(own):
    views = some_views(8)[np.zeros(4000, int)]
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
        load_agent(lambda *seen: spoil(by_action(*seen)), EXPRESS).act(some_views(8))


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
    view = some_views(8)[0]
    for guide in (by_action, ByAction, "dmc", "search@2"):
        champion = load_agent("champion@4", EXPRESS, 0, policy=guide)
        assert champion.move_values(view).keys() == set(view.legal_moves())


@pytest.mark.parametrize("name", ["ppo", "ppo,greedy=false", "dmc"])
def test_one_forward_pass_gives_a_networks_move_and_its_values(name):
    agent = load_agent(name, "express-2")
    for seed, view in enumerate(some_views(16)):
        agent.reseed(seed)
        move, values = agent.move_and_values(view)
        agent.reseed(seed)
        assert move == agent.choose(view)
        assert list(values.items()) == list(agent.move_values(view).items())
