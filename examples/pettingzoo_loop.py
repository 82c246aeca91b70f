"""Self-play policy gradient in plain PyTorch, on the ordinary PettingZoo loop."""

import argparse

import numpy as np
import torch
from torch import nn

import dominoes_env
from dominoes_agents.arena import run_arena

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only check that it runs")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
updates, rounds_an_update, matches = (2, 8, 20) if args.quick else (250, 64, 4000)
torch.manual_seed(args.seed)
torch.set_num_threads(1)

env = dominoes_env.env(variant="draw", players=2, episode="round", reward="points")
env.reset(seed=args.seed)
highest = torch.tensor(env.observation_space("player_0")["observation"].high)
network = nn.Sequential(nn.Linear(len(highest), 64), nn.Tanh(), nn.Linear(64, 49 + 1))
optimizer = torch.optim.Adam(network.parameters(), lr=5e-3)


def forward(observations, masks):
    """The legal moves' logits, and the position's value."""
    outputs = network(torch.as_tensor(observations) / highest)
    return outputs[..., :-1].masked_fill(torch.as_tensor(masks) == 0, -1e9), outputs[..., -1]


@torch.no_grad()
def play_round():
    """Each choice made, as (observation, mask, action, what its seat earned in the round)."""
    env.reset()
    choices, returns = [], dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        # last() gives all that a seat earned since it moved, on others' turns too.
        seen, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        observation, mask = seen["observation"], seen["action_mask"]
        action = None if terminated or truncated else mask.argmax()
        if mask.sum() > 1:
            action = torch.multinomial(forward(observation, mask)[0].softmax(-1), 1).item()
            choices.append((agent, observation, mask, action))
        env.step(action)
    return [(*choice, np.float32(returns[agent] / 20)) for agent, *choice in choices]


for _ in range(updates):
    samples = [sample for _ in range(rounds_an_update) for sample in play_round()]
    columns = zip(*samples, strict=True)
    observations, masks, actions, returns = (torch.tensor(np.array(column)) for column in columns)
    logits, values = forward(observations, masks)
    policy, advantages = torch.distributions.Categorical(logits=logits), returns - values
    gain = policy.log_prob(actions) * advantages.detach() + 0.01 * policy.entropy()
    optimizer.zero_grad()
    (0.5 * advantages**2 - gain).mean().backward()
    optimizer.step()


@torch.no_grad()
def trained(observations, masks):
    return forward(observations, masks)[0].argmax(-1).numpy()


result = run_arena([trained, "random"], env.rules, matches, seed=args.seed + 10**6).results[0]
print(f"Won {result.describe_win_rate()} of {result.matches} matches against random")
