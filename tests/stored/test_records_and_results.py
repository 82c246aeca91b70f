"""Match records and arena results that earlier releases wrote. Never regenerate the samples."""

import json
from pathlib import Path

from dominoes_agents.arena import run_arena
from dominoes_env import Rules, read_records

HERE = Path(__file__).parent


def test_records_of_format_1_still_open():
    games = list(read_records(HERE / "records-1.jsonl"))
    assert [(str(game.rules), game.scores, game.winner, len(game.rounds)) for game in games] == [
        ("draw-2 (target=15)", [0, 19], 1, 1),
        ("express-pairs (target=40)", [0, 44], 1, 1),
        ("draw-3 (hand_size=3, max_pip=4, first_leader=random)", [16, 0, 50], None, 3),
    ]


def test_a_record_of_format_1_is_still_written_the_same():
    *_, written = (HERE / "records-1.jsonl").read_text().splitlines()
    *_, game = read_records(HERE / "records-1.jsonl")
    assert game.to_record() == json.loads(written)


def fields(value, path=""):
    """Every path into some JSON, with the type found there."""
    if isinstance(value, dict):
        return {field for key, part in value.items() for field in fields(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for part in value for field in fields(part, f"{path}[]")}
    return {(path, type(value).__name__)}


def test_results_of_format_1_can_be_rerun_and_keep_every_field(tmp_path):
    stored = json.loads((HERE / "results-1.json").read_text())
    rules = Rules.preset(**stored["rules"])
    standings = run_arena(stored["agents"], rules, stored["matches"], stored["seed"], threads=1)
    standings.write_json(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert again["format"] == stored["format"]
    assert fields(stored) <= fields(again)
