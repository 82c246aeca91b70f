"""Every kernel that a device launches compiles for a GPU, and the features there are the CPU's."""

import ast
import importlib
import inspect
import pkgutil
from typing import get_args

import numba
import numpy as np
import pytest
import torch

import dominoes_agents
import dominoes_env
from dominoes_agents.learning import TensorEnv, train
from dominoes_agents.learning.rollout import behaviour
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.encoder import Encoder, Inputs
from dominoes_agents.networks.playouts import observe_games
from dominoes_agents.networks.pytorch.devices import kernel_device, resolve_device
from dominoes_env import ALL_TABLES, DominoesError, Rules, VectorEnv
from dominoes_env.engine.observation import observe_views
from dominoes_env.house_rules import random_rules
from dominoes_env.jit import RowKernel
from dominoes_env.jit.backend import is_plain
from dominoes_env.match.observation import layout_of
from ptx_helpers import assemble, checked_ptx
from training_helpers import small

GAMES = 150
RULES = ALL_TABLES | {f"random-{seed}": random_rules(seed) for seed in range(6)}
on_many_rules = pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
ONLY_ON_THE_CPU = {behaviour._draw_by_softmax}
# Between them, these launch every kernel of the trainer.
TRAININGS = [
    {"algorithm": "ppo", "opponents": ("counter", "heavy", "self"), "mix": ("fives-2",)},
    {"algorithm": "playouts", "opponents": ("random",), "shaping": lambda step: step.mover},
    {"algorithm": "playouts", "reward": "points", "episode": "round"},
]


def games_in_play(rules, device):
    """The kernels' device, the games on it, and a NumPy batch of the same games with its step."""
    kernels = kernel_device(resolve_device(device))
    envs = VectorEnv(rules, GAMES, 3)
    envs.reset()
    for _ in range(37):
        batch = envs.step(envs.sample_actions())
    return kernels, kernels.upload(envs.games), envs, batch


def assert_same_bytes(tensor, array):
    assert tensor.shape == array.shape
    assert tensor.cpu().numpy().tobytes() == array.tobytes()


@on_many_rules
def test_the_encoder_gives_the_rows_of_the_cpu(each_gpu, rules):
    kernels, games, envs, batch = games_in_play(rules, each_gpu)
    by_column, masks = observe_games(envs.layout, games, kernels.arange(GAMES), kernels)
    assert_same_bytes(by_column, batch.observation)
    assert_same_bytes(masks, batch.action_mask)
    for inputs in get_args(Inputs):
        encoder = Encoder(rules, inputs)
        expected = encoder.rows(batch.observation, batch.action_mask)
        for observations in (by_column, by_column.contiguous()):
            rows = encoder.rows_at(observations, kernels.nonzero(masks), kernels)
            assert_same_bytes(rows, expected)


@on_many_rules
def test_the_critic_gets_the_rows_of_the_cpu(each_gpu, rules):
    kernels, games, envs, _ = games_in_play(rules, each_gpu)
    chosen = np.arange(GAMES)[::-2].copy()
    for sight, mixed in [("seat", False), ("hands", False), ("hands", True)]:
        encoder = CriticEncoder(rules, sight, mixed)
        rows = encoder(games, kernels.upload(chosen), kernels)
        assert_same_bytes(rows, encoder(envs.games, chosen))


@pytest.mark.parametrize("count_ends", [False, True])
@pytest.mark.parametrize("max_pip", range(1, 10))
def test_nothing_is_written_outside_an_observation_or_a_mask(each_device, max_pip, count_ends):
    for players in (2, 3, 4)[: 2 if max_pip == 1 else None]:
        rules = Rules.preset("draw", players, max_pip=max_pip, hand_size=1, count_ends=count_ends)
        kernels, _, envs, batch = games_in_play(rules, each_device)
        expected, margin = (batch.observation, batch.action_mask), 40
        if kernels.is_gpu:  # where a row that is too long runs into further columns
            sizes = [(GAMES, one.shape[1] + margin) for one in expected]
            buffers = [kernels.zeros(size, np.int8, by_column=True) + 99 for size in sizes]
            outputs = [buffer[:, :-margin] for buffer in buffers]
        else:
            buffers = [kernels.zeros(one.size + margin, np.int8) + 99 for one in expected]
            outputs = [buffer[:-margin].view(GAMES, -1) for buffer in buffers]
        views = kernels.upload(envs.views().records)
        kernels.run(observe_views, GAMES, views, layout_of(rules).offsets, *outputs)
        for buffer, output, array in zip(buffers, outputs, expected, strict=True):
            assert_same_bytes(output, array)
            assert (buffer[..., -margin:] == 99).all()


def test_a_tensor_on_another_device_is_refused_before_a_kernel_follows_its_address(each_gpu):
    envs = TensorEnv("draw-2", 4, device=each_gpu)
    envs.reset()
    with pytest.raises(DominoesError, match="a tensor is on meta"):
        envs.advance(torch.zeros(4, dtype=torch.int64, device="meta"))


def kernels_given_to_devices():
    """What the source passes to any `launcher` or `run`, found without running it."""
    found = set()
    for package in (dominoes_env, dominoes_agents):
        for listed in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if listed.name.endswith("__main__"):
                continue
            module = importlib.import_module(listed.name)
            for node in ast.walk(ast.parse(inspect.getsource(module))):
                match node:
                    case ast.Call(ast.Attribute(attr="launcher" | "run"), [first, *_]):
                        found.add(member_named(module, first))
    return found - {None}


def member_named(module, expression):
    member = module
    for name in ast.unparse(expression).split("."):
        member = getattr(member, name, None)
    return member if isinstance(member, RowKernel) else None


def test_every_kernel_that_a_device_launches_compiles_for_a_gpu(emulated_gpu, folder):
    for check in (True, False):
        envs = TensorEnv("draw-2", 3, device="cpu", check=check, history=True)
        envs.reset(), envs.step(envs.sample_actions()), envs.state()
    for settings in TRAININGS:
        train("express-2", small(steps=1, num_envs=8, rollout_steps=16, **settings))

    launched = [kernel for kernel, _ in emulated_gpu]
    missed = kernels_given_to_devices() ^ set(launched) ^ ONLY_ON_THE_CPU
    assert [kernel.function.__name__ for kernel in missed] == []
    assert len(launched) == len(set(launched)), "a kernel's types changed from call to call"
    for kernel, signature in emulated_gpu:
        if usage := assemble(checked_ptx(kernel, signature), folder):
            print(kernel.function.__name__, usage)  # for `pytest -s`
            # The plain backend optimises for the CPU first, which costs a GPU registers.
            assert not usage["spills"] or is_plain(numba.__version__), kernel.function.__name__
