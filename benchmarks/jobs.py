"""The jobs that `python -m benchmarks compare` times.

This module is run against other commits' packages, so it uses only their public names.
A job is a function of the threads to use. It prepares its work, and returns a `Trial`.
"""

import inspect
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from benchmarks.processes import seconds_of
from benchmarks.timing import TRIAL_SECONDS, Work, rate_of
from dominoes_agents import Mixture, load_agent
from dominoes_agents.arena import run_arena
from dominoes_env import ALL_TABLES, ENV_VERSION, SOLVED_TABLES, Game, VectorEnv, Views, env

Trial = Callable[[], float]
"""Does some work, and returns its rate in units a second."""

GAMES = 4096
ONE_SEAT_GAMES = 1024
_ONE_SEAT = f"dominoes_agents:Dominoes-v{ENV_VERSION}"
FIRST_ENV_STEP = """
import dominoes_env
env = dominoes_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
FIRST_BATCH_STEP = """
from dominoes_env import TABLES, VectorEnv
envs = VectorEnv(TABLES["draw-2"], 4096, seed=0)
envs.reset()
envs.step(envs.sample_actions())
"""
FIRST_MOVE = """
from dominoes_agents import load_agent
from dominoes_env import TABLES, Game
game = Game(TABLES["draw-2"], seed=0, leader=0)
load_agent("generalist", game.rules).choose(game.view(0))
"""
FIRST_TRAINING = """
from dominoes_agents.cli import main
main(["train", "--algorithm=ppo", "--steps=1", "--out=run"])
"""


def agent_iter_loop(table: Any, same_sampler: bool = False) -> Work:
    """Random play in PettingZoo's standard loop, an episode at a time."""
    rng = random.Random(0)
    table.reset(seed=0)

    def play_episode() -> int:
        table.reset()
        decisions = 0
        for agent in table.agent_iter():
            seen, _, terminated, truncated, _ = table.last()
            if terminated or truncated:
                table.step(None)
                continue
            mask = seen["action_mask"]
            if same_sampler:
                table.step(rng.choice(mask.nonzero()[0]))
            else:
                table.step(table.action_space(agent).sample(mask))
            decisions += 1
        return decisions

    return play_episode


def random_play(
    table: str = "express-2", games: int = GAMES, threads: int | None = None, copy: bool = True
) -> Work:
    """Random play in a `VectorEnv`, a step at a time."""
    options = {}
    # A commit without this keyword never copies.
    if not copy and "copy" in inspect.signature(VectorEnv).parameters:
        options["copy"] = False
    envs = VectorEnv(ALL_TABLES[table], games, seed=0, threads=threads, **options)
    held = [envs.reset()]  # as in a user's loop, a batch lives until the next has been made

    def step() -> int:
        held[0] = envs.step(envs.sample_actions())
        return games

    return step


def one_seat_play(variant: str, **options: Any) -> Work:
    """The lowest legal move against `heavy` in `make_vec`'s batch, a step at a time."""
    envs = gymnasium.make_vec(
        _ONE_SEAT, ONE_SEAT_GAMES, variant=variant, opponent="heavy", **options
    )
    seen, _ = envs.reset(seed=0)

    def step() -> int:
        nonlocal seen
        seen, *_ = envs.step(seen["action_mask"].view(bool).argmax(axis=1))
        return ONE_SEAT_GAMES

    return step


def _timed(work: Work) -> Trial:
    work()  # compiles
    return partial(rate_of, work, TRIAL_SECONDS)


def _env(threads: int | None) -> Trial:
    return _timed(agent_iter_loop(env()))


def _batch(table: str, games: int, copy: bool, threads: int | None) -> Trial:
    step = random_play(table, games, threads, copy)
    for _ in range(30):  # games start in step, and only later mix openings, blocks and deals
        step()
    return _timed(step)


def _game(table: str, threads: int | None) -> Trial:
    rng = random.Random(0)

    def play_match() -> int:
        game = Game(ALL_TABLES[table], rng.randrange(2**32))
        moves = 0
        while not game.is_over:
            game.play(rng.choice(game.legal_moves()))
            moves += 1
        return moves

    return _timed(play_match)


def _gymnasium(options: dict[str, Any], threads: int | None) -> Trial:
    """The lowest legal move against `heavy` in the single environment, an episode at a time."""
    single = gymnasium.make(_ONE_SEAT, opponent="heavy", **options)
    single.reset(seed=0)

    def play_episode() -> int:
        seen, _ = single.reset()
        steps, terminated, truncated = 0, False, False
        while not (terminated or truncated):
            seen, _, terminated, truncated, _ = single.step(seen["action_mask"].argmax())
            steps += 1
        return steps

    return _timed(play_episode)


def _make_vec(threads: int | None) -> Trial:
    return _timed(one_seat_play("draw", threads=threads))


def _arena(agents: list[Any], table: str, matches: int, threads: int | None) -> Trial:
    def play() -> int:
        return run_arena(agents, ALL_TABLES[table], matches, threads=threads).results[0].matches

    return _timed(play)


def _mixture(table: str, matches: int, threads: int | None) -> Trial:
    members = [load_agent(name, ALL_TABLES[table], threads=threads) for name in ("ppo", "dmc")]
    return _arena([Mixture(members), "heavy"], table, matches, threads)


def _positions(table: str, count: int = 64) -> Views:
    """Positions of random play in which there is a choice."""
    envs = VectorEnv(ALL_TABLES[table], count, seed=0, skip_forced=True)
    envs.reset()
    for _ in range(100):
        envs.step(envs.sample_actions())
    return envs.views()


def _decisions(name: str, method: str, table: str, threads: int | None) -> Trial:
    """An agent's `choose` or `move_values` for one position at a time, or its `act` for 16."""
    agent = load_agent(name, ALL_TABLES[table], threads=threads)
    views = _positions(table)
    questions = list(views)
    if method == "act":
        questions = [views[first : first + 16] for first in range(0, len(views), 16)]

    def decide() -> int:
        agent.reseed(0)
        for question in questions:
            getattr(agent, method)(question)
        return len(views)

    return _timed(decide)


def _training(threads: int | None, **settings: Any) -> Trial:
    from dominoes_agents.learning import Config, train

    def trial(**changes: Any) -> float:
        config = Config(evaluations=1, evaluation_matches=2, threads=threads, **settings | changes)
        with tempfile.TemporaryDirectory() as folder:
            learner = train(ALL_TABLES["draw-2"], config, folder)
        return learner.steps / learner.seconds

    trial(steps=1)  # compiles
    return trial


def _training_own_network(threads: int | None) -> Trial:
    from torch import nn

    class Own(nn.Sequential):
        def __init__(self, observation_size: int, num_actions: int) -> None:
            hidden = nn.Linear(observation_size, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
            super().__init__(*hidden, nn.Linear(256, num_actions))

        def forward(self, observations: Any, masks: Any) -> Any:
            return super().forward(observations.clamp(max=2))

    return _training(threads, algorithm="ppo", steps=100_000, network=Own)


def _solve(threads: int | None) -> Trial:
    from dominoes_agents.solving import solve

    def run() -> int:
        solve(SOLVED_TABLES["express-small"], 0.05, threads=threads)
        return 1

    return _timed(run)


def _exploit(rules: Any, agent: str, hands: int | None, threads: int | None) -> Trial:
    from dominoes_agents.exploit import exact_exploitability

    def run() -> int:
        exact_exploitability(agent, rules, hands, seed=0, threads=threads)
        return 1

    return _timed(run)


def _bot(agent: str, table: str, events: range, threads: int | None) -> Trial:
    """Positions with a choice, whose number of earlier events is in that range."""
    views = [view for view in _positions(table, 512) if len(view.events) in events][:64]
    lines = [json.dumps(view.to_dict()) for view in views]
    command = [sys.executable, "-m", "dominoes_agents", "bot", agent]
    # It ends with this process, whose end closes its input.
    bot = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask() -> int:
        for line in lines:
            print(line, file=bot.stdin, flush=True)
            if "move" not in json.loads(bot.stdout.readline()):
                raise RuntimeError(f"bot gave no move for {line}")
        return len(lines)

    return _timed(ask)


def _start_up(code: str, threads: int | None) -> Trial:
    seconds_of(code)  # compiles
    return lambda: 1 / seconds_of(code)


def _first_use(code: str, threads: int | None) -> Trial:
    return lambda: 1 / seconds_of(code, empty_cache=True)


@dataclass(frozen=True)
class Job:
    unit: str
    """What its rate counts. `SECONDS` is for a job that is shown by how long it takes."""
    trials: int
    prepare: Callable[[int | None], Trial]


SECONDS = "seconds"
_DECISIONS = "decisions/s"
_ANSWERS = "answers/s"
_MATCHES = "matches/s"
_BATCHES = {
    "batch-1": ("express-2", 1),
    "batch-16": ("express-2", 16),
    "batch-256": ("express-2", 256),
    "batch-4096": ("express-2", GAMES),
    "batch-65536": ("express-2", 65_536),
    "batch-draw": ("draw-4", GAMES),
    "batch-fives": ("fives-2", GAMES),
}
_ROUNDS_OF_FIVES = {"variant": "fives", "players": 3, "episode": "round", "reward": "points"}
_FIVE_TILES = ALL_TABLES["express-2"].replace(hand_size=5)
JOBS = {
    "env": Job(_DECISIONS, 15, _env),
    **{
        name + suffix: Job(_DECISIONS, 15, partial(_batch, table, games, copy))
        for name, (table, games) in _BATCHES.items()
        for suffix, copy in (("", True), ("-no-copy", False))
    },
    "game": Job("moves/s", 15, partial(_game, "draw-2")),
    "game-pairs": Job("moves/s", 15, partial(_game, "cuban-pairs")),
    "gymnasium": Job("steps/s", 15, partial(_gymnasium, {"variant": "draw"})),
    "gymnasium-pairs": Job("steps/s", 15, partial(_gymnasium, {"variant": "latin"})),
    "gymnasium-rounds": Job("steps/s", 15, partial(_gymnasium, _ROUNDS_OF_FIVES)),
    "make-vec": Job("steps/s", 15, _make_vec),
    "arena-heavy": Job(_MATCHES, 15, partial(_arena, ["heavy", "random"], "draw-2", 4000)),
    "arena-counter": Job(
        _MATCHES, 15, partial(_arena, ["counter", "heavy"], "express-pairs", 4000)
    ),
    "arena-ppo": Job(_MATCHES, 5, partial(_arena, ["ppo", "counter"], "draw-2", 2000)),
    "arena-generalist": Job(
        _MATCHES, 5, partial(_arena, ["generalist", "counter"], "express-pairs", 1000)
    ),
    "mixture": Job(_MATCHES, 5, partial(_mixture, "draw-2", 1000)),
    "mixture-few": Job(_MATCHES, 9, partial(_mixture, "express-pairs", 16)),
    "search": Job(_DECISIONS, 9, partial(_decisions, "search", "choose", "express-pairs")),
    "champion": Job(_DECISIONS, 5, partial(_decisions, "champion", "choose", "draw-2")),
    "champion-ppo": Job(_DECISIONS, 5, partial(_decisions, "champion=ppo", "choose", "draw-2")),
    "champion-batch": Job(_DECISIONS, 5, partial(_decisions, "champion", "act", "express-pairs")),
    "champion-hint": Job(_DECISIONS, 5, partial(_decisions, "champion", "move_values", "fives-2")),
    "train-ppo": Job(_DECISIONS, 5, partial(_training, algorithm="ppo", steps=200_000)),
    "train-playouts": Job(_DECISIONS, 5, partial(_training, algorithm="playouts", steps=80_000)),
    "train-wide": Job(
        _DECISIONS, 5, partial(_training, algorithm="ppo", steps=60_000, hidden=(256, 128))
    ),
    "train-own": Job(_DECISIONS, 5, _training_own_network),
    "solve": Job(SECONDS, 3, _solve),
    "exploit-whole": Job(
        SECONDS, 3, partial(_exploit, SOLVED_TABLES["express-small"], "generalist", None)
    ),
    "exploit-hands": Job(SECONDS, 3, partial(_exploit, _FIVE_TILES, "counter", 2)),
    "bot": Job(_ANSWERS, 15, partial(_bot, "generalist", "draw-2", range(1000))),
    "bot-early": Job(_ANSWERS, 15, partial(_bot, "ppo", "draw-2", range(6))),
    "bot-late": Job(_ANSWERS, 15, partial(_bot, "ppo", "draw-2", range(20, 1000))),
    "bot-pairs": Job(_ANSWERS, 15, partial(_bot, "ppo", "latin-pairs", range(1000))),
    "start-env": Job(SECONDS, 5, partial(_start_up, FIRST_ENV_STEP)),
    "start-batch": Job(SECONDS, 5, partial(_start_up, FIRST_BATCH_STEP)),
    "start-generalist": Job(SECONDS, 5, partial(_start_up, FIRST_MOVE)),
    "compile-env": Job(SECONDS, 2, partial(_first_use, FIRST_ENV_STEP)),
    "compile-batch": Job(SECONDS, 2, partial(_first_use, FIRST_BATCH_STEP)),
    "compile-train": Job(SECONDS, 1, partial(_first_use, FIRST_TRAINING)),
}
