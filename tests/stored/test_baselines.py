"""On a released table, a seed gives a baseline the same moves for good.

`baselines-*.json` hold digests that a release computed with `digests`. Never regenerate them.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import OneSeatVectorEnv, load_agent
from dominoes_agents.arena import Arena
from dominoes_env import Game, Rules

PINNED = {
    key: expected
    for path in sorted(Path(__file__).parent.glob("baselines-*.json"))
    for key, expected in json.loads(path.read_text()).items()
}


def digest(value) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def in_the_arena(name, rules):
    arena = Arena([name, "random"], rules, matches=4, seed=7)
    return [block.record(row) for block in arena.play() for row in range(len(block.games))]


def move_by_move(name, rules):
    game, agent = Game(rules, 7), load_agent(name, rules, 7)
    while not game.is_over:
        game.play(agent.choose(game.view(game.current_player)))
    return game.to_record()


def as_an_opponent(name, rules):
    envs = OneSeatVectorEnv(5, rules, opponent=[name, "random"], reward="points")
    seen, shown = envs.reset(seed=7)[0], []
    for _ in range(20):
        seen, rewards, *_ = envs.step(seen["action_mask"].argmax(axis=1))
        shown.append([seen["observation"].tolist(), np.round(rewards, 3).tolist()])
    return shown


def digests(key):
    table, name = key.split()
    variant, seating = table.split("-")
    teams = seating == "pairs"
    rules = Rules.preset(variant, 4 if teams else int(seating), teams, max_rounds=2)
    return [digest(play(name, rules)) for play in (in_the_arena, move_by_move, as_an_opponent)]


@pytest.mark.parametrize("key", PINNED)
def test_a_seeded_baseline_makes_the_moves_that_it_was_released_with(key):
    assert digests(key) == PINNED[key]
