"""Positions that earlier releases wrote. Never regenerate the samples."""

import json
from pathlib import Path

from dominoes_env import View

STORED = list(
    map(json.loads, Path(__file__).with_name("positions-1.jsonl").read_text().splitlines())
)


def test_positions_of_format_1_still_open():
    views = map(View.from_dict, STORED)
    assert [(str(one.rules), one.seat, one.scores, one.earned, one.ends) for one in views] == [
        ("draw-2", 1, (0, 0), (0, 0), (2, 2, 5, 6)),
        ("fives-3", 1, (35, 25, 40), (20, 0, 0), (0, 2, 2, 6)),
        ("latin-pairs (all_pass=25, block_points=difference)", 1, (0, 7), (0, 0), (4, 6)),
        ("draw-2 (hand_size=2)", 0, (0, 0), (0, 0), (3, 3, 3, 3)),
    ]


def test_a_program_still_gets_every_key_that_it_got():
    for position in STORED:
        assert position.items() <= View.from_dict(position).to_dict().items()
