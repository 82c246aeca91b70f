"""Torch keeps to the cores that are free, and is left as it was found."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import train
from dominoes_agents.networks.pytorch import threads
from dominoes_env import ALL_TABLES
from training_helpers import small, weights

pytestmark = pytest.mark.usefixtures("folder", "three_threads")
EXPRESS = ALL_TABLES["express-2"]


@pytest.fixture
def three_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(usual)


class Counting(nn.Linear):
    seen = None

    def forward(self, observations, masks):
        Counting.seen.append(torch.get_num_threads())
        return super().forward(observations)


@pytest.mark.parametrize(
    ("idle", "ours", "free"), [(0, 4, 4), (2.9, 1, 4), (0, 1.33, 1), (1, 1.4, 2), (0, 0.4, 1)]
)
def test_a_core_is_free_if_it_was_idle_or_ours(monkeypatch, idle, ours, free):
    clock = SimpleNamespace(now=0)
    clock.monotonic, clock.process_time = lambda: clock.now, lambda: clock.now * ours
    monkeypatch.setattr(threads, "time", clock)
    cores = lambda percpu: [SimpleNamespace(idle=clock.now * one) for one in (idle, 1)]  # noqa: E731
    monkeypatch.setattr(threads.psutil, "cpu_times", cores)
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: {0}, raising=False)
    meter, clock.now = threads._FreeCores(), 10
    assert meter() == free


@pytest.mark.parametrize(
    ("fixed", "free", "used"), [(None, 1, 1), (None, 2, 2), (None, 8, 3), (2, 1, 2)]
)
def test_a_users_network_trains_and_plays_on_the_free_cores(monkeypatch, fixed, free, used):
    monkeypatch.setattr(threads, "free_cores", lambda: free)
    monkeypatch.setattr(Counting, "seen", [])
    train(EXPRESS, small(network=Counting, threads=fixed, steps=1, rollout_steps=8), "run")
    assert (set(Counting.seen), torch.get_num_threads()) == ({used}, 3)
    agent, Counting.seen = load_agent("run", EXPRESS, network=Counting), []
    run_arena([agent, "heavy"], EXPRESS, 2)
    assert (set(Counting.seen), torch.get_num_threads()) == ({min(free, 3)}, 3)


def test_the_built_in_network_learns_the_same_on_any_threads_and_keeps_torch_to_one():
    seen = set()

    def counted(learner, collector):
        from dominoes_agents.learning.ppo import iterations

        for metrics in iterations(learner, collector):
            seen.add(torch.get_num_threads())
            yield metrics

    for name, count in (("one", 1), ("two", 2), ("all", None)):
        train(EXPRESS, small(algorithm=counted, threads=count, num_envs=512, steps=1), name)
    assert seen == {1}
    assert all(torch.equal(weights("one"), weights(name)) for name in ("two", "all"))
