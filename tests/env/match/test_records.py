"""Match records: the documented example, round trips, and damaged files."""

import copy
import errno
import json
import os
import re
from pathlib import Path

import pytest

from dominoes_env import TABLES, DominoesError, Game, Rules, read_records, write_records
from dominoes_env.match.records import record_writer
from helpers import house_rules, on_every_table_and_mix, on_the_first_tables, play_randomly

MANUAL = (Path(__file__).parents[3] / "docs/reference/formats.md").read_text(encoding="utf-8")
EXAMPLE, COUNTED = map(json.loads, re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)[:2])
LINE = json.dumps(EXAMPLE)
RESULTS = json.loads((Path(__file__).parents[2] / "stored" / "results-2.json").read_text())


def through_json(game):
    return Game.from_record(json.loads(json.dumps(game.to_record())))


def test_the_documented_example_replays_and_is_written_back_in_full():
    game = Game.from_record(EXAMPLE)
    assert (game.is_over, game.scores, game.winner) == (True, [0, 19], 1)
    rules = TABLES["draw-2"].replace(target=15)
    assert game.to_record() == EXAMPLE | {"rules": rules.to_dict()}


@on_every_table_and_mix
def test_matches_survive_a_file(rules, tmp_path):
    games = [play_randomly(Game(rules, 3), moves) for moves in (0, 25, None)]
    write_records(tmp_path / "matches.jsonl", games)
    read = list(read_records(tmp_path / "matches.jsonl"))
    assert [game.to_record() for game in read] == [game.to_record() for game in games]
    assert [game.view(1) for game in read] == [game.view(1) for game in games]


def test_matches_under_house_rules_survive_a_round_trip():
    for seed in range(100):
        game = play_randomly(Game(house_rules(seed), seed + 1), [None, 0, 7][seed % 3])
        assert through_json(game).to_record() == game.to_record()


@pytest.mark.parametrize(
    "start", [{"leader": 0}, {"scores": [10, 0, 20]}, {"round_number": 3, "leader": 2}]
)
@pytest.mark.parametrize("first_leader", ["highest_double", "random"])
def test_a_match_that_starts_part_way_says_so(start, first_leader):
    rules = TABLES["express-3"].replace(first_leader=first_leader)
    game = play_randomly(Game(rules, 1, **start))
    assert game.to_record()["start"] == start
    assert through_json(game).to_record() == game.to_record()


def test_a_running_match_plays_on_from_its_record():
    game = play_randomly(Game(TABLES["draw-2"], 6), 30)
    resumed = Game.from_record(game.to_record(), seed=6)
    assert play_randomly(resumed).to_record() == play_randomly(game).to_record()


def changed(*path_and_value, example=EXAMPLE):
    """The example with one value replaced, or removed where the value is `...`."""
    *path, last, value = path_and_value
    record = holder = copy.deepcopy(example)
    for key in path:
        holder = holder[key]
    if value is ...:
        del holder[last]
    else:
        holder[last] = value
    return json.dumps(record)


def with_event(index, event):
    return changed("rounds", 0, "events", index, event)


ROUND = EXAMPLE["rounds"][0]
AWARDS = COUNTED["rounds"][0]["awards"]


def counted(*path_and_value):
    return changed("rounds", 0, *path_and_value, example=COUNTED)


DAMAGED = [
    (counted("awards", 1, "points", 15), 'round 1, award 2: .*"points": 15.* give .*"points": 10'),
    (counted("awards", 0, "side", 1), 'round 1, award 1: it is {"side": 1'),
    (counted("awards", 2, "reason", "all_pass"), 'round 1, award 3: .*"all_pass".* give .*"count"'),
    (counted("awards", 2, "event", 2), 'round 1, award 3: .*"event": 2.* give .*"event": 3'),
    (counted("awards", 0, "points", ...), "round 1, award 1: "),
    (counted("awards", 1, ...), "round 1, award 2: "),
    (counted("awards", AWARDS[:-1]), f"round 1, award {len(AWARDS)}: it is null, but"),
    (counted("awards", []), "round 1, award 1: it is null, but"),
    (counted("awards", AWARDS + AWARDS[:1]), f"round 1, award {len(AWARDS) + 1}: .* give null"),
    (counted("awards", "none"), 'round 1, award 1: it is "none"'),
    (counted("end", "out"), 'round 1: end is "out", but the rules give "target"'),
    (counted("events", 3, 2, "4-3@4-1"), "round 1, event 4: .*must name a double"),
    (counted("events", 1, 2, "1-3@1-1"), "round 1, event 2: .*but not on its double"),
    (
        counted("events", [*COUNTED["rounds"][0]["events"], [1, "pass"]]),
        "round 1, event 6: .*ended",
    ),
    (changed("rules", "capicua", 25, example=COUNTED), "impossible rules: .*with a spinner"),
    (with_event(1, [0, "play", "6-3@6-6"]), "round 1, event 2: .*only under count_ends"),
    (with_event(1, [0, "play", "6-5"]), "round 1, event 2: .*does not hold that tile"),
    (with_event(1, [0, "play", "5-2"]), "round 1, event 2: .*the open ends are 6"),
    (with_event(1, [1, "play", "6-3"]), "round 1, event 2: .*seat 0 must play"),
    (with_event(1, [0, "pass"]), "round 1, event 2: a pass by seat 0, but seat 0 must play"),
    (with_event(1, [0, "knock"]), "round 1, event 2: .* is not a play, a draw or a pass"),
    (with_event(1, [0, "play", "630"]), "round 1, event 2: '630' is not a tile"),
    (with_event(1, [0, "play", 63]), "round 1, event 2: .* is not a play"),
    (with_event(1, [0, "play", None]), "round 1, event 2: .* is not a play, a draw or a pass"),
    (with_event(1, "0 play 6-3"), "round 1, event 2: .* is not a play, a draw or a pass"),
    (with_event(2, [True, "play", "3-0"]), "round 1, event 3: .* is not a play"),
    (with_event(9, [0, "draw", "6-2"]), "round 1, event 10: .*the rules give a draw 3-1"),
    (with_event(9, ...), "round 1, event 10: .*the rules give a draw 3-1"),
    (changed("rounds", 0, "events", ROUND["events"][:9]), "round 1, event 10: .* is missing"),
    (changed("rounds", 0, "events", [*ROUND["events"], [0, "pass"]]), "round 1, event 15: .*ended"),
    (with_event(13, ...), 'round 1: end is "out", but the rules give null'),
    (changed("rounds", 0, "points", 20), "round 1: points is 20, but the rules give 19"),
    (changed("rounds", 0, "winner", 0), "round 1: winner is 0"),
    (changed("rounds", 0, "leader", 0), "round 1: the leader is 0"),
    (changed("rounds", 0, "leader", ...), "round 1: 'leader' is missing"),
    (changed("rounds", 0, "end", "won"), "round 1: end: .*'blocked' or 'target'"),
    (changed("rounds", 0, "hands", 0, 0, "6-6"), "round 1: .*6-6 dealt twice; 5-2 missing"),
    (changed("rounds", [ROUND, ROUND]), "round 2: the match is over"),
    (changed("rounds", []), "the record has no rounds"),
    (changed("scores", [0, 20]), r"scores is \[0, 20\]"),
    (changed("winner", None), "the match's winner is null"),
    (changed("format", 5), "record format 5 is unknown; this release reads 1 to 4"),
    (changed("format", ...), "not a match record"),
    (changed("rules", "taget", 15), "impossible rules: unknown key 'taget'"),
    (changed("rules", "cls", 15), "impossible rules: unknown key 'cls'"),
    (changed("start", {"lead": 0}), "not a match record: unknown key 'start.lead'"),
    *((LINE[:size], "not UTF-8 JSON .* cut short") for size in (9, 200, -3, LINE.find("}") + 1)),
    (LINE.replace(":", "", 1), "not UTF-8 JSON .*; expected JSON Lines"),
    (json.dumps(RESULTS), "not a match record, but results; .* --records"),
    (json.dumps(RESULTS, indent=2), "not UTF-8 JSON .* A results file .* --records"),
    (LINE.replace("19", "9" * 5000), "not UTF-8 JSON"),
    ("[" * 100_000, "not UTF-8 JSON"),
    ("7", "not a match record"),
    (f"[{LINE}, {LINE}]", "not a match record, but a JSON array; expected JSON Lines"),
    (json.dumps([EXAMPLE], indent=1), "not UTF-8 JSON .*; expected JSON Lines"),
]


@pytest.mark.parametrize(("line", "cause"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_record_is_refused_with_its_line_round_and_event(line, cause, tmp_path):
    path = tmp_path / "matches.jsonl"
    path.write_text(f"{LINE}\n\n{line}\n")
    with pytest.raises(DominoesError, match=rf"matches\.jsonl, line 3: {cause}"):
        list(read_records(path))


def test_a_round_cannot_follow_an_unfinished_one():
    record = play_randomly(Game(TABLES["express-2"], 0), 2).to_record()
    record["rounds"] *= 2
    with pytest.raises(DominoesError, match="round 2: the round before has not ended"):
        Game.from_record(record)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n{LINE}\r\n",
        f"  {LINE}\n{LINE}",
        f"{LINE}\n" + re.sub(r'"(\d)-(\d)"', r'"[\1|\2]"', LINE),
        f"{LINE}\n" + re.sub(r'"(\d)-(\d)"', r"[\1, \2]", LINE),
        f"{LINE}\n" + re.sub(r'"(draw|play|out)"', lambda name: name[0].upper(), LINE),
    ],
    ids=[
        "saved on Windows",
        "loose spacing",
        "other tile notation",
        "pairs",
        "capitals",
    ],
)
def test_harmless_differences_read_the_same(text, tmp_path):
    (tmp_path / "matches.jsonl").write_bytes(text.encode())
    records = [game.to_record() for game in read_records(tmp_path / "matches.jsonl")]
    assert records == [Game.from_record(EXAMPLE).to_record()] * 2


def test_the_documented_example_of_format_2_replays_and_is_written_back_in_full():
    game = Game.from_record(COUNTED)
    assert (game.round.end, game.scores, game.winner) == ("target", [20, 5], 0)
    assert game.to_record() == COUNTED | {"rules": game.rules.to_dict()}


@pytest.mark.parametrize(
    "text",
    [
        counted("awards", ...),
        json.dumps(COUNTED).replace("@4-4", ""),
        re.sub(r'"(count|target)"(?!:)', lambda name: name[0].upper(), json.dumps(COUNTED)),
    ],
    ids=["no awards", "no double named", "capitals"],
)
def test_harmless_differences_in_format_2_read_the_same(text):
    assert json.loads(text) != COUNTED
    assert Game.from_record(json.loads(text)).to_record() == Game.from_record(COUNTED).to_record()


FIRST_RULES = [
    *("variant", "players", "teams", "target", "hand_size", "max_pip", "drawing", "spinner"),
    *("blocked", "tie", "partner_pips", "first_leader", "next_leader", "max_rounds"),
]


@on_the_first_tables
def test_the_first_two_games_are_written_in_format_1_with_fourteen_rules(rules):
    for written in (rules, rules.replace(blocked="lightest", tie="nobody", round_to=1, capicua=0)):
        record = play_randomly(Game(written, 0)).to_record()
        assert (record["format"], list(record["rules"])) == (1, FIRST_RULES)
        assert not any("awards" in played for played in record["rounds"])


@pytest.mark.parametrize(
    ("variant", "house", "later_rules"),
    [
        ("express", {"count_ends": True}, {"count_ends": True}),
        ("express", {"round_to": 2}, {"round_to": 2}),
        ("express", {"capicua": 1}, {"capicua": 1}),
        ("draw", {"all_pass": 1}, {"all_pass": 1}),
        ("draw", {"blocked": "lightest_seat"}, {}),
        ("draw", {"blocked": "blocker"}, {}),
        ("latin", {}, {}),
        ("cuban", {}, {}),
        ("fives", {}, {"count_ends": True, "round_to": 5}),
        ("fives", {"count_ends": False}, {"count_ends": False, "round_to": 5}),
        ("fives", {"round_to": 1}, {"count_ends": True, "round_to": 1}),
        ("fives", {"count_ends": False, "round_to": 1}, {"count_ends": False, "round_to": 1}),
    ],
)
def test_any_other_rules_are_written_in_format_2_and_read_back(variant, house, later_rules):
    rules = Rules.preset(variant, max_rounds=2, **house)
    game = play_randomly(Game(rules, 0))
    record = game.to_record()
    assert record["format"] == 2
    assert record["rules"] == {name: getattr(rules, name) for name in FIRST_RULES} | later_rules
    assert all("awards" in played for played in record["rounds"])
    assert (through_json(game).rules, through_json(game).rounds) == (rules, game.rounds)


def test_only_a_block_that_pays_the_difference_needs_format_3():
    rules = Rules.preset("express", block_points="difference", max_rounds=3)
    record = (game := play_randomly(Game(rules, 0))).to_record()
    assert (record["format"], list(record["rules"])) == (3, [*FIRST_RULES, "block_points"])
    assert (through_json(game).rules, through_json(game).rounds) == (rules, game.rounds)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_with_the_files_name(tmp_path, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        write_records("/dev/full", [Game.from_record(EXAMPLE)])
    with pytest.raises(OSError, match="'/dev/full'"), record_writer(Path("/dev/full")) as write:
        write([EXAMPLE])
    with pytest.raises(FileNotFoundError, match=r"nowhere/matches\.jsonl'"):
        write_records(tmp_path / "nowhere" / "matches.jsonl", [])
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match=r"No space left on device: .*matches\.jsonl'"):
        write_records(tmp_path / "matches.jsonl", [])
    assert not list(tmp_path.iterdir())


def test_another_encoding_is_refused_by_name(tmp_path):
    (tmp_path / "matches.jsonl").write_text(LINE, encoding="utf-16")
    with pytest.raises(DominoesError, match="line 1: not UTF-8"):
        list(read_records(tmp_path / "matches.jsonl"))
