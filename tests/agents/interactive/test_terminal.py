"""`dominoes-rl play --terminal`, and what `play` refuses before it serves."""

import io
import re
import socket

import pytest

from dominoes_agents.cli import main
from dominoes_env import read_records


@pytest.fixture
def play(monkeypatch, capsys):
    def run(typed: str, *arguments) -> str:
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        main(["play", "--terminal", "--opponents", "heavy", "--seed", "1", *map(str, arguments)])
        return capsys.readouterr().out

    return run


def test_a_whole_match_tells_every_play_and_is_recorded(play, tmp_path):
    path = tmp_path / "match.jsonl"
    printed = play("1\n" * 500, "--variant", "express", "--teams", "--seat", 2, "--record", path)
    (game,) = read_records(path)
    plays = [event.move for played in game.rounds for event in played.events if event.move]
    assert game.is_over
    assert [line[-4:-1] for line in printed.splitlines() if " played " in line] == list(
        map(str, plays)
    )
    assert printed.count(" scored ") == len(game.rounds)
    assert "North is heavy, your partner." in printed
    assert "won the match." in printed


def test_the_menu_shows_what_a_move_scores_and_every_count_is_told(play, tmp_path):
    printed = play("1\n" * 500, "--table", "fives-2", "--record", tmp_path / "match.jsonl")
    (game,) = read_records(tmp_path / "match.jsonl")
    counts = [
        (played.events[award.event], str(award.points))
        for played in game.rounds
        for award in played.awards
        if award.reason == "count"
    ]
    promised = re.findall(r"Your moves: 1\) (\S+) \(\+(\d+)\)", printed)
    assert promised == [(str(event.move), points) for event, points in counts if event.seat == 0]
    told = re.findall(r"played (\S+) for (\d+) points\.$", printed, re.MULTILINE)
    assert told == [(str(event.move), points) for event, points in counts]
    assert promised


def test_mistakes_are_explained_and_asked_again(play):
    printed = play("9-9\nsix\n99\n\nhint\nrules\nquit\n")
    assert "The first side to reach 150 wins the match." in printed
    assert "The highest double" in printed
    assert "cannot play 9-9: it does not hold that tile" in printed
    assert "'six' is not a tile" in printed
    assert "search: chance to win the match" in printed
    assert printed.count("Your moves:") == 7
    assert "You played" not in printed


def test_two_digits_are_a_tile_unless_they_number_a_choice(play):
    lead = ["--rule", "first_leader=seat_zero", "--rule", "hand_size=14"]
    menu = dict(re.findall(r"(\d+)\) (\d-\d)", play("", *lead)))
    assert f"You played {menu['10']}." in play("10\n", *lead)
    assert f"You played {menu['14']}." in play(menu["14"].replace("-", "") + "\n", *lead)


def test_a_stray_byte_is_only_a_mistake(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xff\n"), "utf-8"))
    main(["play", "--terminal", "--opponents", "heavy", "--seed", "1"])
    assert "is not a tile" in capsys.readouterr().out


def test_leaving_early_keeps_the_finished_rounds(play, tmp_path):
    play("1\n" * 14, "--record", tmp_path / "some.jsonl")
    play("", "--record", tmp_path / "none.jsonl")
    (game,) = read_records(tmp_path / "some.jsonl")
    assert game.rounds[0].end
    assert not game.is_over
    assert not (tmp_path / "none.jsonl").exists()


def test_a_record_never_replaces_a_file(play, tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="exists already"):
        play("1\n" * 500, "--record", path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--seat 2", "seat must be a whole number from 0 to 1"),
        ("--opponents nobody", "no agent 'nobody'"),
        ("--hints nobody", "no agent 'nobody'"),
        ("--players 4 --opponents heavy tips", "2 opponents for 3 other seat"),
        ("--seed -1", "seed must be"),
        ("--port 70000", "--port must be"),
        ("--record match.jsonl", "--record needs --terminal"),
    ],
)
def test_bad_options_are_named(arguments, words):
    with pytest.raises(SystemExit, match=words):
        main(["play", "--opponents", "heavy", *arguments.split()])


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SystemExit, match=f"cannot listen on .* port {port}"):
            main(["play", "--opponents", "heavy", "--port", str(port)])
