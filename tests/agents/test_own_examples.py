"""The examples of one's own code are short, use public names, and work."""

import ast
import importlib
from pathlib import Path

import pytest

from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_env import TABLES
from examples.own.clone_search import clone
from training_helpers import small

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "own").glob("*.py"))
DRAW = TABLES["draw-2"]
pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_short_and_imports_public_names_only(path):
    source = path.read_text(encoding="utf-8")
    assert len(source.splitlines()) <= 100
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dominoes"):
            assert {name.name for name in node.names} <= {
                *importlib.import_module(node.module).__all__
            }


def beats_heavy(agent):
    return run_arena([agent, "heavy"], DRAW, 200).results[0].win_rate_ci[0] > 0.8


def test_the_gru_learns_and_uses_its_memory():
    config = small(network="examples.own.history_gru:HistoryGRU", history="full", steps=50_000)
    learner = train(DRAW, config, "run")
    assert beats_heavy(learner.agent())
    assert learner.network.gru.weight_hh_l0.grad.any()


def test_mirror_descent_learns():
    config = small(algorithm="examples.own.mirror_descent:iterations", steps=100_000)
    assert beats_heavy(train(DRAW, config, "run").agent())


def test_the_playout_search_beats_its_own_policy():
    agents = ["examples.own.playout_search:PlayoutSearch,deals=30", "heavy"]
    assert run_arena(agents, DRAW.replace(max_rounds=1), 300).results[0].points_per_round_ci[0] > 0


def test_a_clone_of_search_beats_the_bot_in_its_records():
    main(["arena", "search@40", "heavy", "--matches=40", "--records=search.jsonl"])
    assert beats_heavy(clone("search.jsonl")[0].play)
