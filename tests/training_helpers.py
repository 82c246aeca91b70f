"""Training runs that take a second."""

import socket
from pathlib import Path

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import read_config
from dominoes_agents.networks.pytorch.weights import read_checkpoint

TRAIN_PY = str(Path(__file__).parents[1] / "train.py")
SMALL = {"num_envs": 64, "minibatches": 4, "evaluations": 1, "evaluation_matches": 4, "threads": 1}
SMALL_OPTIONS = ["--variant=express", "--matches=0"]
SMALL_OPTIONS += [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def small(**settings):
    return Config(**SMALL | {"algorithm": "ppo", "steps": 8000} | settings)


def config_in(path):
    """The `Config` that a file holds, and the keywords of its rules."""
    stored = read_config(Path(path))
    return Config(**stored.settings), stored.rules


def weights(run):
    return read_checkpoint(Path(run, "policy.safetensors"))[1]["policy.scorer.0.weight"]


def steps_of(run):
    return read_checkpoint(Path(run, "checkpoint.safetensors"))[0].steps


def torchrun():
    """Python's arguments that start two processes, which meet on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    return ["-m", "torch.distributed.run", "--nproc-per-node=2", *address]
