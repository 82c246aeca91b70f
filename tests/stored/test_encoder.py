"""Stored networks take what their encoder gave when they were trained. Never regenerate these."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.pytorch.move_encoder import MoveEncoder
from dominoes_env import ALL_TABLES, TABLES, VectorEnv

RULES = {**ALL_TABLES, "double-nine": TABLES["draw-3"].replace(max_pip=9, hand_size=10)}
PINNED = [
    (int(path.stem.split("-")[1]), name, expected)
    for path in sorted(Path(__file__).parent.glob("encoder-*.json"))
    for name, expected in json.loads(path.read_text()).items()
]


def digests(version, rules):
    """Of the policy's inputs and of the critic's, over some random play."""
    envs, policy, critic = VectorEnv(rules, 32, seed=7), hashlib.sha256(), hashlib.sha256()
    batch, encode = envs.reset(), MoveEncoder(rules, "whole")
    assert encode.version == version
    for _ in range(40):
        policy.update(encode(batch.observation, batch.action_mask).numpy().round(4).tobytes())
        critic.update(CriticEncoder(rules, "hands")(envs.games, np.arange(32)).round(4).tobytes())
        batch = envs.step(envs.sample_actions())
    return [policy.hexdigest()[:12], critic.hexdigest()[:12]]


@pytest.mark.parametrize(("version", "name", "expected"), PINNED)
def test_an_encoder_gives_what_it_was_released_with(version, name, expected):
    assert digests(version, RULES[name]) == expected
