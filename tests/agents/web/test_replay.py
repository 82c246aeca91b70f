"""`dominoes-rl replay`: its GIFs, its routes and what it refuses."""

import io
import json

import pytest
from PIL import Image
from starlette.testclient import TestClient

from display_helpers import MIXES
from dominoes_agents.cli import main
from dominoes_agents.web import reviewing
from dominoes_agents.web.catalogue import Catalogue
from dominoes_agents.web.reviewing import Review, played_rounds
from dominoes_agents.web.server import make_app
from dominoes_env import Game, Rules, write_records
from helpers import dealt, house_rules, play, play_randomly


@pytest.fixture(scope="module")
def game():
    return play_randomly(Game(Rules.preset("express", max_rounds=2), 0))


@pytest.fixture
def record(tmp_path, game):
    write_records(tmp_path / "match.jsonl", [game])
    return tmp_path / "match.jsonl"


def run(*arguments) -> None:
    main(["replay", *map(str, arguments)])


def connect(*games: Game, seat: int | str | None = None) -> TestClient:
    lines = "\n".join(json.dumps(game.to_record()) for game in games)
    review = Review(Catalogue(io.BytesIO(lines.encode()), "matches.jsonl"), seat)
    return TestClient(make_app(review.routes()), base_url="http://localhost")


def test_a_gif_has_a_frame_for_each_deal_and_event(record, game):
    whole, part = record.with_name("whole.gif"), record.with_name("part.gif")
    run(record, "--gif", whole)
    run(record, "--gif", part, "--rounds", 2, "--seat", 1)
    frames = [len(played.events) + 1 for played in game.rounds]
    with Image.open(whole) as first, Image.open(part) as second:
        assert (first.n_frames, second.n_frames) == (sum(frames), frames[1])


def test_a_broken_record_is_refused_with_its_line_round_and_event(record, game):
    broken = game.to_record()
    broken["rounds"][1]["events"][0][2] = "9-9"
    record.write_text(record.read_text() + json.dumps(broken))
    with pytest.raises(SystemExit, match=r"line 2: round 2, event 1: .*cannot play 9-9"):
        run(record, "--match", 2, "--gif", record.with_suffix(".gif"))
    assert not record.with_suffix(".gif").exists()
    run(record, "--rounds", 1, "--gif", record.with_suffix(".gif"))
    assert record.with_suffix(".gif").exists()


def test_the_page_opens_on_the_first_good_match_and_bad_lines_are_reported(
    record, monkeypatch, capsys
):
    record.write_text("my matches\n" + record.read_text())
    setups = []

    def serve(routes, options):
        client = TestClient(make_app(routes), base_url="http://localhost")
        setups.append(client.get("/api/setup").json())

    monkeypatch.setattr("dominoes_agents.cli.replay.serve", serve)
    run(record, "--agent", "heavy")
    assert (setups[0]["first"], setups[0]["count"]) == (2, 2)
    assert "match.jsonl, line 1: not UTF-8 JSON" in capsys.readouterr().err
    record.write_text("my matches\n")
    with pytest.raises(SystemExit, match="line 1: not UTF-8 JSON"):
        run(record)


def test_seats_carry_their_agents_and_runs(game):
    named = game.copy()
    named.extras = {"agents": ["ppo", "ppo"], "runs": [1, 2]}
    with connect(game, named) as client:
        assert client.get("/api/records/1").json()["names"] == ["Seat 0", "Seat 1"]
        described = client.get("/api/records/2").json()
    assert described["names"] == ["ppo (0)", "ppo (1)"]
    assert described["seat_notes"] == [["seat 0", "run 1 of 2"], ["seat 1", "run 2 of 2"]]


def test_a_run_is_named_only_among_several_and_a_numbered_entry_is_explained(game):
    named = game.copy()
    named.extras = {"agents": ["counter", "counter #3"], "runs": [2, 1]}
    notes = connect(named).get("/api/records/1").json()["seat_notes"]
    assert notes == [["seat 0", "run 2 of 2"], ["seat 1", "arena entry 3"]]


@pytest.mark.parametrize(("text", "words"), [("\n", "is empty. Records are"), (None, "no rounds")])
def test_a_file_with_nothing_to_replay_says_so(record, game, text, words):
    record.write_text(text or json.dumps(game.to_record() | {"rounds": []}))
    with pytest.raises(SystemExit, match=words):
        run(record)


def test_seat_follows_an_agent_by_name_and_lists_only_its_matches(game):
    games = [game.copy() for _ in range(3)]
    for one, agents in zip(games, ["ab", "bc", "ca"], strict=True):
        one.extras = {"agents": list(agents)}
    with connect(*games, seat="a") as client:
        listed = client.get("/api/records").json()
        assert [row["match"] for row in listed["rows"]] == [1, 3]
        assert sum(listed["groups"].values()) == 2
        for match, seat in ((1, 0), (3, 1)):
            seats = client.get(f"/api/records/{match}/rounds/1").json()["frames"][0]["seats"]
            assert [None not in one["hand"] for one in seats] == [seat == 0, seat == 1]
            decisions = client.get(f"/api/records/{match}").json()["decisions"]
            assert {one["seat"] for one in decisions} == {seat}


def test_seat_takes_the_first_match_that_has_it_in_a_file_of_several_tables(record, game):
    write_records(record, [game, four := Game(Rules.preset("express", 4), 0)])
    run(record, "--seat", 3, "--gif", record.with_suffix(".gif"))
    with Image.open(record.with_suffix(".gif")) as gif:
        assert gif.n_frames == len(four.round.events) + 1


def test_an_agent_that_a_record_names_is_only_a_label(game, tmp_path):
    named, program = game.copy(), f"program=touch {tmp_path / 'started'}"
    named.extras = {"agents": [program, "heavy"]}
    with connect(named) as client:
        described = client.get("/api/records/1").json()
        answer = client.get("/api/records/1/rounds/2/opinion", params={"agent": program, "step": 1})
    assert (described["names"][0], program in described["advisers"]) == (program, False)
    assert (answer.status_code, list(tmp_path.iterdir())) == (400, [])


def test_an_opinion_does_not_depend_on_those_before_it(game):
    with connect(game) as client:
        path = "/api/records/1/rounds/2/opinion?agent=search&step=1"
        assert client.get(path).json() == client.get(path).json()


def test_a_match_without_the_seat_to_show_is_refused(game):
    with connect(Game(Rules.preset("draw", 3), 0), game, seat=2) as client:
        assert "has no seat 2" in client.get("/api/records/2").json()["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--match 2", "has no match 2: it holds 1"),
        ("--match 0", "--match must be"),
        ("--seat 2", "match 1 has no seat 2 for --seat to show"),
        ("--seat ppo", "has no agent 'ppo' .* its seats are 0"),
        ("--variant draw", "was played as express-2"),
        ("--agent nobody", "no agent 'nobody'"),
        ("--rounds 1", "--rounds needs --gif"),
        ("--gif new.gif --port 8066 --no_browser", "leave out --port and --no-browser"),
        ("--gif new.gif --agent=ppo --seed 1", "leave out --agent and --seed"),
        ("--overwrite", "--overwrite is for an output file"),
        ("--gif new.gif --rounds 3", "a round must be a whole number from 1 to 2"),
        ("--gif new.gif --rounds" + " 1" * 200, "at most 1,000 frames"),
        ("--gif missing/new.gif", "no folder missing"),
        ("--gif match.jsonl --overwrite", "match.jsonl: this command reads it"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_options_are_named_and_write_nothing(record, monkeypatch, arguments, words):
    monkeypatch.chdir(record.parent)
    before = record.read_bytes()
    with pytest.raises(SystemExit, match=words):
        run(record, *arguments.split())
    assert list(record.parent.iterdir()) == [record]
    assert record.read_bytes() == before


def test_a_file_is_replaced_only_on_request(record):
    (path := record.with_suffix(".gif")).write_bytes(b"mine")
    with pytest.raises(SystemExit, match="--overwrite"):
        run(record, "--gif", path)
    assert path.read_bytes() == b"mine"
    run(record, "--gif", path, "--rounds", 1, "--overwrite")
    assert path.read_bytes().startswith(b"GIF89a")


def test_a_record_that_stops_between_rounds_gains_no_round():
    game = play(dealt("express", "6-6", "5-4"), "6-6")
    assert list(played_rounds(game)) == [1]


def test_a_gif_shows_a_match_that_ends_in_mid_round(tmp_path):
    game = play(dealt("fives", "5-5 1-0", "5-0 2-1", leader=1, target=10), "5-0 5-5")
    assert [played.end for played in game.rounds] == ["target"]
    write_records(tmp_path / "match.jsonl", [game])
    run(tmp_path / "match.jsonl", "--table", "fives-2", "--gif", tmp_path / "match.gif")
    with Image.open(tmp_path / "match.gif") as gif:
        assert gif.n_frames == len(game.round.events) + 1


def test_greedy_advises_only_where_ends_count(game):
    client = connect(game, Game(Rules.preset("fives"), 0))
    matches = [client.get(f"/api/records/{number}").json() for number in (1, 2)]
    assert ["greedy" in match["advisers"] for match in matches] == [False, True]


SMALL_GAMES = [
    *(house_rules(seed, max_pip=4, target=40, max_rounds=3) for seed in range(16)),
    *(rules.replace(max_rounds=2) for rules in MIXES),
]


@pytest.mark.parametrize(("seed", "rules"), list(enumerate(SMALL_GAMES)), ids=str)
def test_an_opinion_is_asked_on_the_view_that_the_mover_had(seed, rules, monkeypatch):
    start = [{}, {"leader": 1}, {"round_number": 1}, {}][seed % 4]
    game = Game.from_record(play_randomly(Game(rules, seed, **start)).to_record())
    asked, ask = [], reviewing.ask_opinion
    monkeypatch.setattr(
        reviewing, "ask_opinion", lambda agent, view: asked.append(view) or ask(agent, view)
    )
    with connect(game) as client:
        for number in client.get("/api/records/1").json()["rounds"]:
            path = f"/api/records/1/rounds/{number}"
            for frame in client.get(path).json()["frames"][1:]:
                answer = client.get(f"{path}/opinion?agent=heavy&step={frame['step']}")
                assert answer.status_code == (200 if frame["event"]["move"] else 404)
    before_moves = (each for each in Game.replay(game.to_record()) if not each.is_over)
    assert asked == [each.view(each.current_player) for each in before_moves]


def test_one_seats_replay_hides_the_other_hands_and_the_opinions_that_would_show_them(game):
    events = game.rounds[0].events
    with connect(game, seat=1) as client:
        seats = client.get("/api/records/1/rounds/1").json()["frames"][0]["seats"]
        assert {one["seat"] for one in client.get("/api/records/1").json()["decisions"]} == {1}
        for step in (1, 2):
            answer = client.get(f"/api/records/1/rounds/1/opinion?agent=heavy&step={step}")
            assert answer.status_code == (200 if events[step - 1].seat == 1 else 404)
    assert seats[0]["hand"] == [None] * 7
    assert (seats[1]["place"], None in seats[1]["hand"]) == ("south", False)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("2/rounds/1", 404),
        ("1/rounds/3", 404),
        ("1/rounds/1/opinion?agent=heavy&step=0", 404),
        ("1/rounds/1/opinion?agent=heavy&step=x", 400),
        ("1/rounds/1/opinion?agent=json:dumps&step=1", 400),
    ],
)
def test_routes_refuse_what_the_record_lacks(game, path, status):
    assert connect(game).get(f"/api/records/{path}").status_code == status


@pytest.mark.parametrize("agent", ["generalist", "champion"])
def test_the_agents_for_any_rules_advise_where_no_ppo_fits(agent):
    game = play_randomly(Game(Rules.preset("latin", 3, False, max_pip=8, max_rounds=1), 0))
    view = next(Game.replay(game.to_record())).view(game.rounds[0].events[0].seat)
    with connect(game) as client:
        assert agent in client.get("/api/records/1").json()["advisers"]
        opinion = client.get(f"/api/records/1/rounds/1/opinion?agent={agent}&step=1").json()
    assert {entry["move"] for entry in opinion["moves"]} == set(map(str, view.legal_moves()))
