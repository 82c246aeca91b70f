"""Self-play PPO on `TensorEnv` in one file, with nothing from our trainer. Copy it and change it.

python examples/own/ppo_from_scratch.py
python examples/own/ppo_from_scratch.py --device cuda --num-envs 32768

One network plays every seat. Three things differ from a game with one player, and `advantages_of`
deals with all of them:
- Rewards go by seat, and a seat is also paid while the others move.
- The seats do not alternate. After a pass, the same one may move twice running.
- A match that is cut short has no result, so its last decisions cannot count as final.
"""

import time
from dataclasses import dataclass

import torch
import tyro
from torch import nn

from dominoes_agents import Agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import TensorEnv


@dataclass
class Args:
    table: str = "draw-2"
    episode: str = "round"
    """round or match"""
    seconds: float = 40
    """how long to train"""
    seed: int = 0
    device: str = "cpu"
    num_envs: int = 512
    num_steps: int = 32
    """moves in each game between updates"""
    num_minibatches: int = 16
    update_epochs: int = 1
    learning_rate: float = 3e-3
    gae_lambda: float = 0.8
    clip_coef: float = 0.2
    ent_coef: float = 0.02
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    reward_scale: float = 0.05
    """brings a round's points near 1"""


class ActorCritic(nn.Module):
    def __init__(self, observation_size, num_actions, width=128):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(observation_size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.actor = nn.Linear(width, num_actions)
        self.critic = nn.Linear(width, 1)
        nn.init.normal_(self.actor.weight, std=0.01)

    def forward(self, observations, masks):
        """Return the log-probabilities of the actions, and the value for the seat on turn."""
        features = self.trunk(observations.float().log1p())  # scores run past 100
        logits = self.actor(features).masked_fill(masks == 0, -1e9)
        return logits.log_softmax(dim=1), self.critic(features)[:, 0]


@torch.no_grad()
def play(envs, batch, network, num_steps):
    """Return the last batch, and a rollout of tensors shaped (steps, games, ...)."""
    steps = []
    for _ in range(num_steps):
        logprobs, values = network(batch.observation, batch.action_mask)
        actions = torch.multinomial(logprobs.exp(), 1)
        decision = {
            "observations": batch.observation,
            "masks": batch.action_mask,
            "seats": batch.player.long(),
            "actions": actions,
            "logprobs": logprobs.gather(1, actions)[:, 0],
            "values": values,
        }
        batch = envs.step(actions)
        outcome = {name: getattr(batch, name) for name in ("rewards", "terminated", "truncated")}
        steps.append(decision | outcome)
    return batch, {name: torch.stack([step[name] for step in steps]) for name in steps[0]}


def advantages_of(rewards, values, seats, terminated, truncated, gae_lambda):
    """Generalised advantage estimation along each seat's own decisions.

    Also return which decisions have an advantage. A seat's last one before a truncation or the
    rollout's end has none, since what followed is unknown. It only lends its value to earlier ones.
    """
    advantages, has_advantage = torch.zeros_like(values), torch.zeros_like(terminated)
    # For each game and seat: what that seat can expect after this step, and whether that is known.
    ahead = torch.zeros_like(rewards[0])
    is_known = torch.zeros_like(ahead, dtype=torch.bool)
    for step in reversed(range(len(rewards))):
        ahead = rewards[step] + ahead * ~terminated[step, :, None]
        is_known = (is_known | terminated[step, :, None]) & ~truncated[step, :, None]
        mover = seats[step, :, None]
        has_advantage[step] = is_known.gather(1, mover)[:, 0]
        advantages[step] = (ahead.gather(1, mover)[:, 0] - values[step]) * has_advantage[step]
        ahead = ahead.scatter(1, mover, (values[step] + gae_lambda * advantages[step])[:, None])
        is_known = is_known.scatter(1, mover, True)
    return advantages, has_advantage


def update(network, optimiser, rollout, args):
    advantages, has_advantage = advantages_of(
        args.reward_scale * rollout["rewards"],
        *(rollout[name] for name in ("values", "seats", "terminated", "truncated")),
        args.gae_lambda,
    )
    data = {name: tensor[has_advantage] for name, tensor in rollout.items()}
    advantages = advantages[has_advantage]
    returns = advantages + data["values"]
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(args.update_epochs):
        for rows in torch.randperm(len(returns), device=args.device).chunk(args.num_minibatches):
            logprobs, values = network(data["observations"][rows], data["masks"][rows])
            ratios = (
                logprobs.gather(1, data["actions"][rows])[:, 0] - data["logprobs"][rows]
            ).exp()
            clipped = ratios.clamp(1 - args.clip_coef, 1 + args.clip_coef)
            policy_loss = -torch.min(ratios * advantages[rows], clipped * advantages[rows]).mean()
            value_loss = (values - returns[rows]).square().mean()
            entropy = -(logprobs.exp() * logprobs).sum(dim=1).mean()

            optimiser.zero_grad()
            (policy_loss + args.vf_coef * value_loss - args.ent_coef * entropy).backward()
            nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
            optimiser.step()


class Greedy(Agent):
    """The network's best move, for the arena."""

    def __init__(self, network, rules):
        super().__init__("ppo from scratch", rules)
        self.network = network.cpu()

    @torch.no_grad()
    def act(self, views):
        logprobs, _ = self.network(*map(torch.tensor, views.observe()))
        return logprobs.argmax(dim=1).numpy()


def train(args):
    torch.manual_seed(args.seed)
    envs = TensorEnv(
        args.table,
        args.num_envs,
        args.seed,
        device=args.device,
        episode=args.episode,
        reward="points",
        skip_forced=True,  # a move without a choice teaches nothing
        check=False,  # the mask keeps every action legal, and a GPU need not be waited for
    )
    batch = envs.reset()
    network = ActorCritic(envs.layout.size, envs.rules.num_actions).to(args.device)
    optimiser = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5)
    started, decisions = time.monotonic(), 0
    while (progress := (time.monotonic() - started) / args.seconds) < 1:
        optimiser.param_groups[0]["lr"] = args.learning_rate * (1 - progress)
        batch, rollout = play(envs, batch, network, args.num_steps)
        update(network, optimiser, rollout, args)
        decisions += args.num_steps * args.num_envs
        print(f"\r{progress:4.0%}, {decisions:,} decisions", end="", flush=True)
    print()
    return Greedy(network, envs.rules)


if __name__ == "__main__":
    agent = train(tyro.cli(Args))
    [result] = run_arena([agent, "heavy"], agent.rules, matches=2000, seed=2**40).results
    low, high = result.win_rate_ci
    print(f"It wins {result.win_rate:.1%} [{low:.1%}, {high:.1%}] of 2,000 matches against heavy.")
