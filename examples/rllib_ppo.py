"""RLlib's PPO in self-play on the PettingZoo environment, with two env runners on a local Ray.

For a cluster, call `ray.init(address="auto")` in place of `local_ray()`, and add env runners.
"""

import argparse
import contextlib
import os
import site
import tempfile
from pathlib import Path

# Ray reads these on import. The first keeps it on the loopback address, on Linux too.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import dominoes_env
from dominoes_agents.arena import run_arena

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only check that it runs")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
iterations, batch_size, matches = (1, 256, 20) if args.quick else (25, 4096, 4000)
torch.set_num_threads(1)
rules = dominoes_env.Rules.preset("draw", players=2)


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.register_buffer("highest", torch.tensor(self.observation_space["observation"].high))
        self.body = nn.Sequential(nn.Linear(len(self.highest), 64), nn.Tanh())
        self.policy, self.value = nn.Linear(64, self.action_space.n), nn.Linear(64, 1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.policy(self.body(seen["observation"] / self.highest))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return 20 * self.value(self.body(batch[Columns.OBS]["observation"] / self.highest))[..., 0]


@contextlib.contextmanager
def local_ray():
    # Even with usage statistics off, Ray asks the clouds' metadata addresses where it runs,
    # unless it finds this file. A throwaway home spares the real one; Windows reads USERPROFILE.
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ |= {"PYTHONUSERBASE": site.getuserbase(), "HOME": home, "USERPROFILE": home}
        with ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=2**28):
            yield


config = (
    PPOConfig()
    .environment("dominoes", disable_env_checking=True)  # its check ignores masks
    .env_runners(num_env_runners=2, num_envs_per_env_runner=16, batch_mode="complete_episodes")
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
    .training(train_batch_size_per_learner=batch_size, minibatch_size=256, num_epochs=2, lr=2e-3)
    .training(vf_clip_param=10_000, vf_loss_coeff=1 / 20**2, use_kl_loss=False)  # values in points
    .debugging(seed=args.seed)
)
with local_ray():
    options = {"episode": "round", "reward": "points"}
    register_env("dominoes", lambda _: PettingZooEnv(dominoes_env.raw_env(rules, **options)))
    algorithm = config.build_algo()
    for _ in range(iterations):
        algorithm.train()
    module = algorithm.get_module("shared")
    algorithm.stop()


def trained(observations, masks):
    seen = {"observation": torch.tensor(observations), "action_mask": torch.tensor(masks)}
    outputs = module.forward_inference({Columns.OBS: seen})
    return outputs[Columns.ACTION_DIST_INPUTS].argmax(-1).numpy()


result = run_arena([trained, "random"], rules, matches, seed=args.seed + 10**6).results[0]
print(f"Won {result.describe_win_rate()} of {result.matches} matches against random")
