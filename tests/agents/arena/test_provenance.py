"""Results say what played, and agents that sample follow the arena's seed."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
import torch

from dominoes_agents import Agent, load_agent
from dominoes_agents.arena import provenance_of, run_arena
from dominoes_env import ALL_TABLES

EXPRESS = ALL_TABLES["express-2"]
RUN = Path(__file__).parents[2] / "stored" / "run-1"


def recorded(agent, rules=EXPRESS):
    standings = run_arena({"it": agent}, rules, 2, against=["heavy"], episode="round")
    [[provenance]] = json.loads(json.dumps(standings.to_dict(), allow_nan=False))["provenance"][
        "it"
    ]
    return provenance


def test_one_checkpoint_under_one_name_is_told_apart_by_its_options():
    greedy, sampled = (recorded(load_agent("ppo", EXPRESS, greedy=one)) for one in (True, False))
    assert (greedy["options"], sampled["options"]) == ({"greedy": True}, {"greedy": False})
    assert greedy["weights"] == sampled["weights"] != recorded("dmc")["weights"]
    assert recorded("heavy,seed=3") == {"agent": "heavy", "options": {"seed": 3}, "weights": None}
    assert recorded("search@2")["options"] == {"samples": 2}


def test_champion_records_its_guide():
    champion, guide = recorded("champion@2=ppo,greedy=false"), recorded("ppo")
    assert champion["weights"] == guide["weights"]
    options = champion["options"]
    assert (options["samples"], options["weigh_deals"]) == (2, True)
    assert options["policy"]["options"] == {"greedy": False}


def test_champions_digest_covers_its_small_networks_too():
    names = "generalist", "champion", "champion,weigh_deals=false"
    assert len({recorded(name)["weights"] for name in names}) == 3
    assert recorded("champion")["options"]["policy"] == recorded("generalist")


def test_the_digest_is_of_the_weights_and_not_of_their_file():
    rules = ALL_TABLES["draw-pairs"]
    agent = load_agent(RUN / "checkpoint.safetensors", rules)
    assert provenance_of(agent).weights == recorded(RUN, rules)["weights"]
    next(iter(agent.named_weights()))[1].flat[0] += 1e-3
    assert provenance_of(agent).weights != recorded(RUN, rules)["weights"]


class Liking(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.register_buffer("likes", torch.rand(49, generator=torch.Generator().manual_seed(seed)))

    def forward(self, observations, masks):
        weights = self.likes * torch.from_numpy(masks)
        return weights / weights.sum(dim=1, keepdim=True)


class Holder:
    def __init__(self, module):
        self.ensemble = [module]

    def act(self, observations, masks):
        return self.ensemble[0](observations, masks)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda module: module.forward,
        lambda module: Holder(module).act,
        lambda module: lambda observations, masks: module(observations, masks),
        lambda module: functools.partial(Liking.forward, module),
    ],
)
def test_ones_own_torch_module_is_found_however_it_is_held(wrap):
    first, other = (recorded(wrap(Liking(seed)))["weights"] for seed in (1, 2))
    assert first == recorded(Liking(1))["weights"] != other


def test_ones_own_options_are_recorded_with_their_defaults(folder):
    Path("own.py").write_text(
        "class Deep:\n"
        "    def __init__(self, rules, seed, depth=1, limit=float('inf'), key=len): pass\n"
        "    def choose(self, view): return view.legal_moves()[0]\n"
        "def first(observations, masks, heat=0.5, fast=True): return masks.argmax(axis=1)\n"
    )
    assert recorded("own:Deep,depth=3")["options"] == {"depth": 3, "limit": "inf", "key": "<len>"}
    assert recorded("own:first,fast=no")["options"] == {"heat": 0.5, "fast": False}


class Dicing(Agent):
    def choose(self, view):
        return view.legal_moves()[self._random.integers(len(view.legal_moves()))]


@pytest.mark.parametrize("agent", ["ppo,greedy=false", Liking(0), Dicing("dicing", EXPRESS)])
def test_an_agent_that_samples_follows_the_arenas_seed(agent):
    first, again = (run_arena([agent, agent], EXPRESS, 20, seed=1).results[0] for _ in range(2))
    assert first == again
    assert np.ptp(first.points_per_round_ci) > 1  # a policy that never varied would tie with itself
