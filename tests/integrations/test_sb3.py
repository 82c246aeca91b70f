"""Masks hold in sb3-contrib's subprocesses and evaluations."""

import functools
import os

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from dominoes_agents import OneSeatEnv
from dominoes_env import IllegalMoveError

FORK_IF_POSSIBLE = "fork" if hasattr(os, "fork") else "spawn"
# Small hands bring many rounds in which the learner never moves. An illegal action raises.
strict_env = functools.partial(
    OneSeatEnv, "express", hand_size=2, opponent="random", episode="round", on_illegal="raise"
)


def small_model(envs):
    return MaskablePPO("MultiInputPolicy", envs, n_steps=64, n_epochs=1, seed=0, device="cpu")


def test_training_and_evaluation_in_subprocesses_make_no_illegal_move(tmp_path):
    envs = VecMonitor(SubprocVecEnv([strict_env] * 2, FORK_IF_POSSIBLE))
    held_out = VecMonitor(SubprocVecEnv([strict_env], "spawn"))
    try:
        callback = MaskableEvalCallback(
            held_out, n_eval_episodes=20, eval_freq=64, log_path=str(tmp_path), verbose=0
        )
        model = small_model(envs).learn(128, callback)
        envs.env_method("set_opponent", ["heavy", "tips"])
        model.learn(128)
    finally:
        envs.close()
        held_out.close()
    (returns,) = callback.evaluations_results
    assert len(returns) == 20
    assert set(returns) == {-1, 1}


def test_the_same_training_without_masks_is_caught():
    with pytest.raises(IllegalMoveError):
        small_model(DummyVecEnv([strict_env])).learn(64, use_masking=False)


def test_a_seed_gives_the_same_episodes_in_subprocesses_as_here():
    def transcript(envs):
        envs.seed(3)
        steps = [envs.reset()["observation"].tolist()]
        for _ in range(30):
            seen, rewards, dones, _ = envs.step(np.argmax(get_action_masks(envs), axis=1))
            steps.append((seen["observation"].tolist(), rewards.tolist(), dones.tolist()))
        envs.close()
        return steps

    makers = [strict_env] * 2
    assert transcript(SubprocVecEnv(makers, FORK_IF_POSSIBLE)) == transcript(DummyVecEnv(makers))
