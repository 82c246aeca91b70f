"""Training in several processes, under `torchrun`."""

import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch

from dominoes_agents.learning import train
from dominoes_agents.learning.optim import cluster
from dominoes_env import TABLES
from training_helpers import SMALL, SMALL_OPTIONS, TRAIN_PY, small, steps_of, torchrun, weights

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("device", "nccl", "backend"),
    [("cpu", True, "gloo"), ("cuda", True, "cpu:gloo,cuda:nccl"), ("cuda", False, "gloo")],
)
def test_the_process_group_has_a_backend_for_cpu_tensors(monkeypatch, device, nccl, backend):
    library = mock.Mock(**{"is_nccl_available.return_value": nccl})
    library.is_initialized.return_value = False
    library.rendezvous.return_value = iter([(mock.Mock(), 1, 2)])
    monkeypatch.setattr(cluster, "distributed", library)
    with cluster.joined(torch.device(device)):
        library.init_process_group.assert_called_once_with(
            backend, store=mock.ANY, rank=1, world_size=2
        )


def test_two_processes_train_one_network():
    Path("both.py").write_text(
        "import os, torch\n"
        "from dominoes_agents.cli import main, train\n"
        "real = train.train\n"
        "def keep(*arguments, **options):\n"
        "    learner = real(*arguments, **options)\n"
        "    print(learner.network.scorer[0].weight.tolist(), file=open(os.environ['RANK'], 'w'))\n"
        "    return learner\n"
        "train.train = keep\n"
        f"import runpy; runpy.run_path({TRAIN_PY!r}, run_name='__main__')\n"
    )
    options = [*SMALL_OPTIONS, "--steps=1", "--out=run"]
    subprocess.run([sys.executable, *torchrun(), "both.py", *options], check=True)
    assert Path("0").read_text() == Path("1").read_text() == f"{weights('run').tolist()}\n"
    alone = train(TABLES["express-2"], small(steps=1), "alone")
    assert steps_of("run") == pytest.approx(2 * alone.steps, rel=0.05)
    assert not torch.equal(weights("run"), weights("alone"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the names of threads from /proc")
def test_no_thread_of_the_process_group_outlives_training():
    # One that is still at work when Python exits aborts the process, though only now and then.
    Path("threads.py").write_text(
        "import gc, pathlib\n"
        "from dominoes_agents.learning import Config, train\n"
        "from dominoes_env import TABLES\n"
        "def workers():\n"
        "    names = pathlib.Path('/proc/self/task').glob('*/comm')\n"
        "    return sum('gloo' in name.read_text() for name in names)\n"
        "gc.disable()\n"
        "during = []\n"
        f"config = Config(steps=1, **{SMALL})\n"
        "count = lambda learner: during.append(workers())\n"
        "learner = train(TABLES['express-2'], config, 'run', report=count)\n"
        "assert all(during) and not workers(), (during, workers())\n"
    )
    subprocess.run([sys.executable, *torchrun(), "threads.py"], check=True)


def test_one_launch_trains_one_run_after_another():
    Path("seeds.py").write_text(
        "from dominoes_agents.learning import Config, train\n"
        "from dominoes_env import TABLES\n"
        "for seed in range(3):\n"
        f"    train(TABLES['express-2'], Config(steps=1, seed=seed, **{SMALL}), f'run{{seed}}')\n"
    )
    subprocess.run([sys.executable, *torchrun(), "seeds.py"], check=True)
    assert not torch.equal(weights("run1"), weights("run2"))


SHARED = """
import os, torch
from torch import nn
from dominoes_agents.learning import Config, train
from dominoes_env import TABLES

class Heads(nn.Module):
    '''Tables that draw use one head, and the others another.'''
    def __init__(self, observation_size, num_actions, rules):
        super().__init__()
        self.heads, self.head = nn.ModuleList(nn.Linear(7, 1) for _ in range(3)), rules.drawing

    def forward(self, observations, masks):
        return self.heads[self.head](observations[:, :7]) * torch.arange(masks.shape[1])

def directly(learner, collector):
    extra = learner.add_module("extra", nn.Linear(4, 4))
    while True:
        for batch in collector.collect().minibatches():
            scores = learner.network(batch.observations, batch.masks)
            learner.descend(batch.taken(scores).sin().mean() + extra(batch.returns[:4]).sum())
        yield {}

common = {"network": Heads, "steps": 1, "evaluation_matches": 2, "rollout_steps": 8, "num_envs": 65}
settings = {"mix": {"random_rules": 64, "partners": ("tips",)}, "direct": {"algorithm": directly}}
for name, own in settings.items():
    config = Config(**common | own, episode="round", reward="points", evaluate=("random",))
    learner = train(TABLES["express-pairs"], config, name)
    moved = {key for key, one in learner.optimiser.state().items() if one.any() and "heads" in key}
    heads = sorted({key.split(".")[3] for key in moved})
    weights = [one.tolist() for one in learner.optimiser.parameters]
    print(heads, weights, file=open(name + os.environ["RANK"], "w"))
"""


def test_processes_stay_alike_whichever_modules_and_tables_each_one_uses():
    Path("shared.py").write_text(SHARED)
    subprocess.run([sys.executable, *torchrun(), "shared.py"], check=True, timeout=600)
    for name, heads in (("mix", "['0', '1']"), ("direct", "['0']")):
        assert Path(f"{name}0").read_text() == Path(f"{name}1").read_text()
        assert Path(f"{name}0").read_text().startswith(heads)


SPAWNED = f"""
import torch
from torch import distributed
from dominoes_agents.learning import Config, train

def work(rank):
    store = distributed.FileStore("store", 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    deals, reports = [], []

    def note_deals(learner, collector):
        while True:
            experience = collector.collect()
            deals.append(experience.observations.sum().item())
            learner.descend(learner.critic_loss(experience))
            yield

    config = Config(algorithm=note_deals, steps=1, **{SMALL})
    train("express-2", config, "run", report=reports.append)
    print(deals[0], len(reports), distributed.is_initialized(), file=open(str(rank), "w"))
    distributed.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=2)
"""


def test_in_a_users_own_process_group_each_rank_has_its_own_deals_and_the_first_one_writes():
    Path("spawned.py").write_text(SPAWNED)
    subprocess.run([sys.executable, "spawned.py"], check=True, timeout=600)
    (deals, *first), (other_deals, *second) = (Path(rank).read_text().split() for rank in "01")
    assert deals != other_deals
    assert (first, second) == (["1", "True"], ["0", "True"])
