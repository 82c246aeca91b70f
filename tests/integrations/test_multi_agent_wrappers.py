"""The libraries' own PettingZoo wrappers take our environment; the docs say where a loss lands."""

import numpy as np
import pytest
import torch
from ray.rllib.env import PettingZooEnv as RLlibWrapper
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from tianshou.env import PettingZooEnv as TianshouWrapper
from torchrl.envs import PettingZooWrapper as TorchRLWrapper

import dominoes_env
from one_seat_helpers import payoffs


@pytest.fixture
def env():
    return dominoes_env.raw_env(episode="round", reward="points")


def outcome(env):
    """Each seat's payoff, and the same without the loss, for a round in which one went out."""
    assert env.game.round.end == "out"
    expected = payoffs(env.game, "round", "points")
    assert any(expected)
    return expected, np.maximum(expected, 0).tolist()


def test_tianshou_pays_the_loss_on_the_winners_step(env):
    wrapped = TianshouWrapper(env)
    seen, _ = wrapped.reset(seed=0)
    total, on_own_steps, over = np.zeros(2), np.zeros(2), False
    while not over:
        mover = wrapped.agent_idx[seen["agent_id"]]
        seen, rewards, over, _, _ = wrapped.step(np.argmax(seen["mask"]))
        total += rewards
        on_own_steps[mover] += rewards[mover]
    assert (total.tolist(), on_own_steps.tolist()) == outcome(env)


def test_tianshous_next_observation_is_the_next_seats(env):
    wrapped = TianshouWrapper(env)
    seen, _ = wrapped.reset(seed=0)
    following, *_ = wrapped.step(np.argmax(seen["mask"]))
    assert following["agent_id"] != seen["agent_id"]
    assert np.array_equal(following["obs"], env.observe(following["agent_id"])["observation"])


def test_torchrl_pays_the_loss_where_the_loser_is_masked_out(env):
    groups = {"players": env.possible_agents}
    wrapped = TorchRLWrapper(
        env, use_mask=True, group_map=groups, categorical_actions=True, return_state=True
    )
    wrapped.set_seed(0)

    def lowest_action(tensordict):
        masks = tensordict["players", "action_mask"]
        return tensordict.set(("players", "action"), masks.int().argmax(-1))

    rollout = wrapped.rollout(100, lowest_action)
    rewards = rollout["next", "players", "reward"].squeeze(-1)
    on_own_steps = torch.where(rollout["players", "mask"], rewards, 0)
    assert (rewards.sum(0).tolist(), on_own_steps.sum(0).tolist()) == outcome(env)


def test_rllib_hands_each_seat_its_payoff(env):
    wrapped = RLlibWrapper(env)
    seen, _ = wrapped.reset(seed=0)
    total, over = dict.fromkeys(env.possible_agents, 0), {"__all__": False}
    while not over["__all__"]:
        actions = {agent: arrays["action_mask"].argmax() for agent, arrays in seen.items()}
        seen, rewards, over, _, _ = wrapped.step(actions)
        for agent, reward in rewards.items():
            total[agent] += reward
    assert list(total.values()) == outcome(env)[0]


def test_rllibs_episode_drops_the_payoff_of_a_seat_that_never_acts():
    env = dominoes_env.raw_env(variant="express", hand_size=1, episode="round", reward="points")
    wrapped, episode = RLlibWrapper(env), MultiAgentEpisode()
    seen, infos = wrapped.reset(seed=0)
    episode.add_env_reset(observations=seen, infos=infos)
    actions = {agent: arrays["action_mask"].argmax() for agent, arrays in seen.items()}
    seen, rewards, terminated, _, infos = wrapped.step(actions)
    episode.add_env_step(seen, actions, rewards, infos, terminateds=terminated)
    assert sum(rewards.values()) == 0
    assert episode.get_return() == max(rewards.values()) > 0
