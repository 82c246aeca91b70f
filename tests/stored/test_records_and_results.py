"""Match records and arena results that earlier releases wrote. Never regenerate the samples."""

import csv
import json
from pathlib import Path

import pytest

from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import Rules, read_records

HERE = Path(__file__).parent
EXPERIMENT = (
    "arena ppo,label=ours tips,label=ours counter --against heavy --table draw-2 express-pairs "
    "--cross-play --sequential --episode round --matches 200 "
    "--json experiment-2.json --csv experiment-1.csv"
)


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


def test_records_of_format_2_still_open():
    games = list(read_records(HERE / "records-2.jsonl"))
    assert [(str(game.rules), game.scores, game.winner, game.round.end) for game in games] == [
        ("fives-2 (target=60)", [15, 65], 1, "target"),
        ("latin-pairs (target=60, blocked=blocker, capicua=25, all_pass=25)", [8, 76], 1, "out"),
        ("cuban-pairs", [40, 0], None, None),
        ("fives-3 (max_rounds=1, count_ends=False, round_to=1)", [0, 18, 0], None, "out"),
    ]
    reasons = {award.reason for game in games for played in game.rounds for award in played.awards}
    assert reasons == {"count", "all_pass", "out", "blocked", "capicua"}


def test_records_of_format_2_are_still_written_the_same():
    written = list(map(json.loads, (HERE / "records-2.jsonl").read_text().splitlines()))
    assert [game.to_record() for game in read_records(HERE / "records-2.jsonl")] == written


def fields(value, path=""):
    """Every path into some JSON, with the type found there."""
    if isinstance(value, dict):
        return {field for key, part in value.items() for field in fields(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for part in value for field in fields(part, f"{path}[]")}
    return {(path, type(value).__name__)}


@pytest.mark.parametrize("number", [1, 2, 3])
def test_results_can_be_rerun_and_keep_every_field(number, tmp_path):
    stored = json.loads((HERE / f"results-{number}.json").read_text())
    rules = Rules.preset(**stored["rules"])
    standings = run_arena(stored["agents"], rules, stored["matches"], stored["seed"], threads=1)
    standings.write_json(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert (stored["format"], again["format"]) == (number, 3)
    assert again["rules"] == stored["rules"]
    assert [row["win_rate"] for row in again["results"]] == [
        row["win_rate"] for row in stored["results"]
    ]
    assert fields(stored) <= fields(again)


def figures(value):
    """Some JSON, less the package's version and with its floats open to rounding."""
    if isinstance(value, dict):
        return {key: figures(part) for key, part in value.items() if key != "version"}
    if isinstance(value, list):
        return list(map(figures, value))
    return pytest.approx(value) if isinstance(value, float) else value


def test_an_experiment_keeps_its_json_and_its_csv(folder):
    main(EXPERIMENT.split())
    stored, again = (json.loads((at / "experiment-2.json").read_text()) for at in (HERE, folder))
    assert fields(stored) <= fields(again)
    for old, new in zip(stored["tables"], again["tables"], strict=True):
        assert figures(old | {"format": 3}).items() <= new.items()
    stored, again = (
        list(csv.DictReader((at / "experiment-1.csv").read_text().splitlines()))
        for at in (HERE, folder)
    )
    for old, new in zip(stored, again, strict=True):
        for column in old.keys() - {"version"}:
            assert old[column] == new[column] or float(old[column]) == figures(float(new[column]))
