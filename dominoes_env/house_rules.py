"""House rules drawn at random, to train on and to test with."""

import random

from dominoes_env.errors import whole_number
from dominoes_env.rules import Rules

TEST_SEEDS = range(100)
"""Training never plays the rules of these seeds, so they test how far an agent generalises."""


def random_rules(seed: int) -> Rules:
    """Return a random but playable set of rules, to train or test generalisation.

    A seed gives the same rules in every release. For that reason only the fields of `Rules` up to
    `all_pass` vary, and `block_points` and the fields after it have their default values.
    """
    # Of its methods, Python promises only for `random` that a seed's numbers never change.
    draw = random.Random(whole_number("seed", seed, 0, 2**64)).random

    def pick(*choices: int | str) -> int | str:
        return choices[int(draw() * len(choices))]

    def between(low: int, high: int) -> int:
        return low + int(draw() * (high + 1 - low))

    players = int(pick(2, 2, 3, 4, 4, 4))
    max_pip = int(pick(4, 5, 6, 6, 6, 7, 8, 9))
    tiles = (max_pip + 1) * (max_pip + 2) // 2
    spinner = draw() < 0.4
    return Rules.preset(
        "express",
        players,
        teams=players == 4 and draw() < 0.6,
        max_pip=max_pip,
        hand_size=between(max(max_pip - 3, 3), min(tiles // players, max_pip + 4)),
        target=between(5 * max_pip, 40 * max_pip),
        drawing=draw() < 0.5,
        spinner=spinner,
        blocked=pick("nobody", "lightest", "lightest", "lightest_seat", "blocker"),
        tie=pick("leader", "nobody"),
        partner_pips=draw() < 0.5,
        first_leader=pick("highest_double", "random", "seat_zero"),
        next_leader=pick("next_seat", "winner", "highest_double"),
        count_ends=draw() < 0.35,
        round_to=pick(1, 1, 1, 5, 5, 10),
        capicua=0 if spinner else pick(0, 0, 10, 25, 50),
        all_pass=pick(0, 0, 0, 0, 10, 25),
    )
