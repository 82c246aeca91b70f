"""Builds the parts of a run from its `Config`, so that none of them needs the whole of it."""

import torch

from dominoes_agents.learning.actor_critic import ActorCritic, Critic
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.optim.optimiser import OPTIMISERS, Optimiser
from dominoes_agents.learning.optim.schedules import SCHEDULES, Schedule
from dominoes_agents.learning.rollout.collector import RolloutPlan
from dominoes_agents.learning.rollout.mix import share_out
from dominoes_agents.learning.rollout.rewards import Objective
from dominoes_agents.networks.pytorch.built_in_policy import Architecture, BuiltInPolicy
from dominoes_agents.networks.pytorch.devices import kernel_device, resolve_device
from dominoes_agents.networks.pytorch.own_policy import OwnPolicy
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.user_code import import_code, name_of
from dominoes_env import DominoesError, Rules
from dominoes_env.jit import resolve_threads


def plan_rollouts(rules: Rules, config: Config) -> RolloutPlan:
    shares = share_out(rules, config.mix, config.random_rules, config.num_envs)
    if shares.games_a_share < len(config.opponents) * (len(config.partners) or 1):
        raise DominoesError(
            f"{option_text('num_envs')} must give each opponent and partner a game at every table"
        )
    return RolloutPlan(
        objective=Objective(
            config.episode, config.reward, config.credit, import_code(config.shaping)
        ),
        shares=shares,
        num_envs=config.num_envs,
        steps=config.rollout_steps,
        epochs=config.epochs,
        minibatches=config.minibatches,
    )


def make_optimiser(config: Config) -> Optimiser:
    kind = config.optimiser if config.optimiser in OPTIMISERS else import_code(config.optimiser)
    return Optimiser(kind, config.max_grad_norm)


def find_schedule(config: Config) -> Schedule:
    schedule: Schedule = SCHEDULES.get(name_of(config.schedule)) or import_code(config.schedule)
    return schedule


def make_networks(
    rules: Rules, config: Config, added_traits: tuple[str, ...] | None, unit: float
) -> ActorCritic:
    """New networks, still on the CPU. `added_traits` are those of a mix, or None at one table."""
    place = resolve_device(config.device)
    kernels = kernel_device(place, resolve_threads(config.threads or torch.get_num_threads()))
    may_compile = place.type == "cpu" and not (kernels.is_gpu or config.bfloat16)
    policy: TorchPolicy
    with seeded(config.seed):
        if config.network is None:
            architecture = Architecture(config.inputs, config.hidden, added_traits)
            policy = BuiltInPolicy(architecture, kernels, may_compile, rules)
        else:
            options = config.network_options
            policy = OwnPolicy(config.network, options, config.history, config.threads, rules)
        if not policy.is_compiled:  # beside torch's threads, more for small kernels only hinder
            kernels = kernels.with_threads(1)
        threads = kernels.threads if policy.is_compiled else None
        critic = Critic(rules, config.critic, config.critic_hidden, added_traits, unit, threads)
    return ActorCritic(policy, critic, place, kernels, config.bfloat16)
