"""Records what a learner sees and earns at each table: `python tests/playthroughs/record.py`.

A version's files are never rewritten, so a change needs a higher `ENV_VERSION`.
"""

import hashlib
import itertools
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import dominoes_env
from dominoes_agents import OneSeatEnv
from dominoes_env import ALL_TABLES, ENV_VERSION, Rules, VectorEnv

FOLDER = Path(__file__).parent / f"v{ENV_VERSION}"
SEED = 1
RECORDED = ALL_TABLES | {
    "express-3-difference": Rules.preset("express", 3, block_points="difference")
}


def digest(*arrays: np.ndarray) -> str:
    content = repr([(str(array.dtype), array.tolist()) for array in arrays])
    return hashlib.sha256(content.encode()).hexdigest()[:10]


def pick(mask: np.ndarray, step: int) -> int:
    """A legal action that varies, and needs no library's random numbers."""
    legal = np.flatnonzero(mask)
    return int(legal[step * 7 // 3 % len(legal)])


def amounts(rewards) -> str:
    return " ".join(f"{reward + 0:+.4g}" for reward in rewards)


def describe_observation(env, agent: str) -> Iterator[str]:
    yield f"  observation of {agent}:"
    for name, part in env.layout.split(env.observe(agent)["observation"]).items():
        rows = part[part.any(axis=1)] if name == "history" else np.atleast_2d(part)
        gap = "," if part.max() > 9 else ""
        written = " ".join(gap.join(map(str, row)) for row in rows)
        yield f"    {name} {part.shape}: {written}"


def describe_match(rules: Rules) -> Iterator[str]:
    """The first round move by move, then a line a round."""
    yield "A match. A digest covers the state, and every seat's observation and mask."
    env = dominoes_env.raw_env(rules, reward="points", history=True)
    env.reset(seed=SEED)
    shown, number = [], 1
    for step in itertools.count():
        agent = env.agent_selection
        now = [env.state(), *(array for seat in env.agents for array in env.observe(seat).values())]
        shown += now
        if env.game.is_over:
            yield f"  over: scores {env.game.scores} #{digest(*now)}"
            return
        action = pick(env.observe(agent)["action_mask"], step)
        if step == 5:
            yield from describe_observation(env, agent)
        if number == 1:
            legal = " ".join(map(str, env.game.legal_moves()))
            yield f"  {agent} plays {rules.move_of(action)} ({action}) of {legal} #{digest(*now)}"
        env.step(action)
        if env.game.is_over or env.game.view(0).round_number == number:
            yield f"  round {number} pays {amounts(env.rewards.values())} #{digest(*shown)}"
            shown, number = [], number + 1


def describe_task(rules: Rules, episode: str, reward: str) -> str:
    env = dominoes_env.env(rules, episode=episode, reward=reward)
    env.reset(seed=SEED)
    rewards, shown = [], []
    while not env.game.is_over:
        shown += (seen := env.observe(env.agent_selection)).values()
        env.step(pick(seen["action_mask"], len(rewards)))
        rewards.append(list(env.rewards.values()))
    ending = "terminated" if all(env.terminations.values()) else "truncated"
    env.reset()
    with warnings.catch_warnings(action="ignore"):
        env.step(-1)
    return (
        f"  {episode}, {reward}: {ending} after {len(rewards)} moves with "
        f"{amounts(np.sum(rewards, axis=0))} #{digest(np.array(rewards), *shown)}; "
        f"a forfeit pays {amounts(env.rewards.values())}"
    )


def describe_one_seat(rules: Rules, opponent: str) -> str:
    env = OneSeatEnv(rules, opponent=opponent, reward="points")
    seen, info = env.reset(seed=SEED)
    rewards, shown = [], list(seen.values())
    while not env.game.is_over:
        seen, reward, *_ = env.step(pick(seen["action_mask"], len(rewards)))
        rewards.append(reward)
        shown += seen.values()
    return (
        f"  one seat against {opponent}: seat {info['seat']} earns {sum(rewards):+.4g} "
        f"in {len(rewards)} steps #{digest(np.array(rewards), *shown)}"
    )


def describe_batch(rules: Rules) -> str:
    envs = VectorEnv(rules, 4, SEED, episode="round", reward="points")
    batches = [envs.reset().copy()]
    for step in range(40):
        batches.append(envs.step([pick(mask, step) for mask in batches[-1].action_mask]).copy())
    paid = sum(batch.rewards.sum(axis=0) for batch in batches)
    return f"  a batch of 4 pays {amounts(paid)} in 40 steps #{digest(*itertools.chain(*batches))}"


def playthrough(rules: Rules) -> str:
    space = dominoes_env.Layout(rules, history=True).observation_space()["observation"]
    tasks = itertools.product(("match", "round"), ("win", "points"))
    lines = [
        f"{rules}, version {ENV_VERSION}, seed {SEED}; bounds #{digest(space.low, space.high)}",
        *describe_match(rules),
        "Episodes and rewards.",
        *(describe_task(rules, *task) for task in tasks),
        *(describe_one_seat(rules, opponent) for opponent in ("random", "heavy")),
        describe_batch(rules),
    ]
    return "\n".join(lines) + "\n"


def record(folder: Path) -> None:
    texts = {folder / f"{name}.txt": playthrough(rules) for name, rules in RECORDED.items()}
    for path, text in texts.items():
        if path.exists() and path.read_text() != text:
            sys.exit(f"{path} no longer holds: raise ENV_VERSION, then run this again")
    folder.mkdir(exist_ok=True)
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    record(FOLDER)
