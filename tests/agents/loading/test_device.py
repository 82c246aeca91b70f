"""The option `device`, which runs a trained network on a torch device."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from agent_helpers import some_views
from dominoes_agents import load_agent
from dominoes_agents.arena import Arena
from dominoes_agents.cli import main
from dominoes_agents.learning import export_onnx, train
from dominoes_agents.networks.pytorch import devices, players
from dominoes_env import ALL_TABLES, DominoesError
from training_helpers import small

EXPRESS = ALL_TABLES["express-2"]
GRU = "examples.own.history_gru:HistoryGRU"


@pytest.mark.parametrize("name", ["ppo", "dmc", "generalist,greedy=false", "champion@4=ppo"])
def test_an_agent_makes_the_same_moves_on_the_cpu_device_as_without_one(name):
    views = some_views(40)
    plain, placed = (load_agent(name + more, EXPRESS, 1) for more in ("", ",device=CPU"))
    assert isinstance(getattr(placed, "guide", placed).policy, players.PolicyOnDevice)
    assert np.array_equal(placed.act(views), plain.act(views))


def test_ones_own_network_plays_on_a_device_and_can_be_reached_and_exported(folder):
    trained = train(EXPRESS, small(steps=1, network=GRU, history=True), "run").agent()
    agent, views = load_agent("run", EXPRESS, network=GRU, device=torch.device("cpu")), some_views()
    assert np.array_equal(agent.network_scores(views), trained.network_scores(views))
    assert type(agent.network).__name__ == "HistoryGRU"
    assert export_onnx(load_agent("ppo,device=cpu", EXPRESS), "model.onnx") == 4096


def test_results_record_the_device_and_the_same_weights(folder):
    main(["arena", "ppo,device=cpu", "ppo", "--matches=4", "--json=r.json"])
    [[placed]], [[plain]] = json.loads(Path("r.json").read_text())["provenance"].values()
    assert placed["options"] == plain["options"] | {"device": "cpu"}
    assert placed["weights"] == plain["weights"]


def test_the_arena_plays_more_matches_at_once_for_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "resolve_device", torch.device)
    monkeypatch.setattr(players, "PolicyOnDevice", lambda policy, place: policy)
    blocks = [
        next(Arena([name, "heavy"], EXPRESS, 10_000, episode="round").play())
        for name in ("ppo,device=cpu", "ppo,device=cuda")
    ]
    assert [len(block.games) for block in blocks] == [2048, 10_000]


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("ppo,device=gpu", "cannot use device 'gpu'"),
        ("ppo,device=cuda:99", "cannot use device 'cuda:99'"),
        ("ppo,device=meta", "cannot use device 'meta'"),
        ("counter,device=cpu", "counter has no option 'device'"),
        ("search,device=cpu", "search has no option 'device'"),
        ("champion,Device=cpu", "Leave device out, or add race=false"),
    ],
)
def test_a_device_that_cannot_be_used_is_refused(name, refusal):
    with pytest.raises(DominoesError, match=refusal):
        load_agent(name, EXPRESS)
