"""Listing a file of records without replaying it."""

import io
import json
import os
import tracemalloc
from pathlib import Path

import pytest

from dominoes_agents.web import catalogue
from dominoes_agents.web.catalogue import UNREADABLE, Catalogue, open_catalogue
from dominoes_env import DominoesError, Game, Rules, write_records
from helpers import dealt, on_unix, play, play_randomly


@pytest.fixture(scope="module")
def record():
    game = play_randomly(Game(Rules.preset("latin", target=30), 0))
    return game.to_record() | {"agents": ["a", "b", "c", "b"]}


def listed(*lines: str) -> Catalogue:
    return Catalogue(io.BytesIO("\n".join(lines).encode()), "m.jsonl")


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda record: json.dumps(record, separators=(",", ":")),
        lambda record: json.dumps(record, sort_keys=True),
        lambda record: json.dumps(dict(reversed(record.items()))),
        lambda record: json.dumps({"format": 2, "rounds": [], "agents": []} | record),
        lambda record: json.dumps({"note": {"rounds": [{}]}} | record),
        lambda record: json.dumps(record | {"note": {"x": [{}], "scores": [1, 2], "winner": 0}}),
        lambda record: f"\ufeff\r\n{json.dumps(record)}\r\n\r\n",
    ],
)
def test_a_record_is_listed_alike_however_it_is_written(record, write, monkeypatch):
    monkeypatch.setattr(catalogue, "Game", None)
    ((_, _, outcome, scores),) = listed(write(record)).entries
    assert (outcome.table, outcome.agents) == ("latin-pairs (target=30)", ("a", "b", "c", "b"))
    assert (outcome.winner, list(scores)) == (record["winner"], record["scores"])
    assert outcome.groups == [{"lost by b"}, {"lost by a", "lost by c"}][outcome.winner]


@pytest.mark.parametrize("seed", range(4))
def test_an_agent_has_not_lost_a_match_that_one_of_its_copies_won(seed):
    game = play_randomly(Game(Rules.preset("express", 4, target=20), seed))
    game.extras["agents"] = ["ppo", "heavy", "ppo", "ppo"]
    groups = listed(json.dumps(game.to_record())).group_sizes()
    assert groups == {"lost by ppo" if game.winner == 1 else "lost by heavy": 1}


@pytest.mark.parametrize(
    ("variant", "hands", "scores", "moves", "winner"),
    [
        ("express", ("6-6", "0-0"), None, "6-6", 0),  # out, for 0 points
        ("express", ("6-6", "1-0"), [0, 50], "6-6", 0),  # still behind in the match
        (
            "fives",
            ("6-3 4-0", "6-2 1-0"),
            None,
            "6-3 6-2",
            1,
        ),  # 5 in play, and a block that nobody wins
    ],
)
def test_a_single_round_is_listed_as_the_engine_pays_it(variant, hands, scores, moves, winner):
    house = {"max_rounds": 1, "drawing": False, "blocked": "nobody"}
    game = play(dealt(variant, *hands, leader=0, scores=scores, **house), moves)
    outcome = listed(json.dumps(game.to_record())).entry(1).outcome
    assert (outcome.state, outcome.winner) == ("single round", winner)


def test_a_single_round_that_does_not_fit_its_table_is_unreadable():
    good = play(dealt("express", "6-6", "1-0", max_rounds=1), "6-6").to_record()
    changes = [{"scores": [1]}, {"scores": [10**30, 0]}, {"start": {"scores": [1, 2, 3]}}]
    changes.append({"rounds": [good["rounds"][0] | {"winner": 300}]})
    matches = listed(*(json.dumps(good | change) for change in changes))
    assert matches.select(UNREADABLE) == [1, 2, 3, 4]
    assert all(map(matches.fault, matches.select(UNREADABLE)))


@pytest.mark.parametrize(
    ("rounds", "moves", "state"),
    [(1, None, "single round"), (1, 2, "unfinished"), (2, None, "stopped at max_rounds")],
)
def test_matches_that_reach_no_target_are_told_apart(rounds, moves, state):
    game = play_randomly(Game(Rules.preset("express", max_rounds=rounds), 0), moves)
    outcome = listed(json.dumps(game.to_record())).entry(1).outcome
    assert outcome.state == state
    assert outcome.winner == (game.round.winner if state == "single round" else None)


def test_each_bad_line_is_one_entry_that_names_its_fault(record, monkeypatch):
    good = json.dumps(record)
    monkeypatch.setattr(catalogue, "LONGEST_LINE", len(good) + 50)
    changes = {"scores": [1]}, {"winner": 7}, {"rules": {"variant": "chess"}}, {"format": 99}
    bad = [good[:-9], "[]", "x" * 3 * len(good), *(json.dumps(record | one) for one in changes)]
    matches = listed(good, "", *bad, good)
    assert matches.select(UNREADABLE) == list(range(2, len(bad) + 2))
    for number in matches.select(UNREADABLE):
        assert matches.fault(number).startswith(f"m.jsonl, line {number + 1}: ")
    assert matches.read(len(bad) + 2)[0].scores == record["scores"]


def test_matches_are_selected_by_table_and_by_who_lost(record):
    other = Game(Rules.preset("draw"), 0).to_record()
    matches = listed(*map(json.dumps, (other, record, other)))
    assert matches.select(table="draw-2") == matches.select("without a winner") == [1, 3]
    assert matches.select("without a winner", matches.tables()[1]) == []
    assert matches.group_sizes("draw-2") == {"without a winner": 2}


def test_a_file_that_is_rewritten_in_place_is_not_misread(record):
    file = io.BytesIO(json.dumps(record).encode())
    matches = Catalogue(file, "m.jsonl")
    file.truncate(9)
    with pytest.raises(DominoesError, match="has changed"):
        matches.read(1)


@on_unix
def test_a_replaced_file_and_a_pipe_stay_readable(record, tmp_path):
    (path := tmp_path / "m.jsonl").write_text(json.dumps(record))
    reader, writer = os.pipe()
    os.write(writer, path.read_bytes())
    os.close(writer)
    with open_catalogue(path) as first, open_catalogue(Path(f"/dev/fd/{reader}")) as second:
        write_records(path, [])
        assert first.read(1)[0].scores == second.read(1)[0].scores == record["scores"]
    os.close(reader)


def test_a_listed_match_takes_a_small_part_of_its_line_in_memory(record):
    line = json.dumps(record)
    file = io.BytesIO(f"{line}\n".encode() * 2000)
    listed(line)
    tracemalloc.start()
    entries = Catalogue(file, "m.jsonl").entries
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(entries) == 2000
    assert peak / 2000 < 400 < len(line) / 2
