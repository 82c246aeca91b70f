"""sb3-contrib's MaskablePPO on the one-seat environment, whose `action_masks()` it calls."""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformObservation, TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from dominoes_agents.arena import run_arena
from dominoes_env import Layout, Rules

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only check that it runs")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
steps, matches = (1, 20) if args.quick else (200_000, 4000)
torch.set_num_threads(1)

rules = Rules.preset("draw", players=2)
highest = Layout(rules).observation_space()["observation"].high.astype(np.float32)


def make_env():
    env = gymnasium.make(
        "dominoes_agents:Dominoes-v0",
        rules=rules,
        opponent="random",
        episode="round",
        reward="points",
        skip_forced=True,
    )
    scaled = gymnasium.spaces.Box(0, 1, highest.shape)
    env = TransformObservation(env, lambda seen: seen["observation"] / highest, scaled)
    return TransformReward(env, lambda points: points / 20)


envs = DummyVecEnv([make_env] * 32)
settings = {"n_steps": 128, "batch_size": 512, "n_epochs": 3, "learning_rate": 2e-3}
model = MaskablePPO("MlpPolicy", envs, seed=args.seed, device="cpu", **settings).learn(steps)


def trained(observations, masks):
    return model.predict(observations / highest, action_masks=masks > 0, deterministic=True)[0]


result = run_arena([trained, "random"], rules, matches, seed=args.seed + 10**6).results[0]
print(f"Won {result.describe_win_rate()} of {result.matches} matches against random")
