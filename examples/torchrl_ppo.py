"""TorchRL's PPO on the compiled batch of one-seat games.

TorchRL's PettingZoo wrapper pays a loss on the step of the seat that went out, where the loser is
masked out. The one-seat environment puts that loss on the learner's last transition.
"""

import argparse

import gymnasium
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from dominoes_agents.arena import run_arena

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only check that it runs")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
batches, matches = (1, 20) if args.quick else (60, 4000)
torch.manual_seed(args.seed)
torch.set_num_threads(1)

games = gymnasium.make_vec(
    "dominoes_agents:Dominoes-v0",
    num_envs=256,
    variant="draw",
    opponent="random",
    episode="round",
    reward="points",
    skip_forced=True,
    autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP,
)
highest, actions = games.single_observation_space["observation"].high, games.rules.num_actions


def read(seen):
    observation = torch.tensor(seen["observation"] / highest, dtype=torch.float32)
    mask = torch.tensor(seen["action_mask"] > 0)
    return TensorDict(observation=observation, mask=mask, batch_size=[len(mask)])


class Games(EnvBase):
    """TorchRL's GymWrapper cannot read a batch's last observations where they are dicts."""

    def __init__(self, count):
        super().__init__(batch_size=[count])
        self.observation_spec = Composite(
            observation=Unbounded((count, len(highest))),
            mask=Binary(actions, (count, actions), dtype=torch.bool),
            shape=[count],
        )
        self.action_spec, self.reward_spec = Categorical(actions, (count,)), Unbounded((count, 1))

    def _set_seed(self, seed):
        self.seen, _ = games.reset(seed=seed)

    def _reset(self, tensordict, **kwargs):
        return read(self.seen)  # finished games have dealt again already

    def _step(self, tensordict):
        self.seen, points, terminated, _, _ = games.step(tensordict["action"].numpy())
        reward, done = torch.tensor(points / 20).float()[:, None], torch.tensor(terminated)[:, None]
        return read(self.seen).update({"reward": reward, "done": done, "terminated": done})


env = Games(games.num_envs)
env.set_seed(args.seed)
actor = ProbabilisticActor(
    TensorDictModule(MLP(len(highest), actions, num_cells=[64]), ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(len(highest), 1, num_cells=[64]))
advantage = GAE(gamma=1.0, lmbda=0.9, value_network=critic)
loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
optimizer = torch.optim.Adam(loss.parameters(), lr=3e-3)

frames = {"frames_per_batch": 8192, "total_frames": 8192 * batches}
for batch in Collector(env, actor, **frames, auto_register_policy_transforms=False):
    with torch.no_grad():
        samples = advantage(batch).reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(samples)).split(1024):
            terms = loss(samples[rows])
            optimizer.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimizer.step()


@torch.no_grad()
def trained(observations, masks):
    return actor.get_dist(read({"observation": observations, "action_mask": masks})).mode.numpy()


result = run_arena([trained, "random"], games.rules, matches, seed=args.seed + 10**6).results[0]
print(f"Won {result.describe_win_rate()} of {result.matches} matches against random")
