"""Records of format 3, with blocks that pay the difference, still open."""

import json
from pathlib import Path

from dominoes_env import read_records

PATH = Path(__file__).parent / "records-3-difference.jsonl"


def test_the_records_open_and_are_still_written_the_same():
    games = list(read_records(PATH))
    assert [game.scores for game in games] == [[50, 85], [0, 33]]
    assert [[played.points for played in game.rounds] for game in games] == [
        [0, 5, 10, 5, 5, 0],
        [33],
    ]
    assert [game.to_record() for game in games] == list(
        map(json.loads, PATH.read_text().splitlines())
    )
