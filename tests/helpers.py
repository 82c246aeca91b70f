"""Rules, positions and deals that many tests share."""

import copy
import os
import pickle
import random
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from gymnasium import Space

from dominoes_env import ALL_TABLES, TABLES, Game, Rules

on_every_table = pytest.mark.parametrize("rules", ALL_TABLES.values(), ids=ALL_TABLES)
on_the_first_tables = pytest.mark.parametrize("rules", TABLES.values(), ids=TABLES)
on_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix")


def through_read_only_buffers(thing):
    """As Ray moves objects. Other copies may use the same buffers, so this one must not."""
    buffers = []
    pickled = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    shared = [np.frombuffer(bytes(buffer.raw()), np.uint8) for buffer in buffers]
    twin = pickle.loads(pickled, buffers=shared)
    for array in _arrays_in(twin):
        assert not any(np.shares_memory(array, buffer) for buffer in shared)
    return twin


def _arrays_in(thing) -> Iterator[np.ndarray]:
    if isinstance(thing, np.ndarray):
        yield thing
    elif isinstance(thing, list | tuple):
        for part in thing:
            yield from _arrays_in(part)
    elif type(thing).__module__.startswith("dominoes") and not isinstance(thing, Space):
        yield from _arrays_in(list(vars(thing).values()))


each_way_to_copy = pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing)), through_read_only_buffers],
    ids=["deepcopy", "pickle", "out-of-band"],
)


def start_python(*arguments, **options) -> subprocess.Popen:
    """A process that hears Ctrl-C and a hang-up, even where the tests run under nohup."""

    def listen():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=listen,
        **options,
    )


def contents(folder) -> dict:
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def house_rules(seed: int, **fixed) -> Rules:
    """Valid rules with every field drawn at random, but those given. Matches are short."""
    rng = random.Random(seed)
    max_pip = fixed.get("max_pip", 1 + seed % 9)
    tiles = (max_pip + 1) * (max_pip + 2) // 2
    players = fixed.get("players", rng.choice([count for count in (2, 3, 4, 4) if count <= tiles]))
    largest_hand = tiles // players
    fields = {
        "variant": rng.choice(["draw", "express"]),
        "players": players,
        "teams": players == 4 and rng.random() < 0.5,
        "target": rng.choice([1, 3 * max_pip, 10 * max_pip, 10_000]),
        "hand_size": rng.choice([1, largest_hand, *rng.choices(range(1, largest_hand + 1), k=3)]),
        "max_pip": max_pip,
        "drawing": rng.random() < 0.5,
        "spinner": rng.random() < 0.5,
        "blocked": rng.choice(["nobody", "lightest", "lightest"]),
        "tie": rng.choice(["leader", "nobody"]),
        "partner_pips": rng.random() < 0.5,
        "first_leader": rng.choice(["highest_double", "random", "seat_zero"]),
        "next_leader": rng.choice(["next_seat", "winner", "highest_double"]),
        "max_rounds": rng.randint(1, 4),
    }
    # A stream of their own, so that the draws above stay as they are.
    rng = random.Random(f"later rules {seed}")
    fields |= {
        "blocked": rng.choice([fields["blocked"]] * 2 + ["lightest_seat", "blocker"]),
        "count_ends": rng.random() < 0.5,
        "round_to": rng.choice([1, 1, 5, rng.randint(2, 10)]),
        "capicua": rng.choice([0, 1, 25, 25, 1000]),
        "all_pass": rng.choice([0, 0, 0, 2, 25, 1000]),
        "block_points": rng.choice(["pips", "difference"]),
    }
    if fixed.get("capicua"):
        fields["spinner"] = False
    if (fields | fixed)["spinner"]:
        fields["capicua"] = 0
    return Rules.preset(**(fields | fixed))


def scoring_rules(seed: int, **fixed) -> Rules:
    """`house_rules`, with the rules of the British and Dominican games drawn at random too."""
    rng = random.Random(f"scoring rules {seed}")
    fields = {
        "count_points": rng.choice(["fives", "fives_and_threes"]),
        "score_pips": rng.random() < 0.6,
        "win_bonus": rng.choice([0, 0, 1, 1, 7, 1000]),
        "finish": rng.choice(["reach", "exact", "exact", "round_end"]),
        "capicua_ends": rng.choice(["different", "any"]),
        "opening_pass": rng.choice([0, 3, 25]),
    }
    if rng.random() < 0.3:
        fields["blocked"] = "blocker_or_leader"
    return house_rules(seed, **(fields | fixed))


MIXES = {
    "muggins": Rules.preset("fives", 3, spinner=False, capicua=20, all_pass=10, target=100),
    "bonuses": Rules.preset("latin", blocked="blocker", capicua=25, all_pass=25, round_to=10),
    "counted-cuban": Rules.preset("cuban", count_ends=True, spinner=True, all_pass=30),
    "differences": Rules.preset("fives", 4, True, drawing=False, block_points="difference"),
}
"""Whole matches under the rules that no standard table has, or has together."""
on_every_table_and_mix = pytest.mark.parametrize(
    "rules", (ALL_TABLES | MIXES).values(), ids=ALL_TABLES | MIXES
)


def positions(rules: Rules, seed: int = 0) -> Iterator[Game]:
    """One changing game before each move of a match of random play."""
    game, rng = Game(rules, seed), random.Random(seed)
    while not game.is_over:
        yield game
        game.play(rng.choice(game.legal_moves()))


def play_randomly(game: Game, moves: int | None = None, seed: int = 0) -> Game:
    """Play on for so many moves, or to the end of the match."""
    rng, made = random.Random(seed), 0
    while not game.is_over and made != moves:
        game.play(rng.choice(game.legal_moves()))
        made += 1
    return game


def dealt(
    variant: str, *hands: str, boneyard: str = "", leader: int | None = None, scores=None, **house
) -> Game:
    """A game from hands written like "6-6 6-3". Tiles not named go to the back of the boneyard."""
    split = [hand.split() for hand in hands]
    rules = Rules.preset(variant, len(split), hand_size=len(split[0]), **house)
    named = " ".join([*hands, boneyard]).split()
    rest = boneyard.split() + [str(tile) for tile in rules.tiles if str(tile) not in named]
    return Game(rules, 0, hands=split, boneyard=rest, leader=leader, scores=scores)


def play(game: Game, moves: str) -> Game:
    for move in moves.split():
        game.play(move)
    return game
