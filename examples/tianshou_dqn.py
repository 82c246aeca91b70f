"""Tianshou's DQN on the one-seat environment.

Tianshou's multi-agent code gives a seat the rewards of its own steps, but a round is mostly lost
on another seat's step. The one-seat environment puts that loss on the learner's last transition.
"""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, MultiBinary
from gymnasium.wrappers import TransformObservation, TransformReward
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from dominoes_agents.arena import run_arena
from dominoes_env import Layout, Rules

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only check that it runs")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
steps, matches = (1024, 20) if args.quick else (200_000, 4000)
np.random.seed(args.seed)
torch.manual_seed(args.seed)
torch.set_num_threads(1)

rules = Rules.preset("draw", players=2)
highest = Layout(rules).observation_space()["observation"].high.astype(np.float32)


def rename(seen):
    """Tianshou's Q-learning policies look for the keys `obs` and `mask`."""
    return {"obs": seen["observation"] / highest, "mask": seen["action_mask"] > 0}


def make_env():
    env = gymnasium.make(
        "dominoes_agents:Dominoes-v0",
        rules=rules,
        opponent="random",
        episode="round",
        reward="points",
        skip_forced=True,
    )
    space = Dict(obs=Box(0, 1, highest.shape), mask=MultiBinary(rules.num_actions))
    return TransformReward(TransformObservation(env, rename, space), lambda points: points / 20)


envs = DummyVectorEnv([make_env] * 64)
envs.seed(args.seed)
network = Net(state_shape=highest.shape, action_shape=rules.num_actions, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=envs.action_space[0], eps_training=0.5)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), n_step_return_horizon=2)
collector = Collector(dqn, envs, VectorReplayBuffer(steps, len(envs)), exploration_noise=True)
collector.reset()

# Tianshou's trainer scans the whole buffer after each collection, which would take most of the run.
with policy_within_training_step(policy):
    for _ in range(steps // 1024):
        collector.collect(n_step=1024)
        for _ in range(6):
            dqn.update(collector.buffer, sample_size=1024)


@torch.no_grad()
def trained(observations, masks):
    return policy(
        Batch(obs=rename({"observation": observations, "action_mask": masks}), info={})
    ).act


result = run_arena([trained, "random"], rules, matches, seed=args.seed + 10**6).results[0]
print(f"Won {result.describe_win_rate()} of {result.matches} matches against random")
