"""ONNX models that an earlier release exported. Never regenerate the samples."""

from pathlib import Path

import numpy as np

from agent_helpers import some_views
from dominoes_agents import load_agent
from dominoes_env import ALL_TABLES

STORED = Path(__file__).parent


def test_a_model_of_format_1_scores_as_the_run_that_it_came_from():
    rules = ALL_TABLES["draw-pairs"]
    model, run = (load_agent(STORED / name, rules) for name in ("model-1.onnx", "run-1"))
    views = some_views(rules=rules)
    np.testing.assert_allclose(model.network_scores(views), run.network_scores(views), atol=1e-5)


def test_a_model_of_a_users_network_with_a_history_still_makes_its_moves():
    agent = load_agent(STORED / "model-1-history.onnx", "express-2")
    assert agent.act(some_views(16)).tolist() == [
        19,
        9,
        43,
        36,
        30,
        46,
        3,
        28,
        7,
        16,
        24,
        4,
        18,
        8,
        24,
        7,
    ]
