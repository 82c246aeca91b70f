"""Records of format 4, and positions in which an award was lost, still open."""

import json
from pathlib import Path

from dominoes_env import View, read_records

RECORDS = Path(__file__).parent / "records-4-finishes.jsonl"
POSITIONS = Path(__file__).parent / "positions-1-finishes.jsonl"


def lines_of(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_the_records_open_and_are_still_written_the_same():
    games = list(read_records(RECORDS))
    assert [game.to_record() for game in games] == lines_of(RECORDS)
    assert {record["format"] for record in lines_of(RECORDS)} == {4}
    assert all(any(played.lost_awards for played in game.rounds) for game in games)


def test_the_positions_open_and_are_still_written_the_same():
    positions = lines_of(POSITIONS)
    assert [View.from_dict(position).to_dict() for position in positions] == positions
    assert len(positions) == 3
