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


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("device") / "run"
    train(EXPRESS, small(steps=1, network=GRU, history=True), path)
    return path


@pytest.mark.parametrize("name", ["ppo", "dmc", "generalist,greedy=false", "champion@4=ppo"])
def test_an_agent_makes_the_same_moves_on_the_cpu_device_as_without_one(name):
    views = some_views(40)
    plain, placed = (load_agent(name + more, EXPRESS, 1) for more in ("", ",device=CPU"))
    assert isinstance(getattr(placed, "guide", placed).policy, players.PolicyOnDevice)
    assert np.array_equal(placed.act(views), plain.act(views))


@pytest.mark.parametrize("name", ["ppo", "dmc", "generalist"])
def test_a_network_gives_the_cpus_scores_on_a_gpu(name, each_gpu):
    views, agent = some_views(300), load_agent(f"{name},device={each_gpu}", EXPRESS)
    expected = load_agent(name, EXPRESS).network_scores(views)
    np.testing.assert_allclose(agent.network_scores(views), expected, rtol=1e-3, atol=1e-3)
    assert agent.act(views[:0]).shape == (0,)


def test_ones_own_network_gives_the_cpus_scores_on_a_gpu(own_run, each_gpu):
    plain, placed = (
        load_agent(own_run, EXPRESS, network=GRU, device=one) for one in (None, each_gpu)
    )
    views = some_views()
    np.testing.assert_allclose(placed.network_scores(views), plain.network_scores(views), atol=1e-3)


@pytest.mark.parametrize(
    "command",
    [
        "arena AGENT counter --matches 4",
        "collect AGENT --decisions 50 --out data.npz",
        "advise --agent AGENT --hand 6-6 6-5 5-4 4-3 3-2 2-1 1-0 --leader 0",
        "exploit AGENT --method search --samples 2 --matches 2 --episode round",
    ],
)
def test_a_command_makes_the_networks_features_on_the_gpu(command, emulated_gpu, folder):
    main([*command.replace("AGENT", "ppo,device=cpu").split(), "--table=express-2"])
    assert emulated_gpu


def test_a_network_on_a_device_can_be_reached_and_exported(own_run, folder):
    agent = load_agent(own_run, EXPRESS, network=GRU, device=torch.device("cpu"))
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
