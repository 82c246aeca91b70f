"""The examples of one's own code use public names, and work."""

import ast
import importlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import train
from dominoes_env import SOLVED_TABLES, TABLES, Layout
from examples.own import partner_pool, ppo_from_scratch, response_oracles
from examples.own.clone_search import clone
from training_helpers import SMALL, small

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "own").glob("*.py"))
DRAW, PAIRS, TINY = TABLES["draw-2"], TABLES["express-pairs"], SOLVED_TABLES["express-tiny"]
pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_imports_public_names_only(path):
    source = path.read_text(encoding="utf-8")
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


def test_ppo_from_scratch_beats_heavy(monkeypatch):
    rollouts = iter(range(1000))  # in place of the clock, so that a slow machine learns as much
    monkeypatch.setattr(ppo_from_scratch, "time", SimpleNamespace(monotonic=rollouts.__next__))
    with torch.random.fork_rng():
        agent = ppo_from_scratch.train(ppo_from_scratch.Args(seconds=40))
    assert run_arena([agent, "heavy"], DRAW, 400).results[0].win_rate_ci[0] > 0.6


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        # Seat 0 moves twice running, and seat 1 is charged while it does.
        ("terminated", [0.5 * 0.3 + 0.5 * (0.5 * 0.4 + 0.5), -1, 0.5 * 0.4 + 0.5, 1, None]),
        ("truncated", [0.5 * 0.3 + 0.5 * 0.4, None, 0.4, None, None]),
    ],
)
def test_ppo_from_scratch_follows_each_seat_and_knows_a_truncation(ending, expected):
    seats, values = torch.tensor([[0, 1, 0, 0, 1]]).T, torch.tensor([[0.1, 0.2, 0.3, 0.4, 9]]).T
    rewards = torch.tensor([[0, 0], [0, 0], [0, 0], [1, -1], [7, -7.0]])[:, None]
    ends = {name: torch.zeros(5, 1, dtype=torch.bool) for name in ("terminated", "truncated")}
    ends[ending][3] = True
    gains, known = ppo_from_scratch.advantages_of(rewards, values, seats, **ends, gae_lambda=0.5)
    returns = [one.item() if has else None for one, has in zip(gains + values, known, strict=True)]
    assert returns == pytest.approx(expected)


def test_mirror_descent_learns():
    config = small(algorithm="examples.own.mirror_descent:iterations", steps=100_000)
    assert beats_heavy(train(DRAW, config, "run").agent())


def test_the_playout_search_beats_its_own_policy():
    agents = ["examples.own.playout_search:PlayoutSearch,deals=30", "heavy"]
    assert run_arena(agents, DRAW.replace(max_rounds=1), 300).results[0].points_per_round_ci[0] > 0


def test_a_clone_of_search_beats_the_bot_in_its_records():
    main(["arena", "search@40", "heavy", "--matches=40", "--records=search.jsonl"])
    assert beats_heavy(clone("search.jsonl")[0].play)


def test_the_gru_trains_under_bfloat16():
    network = "examples.own.history_gru:HistoryGRU"
    config = small(network=network, history=True, bfloat16=True, steps=1, num_envs=8)
    assert train(DRAW, config, "run").network.gru.weight_hh_l0.grad.any()


def test_a_second_head_learns_the_hidden_tiles_while_the_first_learns_to_play():
    code, losses = "examples.own.hidden_tiles", []
    config = small(network=f"{code}:Guesser", algorithm=f"{code}:iterations", steps=80_000)
    learner = train(
        PAIRS, config, report=lambda one: losses.append(one.metrics["train/guess_loss"])
    )
    assert run_arena([learner.agent(), "heavy"], PAIRS, 600).results[0].verdict == "stronger"
    experience = learner.collector(1).collect()
    hands, guesses = experience.hands[:, 1:], learner.outputs(experience)[1].sigmoid()
    seen = Layout(PAIRS).split(experience.observations.numpy())
    assert np.array_equal(hands.sum(dim=2), seen["hand_sizes"][:, 1:])
    assert guesses[hands == 1].mean() > 1.4 * guesses[hands == 0].mean()
    assert losses[-1] < 0.7 * losses[0]


def test_an_agent_learns_beside_a_pool_of_partners_and_meets_a_stranger():
    runs = [partner_pool.train_both("runs", steps=60_000, **SMALL)]
    beside_a_stranger = run_arena([(runs[0][1], "tips"), "heavy+tips"], PAIRS, 1500).results[0]
    assert beside_a_stranger.verdict == "stronger"
    assert partner_pool.compare(runs, "tips", matches=40).agent == "pool"


def test_fictitious_play_nears_the_equilibrium():
    settings = {"episode": "round", "reward": "points", "evaluate": ("exploitability",)}
    config = small(algorithm="examples.own.fictitious_play:iterations", steps=100_000, **settings)
    learner = train(TINY, config, "run")
    first, last = (point["exploitability"]["sampled"] for point in learner.curve)
    assert last < 0.35 * first
    assert learner.state["actions"].shape == learner.state["keys"].shape


def test_response_oracles_near_the_equilibrium():
    found = response_oracles.generations(TINY, "runs", 3, steps=25_000, rounds=2000, **SMALL)
    conceded = [exact_exploitability(agent, TINY).exploitability for _, agent in found]
    assert conceded[-1] < 0.2 * exact_exploitability("random", TINY).exploitability
    cycle = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert response_oracles.equilibrium(cycle) == pytest.approx([0.25, 0.5, 0.25])
