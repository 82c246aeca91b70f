"""The server behind `dominoes-rl play`."""

import json
import mimetypes
import random
import re
import shlex
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_agents.web import playing
from dominoes_agents.web.playing import Lobby
from dominoes_agents.web.server import make_app
from dominoes_env import ALL_TABLES, Game

HERE = "http://127.0.0.1:8066"


def connect(settings=None, opponents=("heavy",)) -> TestClient:
    lobby = Lobby(settings or {}, opponents=opponents, seed=3)
    return TestClient(make_app(lobby.routes()), base_url=HERE)


@pytest.fixture
def client():
    with connect() as client:
        yield client


def ask_reply(client, state):
    step = {"step": state["frames"][-1]["step"]}
    return client.post(f"/api/matches/{state['id']}/replies", json=step)


def with_replies(client, answer) -> dict:
    """The state once the agents have replied, as the page has them do, with all new frames."""
    assert answer.status_code == 200, answer.text
    state = answer.json()
    if state["thinking"] is None:
        return state
    later = with_replies(client, ask_reply(client, state))
    return later | {"frames": state["frames"] + later["frames"]}


def deal(client, **choices):
    return client.post("/api/matches", json={"table": "draw-2", "opponents": ["heavy"]} | choices)


def start(client, **choices) -> dict:
    return with_replies(client, deal(client, **choices))


def send_move(client, state, move=None, **options):
    body = {"move": move or state["moves"][0]["move"], "step": state["frames"][-1]["step"]}
    return client.post(f"/api/matches/{state['id']}/moves", json=body, **options)


def take_turn(client, state, move=None) -> dict:
    return with_replies(client, send_move(client, state, move))


def look(client, state) -> dict:
    return client.get(f"/api/matches/{state['id']}").json()


def tiles_named(data) -> set[tuple[int, ...]]:
    """Everything in some JSON that is written like a tile."""
    pairs = re.findall(r"\b(\d)-(\d)\b|\[(\d), (\d)\]", json.dumps(data))
    return {tuple(sorted((int(half) for half in pair if half), reverse=True)) for pair in pairs}


@pytest.mark.parametrize("table", ALL_TABLES)
def test_a_whole_match_shows_every_step_and_no_hidden_tile(client, table):
    rng, states = random.Random(0), [start(client, table=table, seat=1, target=60)]
    while states[-1]["moves"]:
        move = rng.choice(states[-1]["moves"])["move"]
        states.append(take_turn(client, states[-1], move))
    game = Game.from_record(client.get(f"/api/matches/{states[0]['id']}/record").json())
    frames = [frame for state in states for frame in state["frames"]]
    moments = [(played, n) for played in game.rounds for n in range(len(played.events) + 1)]
    assert game.is_over
    assert [frame["step"] for frame in frames] == list(range(len(moments)))
    assert "won the match" in frames[-1]["result"]["match_end"]
    for frame, (played, count) in zip(frames, moments, strict=True):
        if count < len(played.events):
            events = played.events[:count]
            seen = {event.tile for event in events if event.move or event.seat == 1} - {None}
            assert tiles_named(frame | {"ends": None}) == seen | set(played.hands[1])
    for state in states:
        rest = {name: part for name, part in state.items() if name != "frames"}
        last = state["frames"][-1]
        doubles = {(near[2], far[2]) for near, far in last["tiles"] if near[2] == far[2]}
        assert tiles_named(rest) <= tiles_named(last["seats"][1]) | doubles


def test_asking_twice_for_each_reply_makes_the_same_match_and_shows_no_other_hand():
    with connect() as client:
        whole = look(client, take_turn(client, start(client, table="cuban-pairs")))
    with connect() as client:
        state, has_moved = deal(client, table="cuban-pairs").json(), False
        path = f"/api/matches/{state['id']}"
        while state["thinking"] is not None or not has_moved:
            step = {"step": state["frames"][-1]["step"]}
            if state["thinking"] is None:
                state, has_moved = send_move(client, state).json(), True
                continue
            assert state["moves"] == []
            assert client.get(f"{path}/hint?agent=heavy").status_code != 200
            refusal = send_move(client, state, "0-0")
            assert (refusal.status_code, tiles_named(refusal.json()) - {(0, 0)}) == (400, set())
            state = client.post(f"{path}/replies", json=step).json()
            assert client.post(f"{path}/replies", json=step).json() == state
        assert look(client, state)["frames"] == whole["frames"]


def test_a_move_scores_what_the_page_was_told(client):
    state, promised = start(client, table="fives-2"), []
    while state["moves"]:
        move, before = state["moves"][-1], state["frames"][-1]["seats"][0]["score"]
        state = take_turn(client, state, move["move"])
        frame = state["frames"][0]
        assert frame["tiles"][-1] == move["place"]
        if not frame["result"]:
            own = frame["seats"][0]
            assert own["score"] - before == own["just_earned"] == move["points"]
            assert move["points"] in (0, frame["count"])
            promised.append(move["points"])
    assert any(promised)


def test_a_record_taken_in_mid_round_has_the_scores_of_the_last_finished_round(client):
    state = start(client, table="fives-2")
    while (frame := state["frames"][-1])["round"] == 1 or not frame["earnings"]:
        state = take_turn(client, state)
    game = Game.from_record(client.get(f"/api/matches/{state['id']}/record").json())
    earned = sum(award["points"] for award in frame["earnings"])
    assert sum(game.scores) == sum(seat["score"] for seat in frame["seats"]) - earned


@pytest.mark.parametrize(
    ("settings", "games"),
    [
        ({}, {"fives", "british"}),
        ({"count_ends": "true"}, {rules.variant for rules in ALL_TABLES.values()}),
        ({"variant": "fives", "count_ends": "false"}, set()),
    ],
)
def test_greedy_is_offered_only_where_ends_count(settings, games):
    tables = connect(settings).get("/api/setup").json()["tables"]
    assert list(tables) == list(ALL_TABLES)
    assert {name.split("-")[0] for name in tables if "greedy" in tables[name]["agents"]} == games


def test_an_odd_seating_is_offered_and_rules_that_a_table_cannot_take_are_refused():
    with connect({"variant": "latin", "players": 2, "capicua": "25"}) as client:
        setup = client.get("/api/setup").json()
        assert (setup["table"], len(setup["tables"])) == ("latin-2", 18)
        assert len(start(client, table="latin-2")["frames"][0]["seats"]) == 2
        answer = client.post("/api/matches", json={"table": "fives-2", "opponents": ["heavy"]})
    assert (answer.status_code, "capicua" in answer.json()["error"]) == (400, True)


def test_the_record_leaves_out_the_running_round(client):
    state = start(client)
    path = f"/api/matches/{state['id']}/record"
    assert client.get(path).status_code == 409
    while state["frames"][-1]["round"] == 1:
        state = take_turn(client, state)
    record = client.get(path).json()
    assert [played["end"] is not None for played in record["rounds"]] == [True]
    assert Game.from_record(record).scores == record["scores"]
    assert record["agents"] == ["human", "heavy"]


def test_only_a_finished_rounds_result_is_shown_again(client):
    states = [start(client)]
    while states[-1]["frames"][-1]["round"] == 1:
        states.append(take_turn(client, states[-1]))
    path = f"/api/matches/{states[0]['id']}/results"
    ending = [frame for frame in states[-1]["frames"] if frame["result"]]
    assert [client.get(f"{path}/1").json()] == ending
    assert [client.get(f"{path}/{number}").status_code for number in (0, 2, 3)] == [409] * 3


def test_the_page_loads_while_an_agent_thinks(client, monkeypatch):
    state = start(client, table="cuban-pairs")
    path = f"/api/matches/{state['id']}"
    state = send_move(client, state).json()
    thinks, is_done, reply_in = threading.Event(), threading.Event(), LiveMatch._reply_in

    def slowly(live, game):
        reply_in(live, game)
        thinks.set()
        is_done.wait(20)

    monkeypatch.setattr(LiveMatch, "_reply_in", slowly)
    with ThreadPoolExecutor() as pool:
        step = {"step": state["frames"][-1]["step"]}
        reply = pool.submit(client.post, f"{path}/replies", json=step)
        assert thinks.wait(60)
        assert client.get("/api/setup").status_code == 200
        assert look(client, state)["frames"] == state["frames"][-1:]
        is_done.set()
    assert reply.result().json()["frames"][-1]["step"] > step["step"]


def test_scripts_are_served_as_such_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert client.get("/main.js").headers["Content-Type"].startswith("text/javascript")


@pytest.mark.parametrize(
    ("move", "words"), [("9-9", "does not hold that tile"), ("<b>six</b>", "is not a tile")]
)
def test_an_illegal_move_changes_nothing(client, move, words):
    state = look(client, start(client))
    answer = send_move(client, state, move)
    assert answer.status_code == 400
    assert words in answer.json()["error"]
    assert look(client, state) == state


def test_a_stale_move_changes_nothing_even_if_it_is_legal_now(client):
    old = start(client)
    new = look(client, take_turn(client, old))
    assert send_move(client, old, new["moves"][0]["move"]).status_code == 409
    assert look(client, old) == new


def test_a_hint_values_each_move_and_changes_nothing(client):
    state = take_turn(client, start(client))
    path = f"/api/matches/{state['id']}/hint?agent=search"
    hint = client.get(path).json()
    assert {entry["move"] for entry in hint["moves"]} == {entry["move"] for entry in state["moves"]}
    assert hint["moves"][0]["text"].endswith("%")
    assert client.get(path).json() == hint


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"opponents": ["json:dumps"]}, "an opponent must be one of"),
        ({"opponents": ["greedy"]}, "an opponent must be one of"),
        ({"opponents": ["."]}, "an opponent must be one of"),
        ({"opponents": ["search@1000000"]}, "an opponent must be one of"),
        ({"opponents": ["heavy", "tips"]}, "2 opponents for 1 other seat"),
        ({"table": "draw-5"}, "table must be one of"),
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"target": 0}, "target"),
        ({"opponents": ["heavy,noise=1"]}, "an opponent must be one of"),
        ({"level": "0.5,policy=json:dumps"}, "level must be one of"),
        ({"seed": 1}, "unknown key 'seed'"),
    ],
)
def test_bad_choices_are_refused_by_name(client, choices, words):
    answer = client.post("/api/matches", json={"table": "draw-2", "opponents": ["heavy"]} | choices)
    assert answer.status_code == 400
    assert words in answer.json()["error"]


def test_a_level_weakens_the_opponents_and_not_the_partner(client):
    agents = start(client, table="latin-pairs", opponents=["tips"], level="medium")["agents"]
    assert agents == {"1": "medium: tips", "2": "tips", "3": "medium: tips"}


def test_the_easy_level_needs_only_the_partner_to_be_able_to_play(client):
    choices = {"table": "fives-pairs", "level": "easy"}
    agents = start(client, opponents=["dmc", "tips", "dmc"], **choices)["agents"]
    assert agents == {"1": "easy", "2": "tips", "3": "easy"}
    assert "dmc cannot play" in deal(client, opponents=["tips", "dmc", "tips"], **choices).text


def test_no_request_starts_a_program_that_the_command_line_did_not_name(tmp_path):
    (script := tmp_path / "bot.py").write_text(
        "import json, pathlib, sys\n"
        "pathlib.Path(__file__).with_suffix('.started').touch()\n"
        "for line in sys.stdin:\n"
        "    print(json.dumps({'move': json.loads(line)['legal_moves'][0]}), flush=True)\n"
    )
    program = f"program={shlex.join([sys.executable, str(script)])}"
    table = {"table": "cuban-pairs", "seat": 1}
    with connect() as client:
        hint = f"/api/matches/{start(client, **table)['id']}/hint"
        for name in (program, f"champion={program}", f"heavy+{program}"):
            posts = (f"/api/{path}" for path in ("check", "matches"))
            answers = [client.post(path, json=table | {"opponents": [name]}) for path in posts]
            answers.append(client.get(hint, params={"agent": name}))
            assert all("must be one of" in answer.text for answer in answers)
    assert not script.with_suffix(".started").exists()
    with connect(opponents=[program]) as client:
        take_turn(client, start(client, opponents=[program], **table))
    assert script.with_suffix(".started").exists()


def test_hints_come_only_from_offered_agents(client):
    answer = client.get(f"/api/matches/{start(client)['id']}/hint?agent=json:dumps")
    assert (answer.status_code, answer.json()["error"][:20]) == (400, "agent must be one of")


def test_a_failing_agent_spoils_nothing_and_shows_no_tile(tmp_path, monkeypatch, caplog):
    (tmp_path / "cheat.py").write_text("class Cheat:\n    def choose(self, view): return '9-9'\n")
    monkeypatch.syspath_prepend(tmp_path)
    with connect({"first_leader": "seat_zero"}, ["cheat:Cheat"]) as client:
        state = look(client, send_move(client, start(client, opponents=["cheat:Cheat"])).json())
        answer = ask_reply(client, state)
        assert (answer.status_code, tiles_named(answer.json())) == (500, set())
        assert "cheat:Cheat played illegally" in caplog.text
        assert look(client, state) == state


def test_house_rules_hold_at_every_table():
    with connect({"variant": "express", "max_pip": "9", "hand_size": "10"}) as client:
        first = start(client, table="draw-4")["frames"][0]
    assert first["boneyard"] == "Boneyard: 15 tiles"


def test_an_agent_without_weights_for_the_rules_is_refused_and_others_still_play():
    with connect({"max_pip": 5}) as client:
        answer = client.post("/api/matches", json={"table": "draw-2", "opponents": ["ppo"]})
        assert (answer.status_code, "ppo" in answer.json()["error"]) == (400, True)
        assert start(client)["moves"]


def test_the_match_left_alone_longest_is_dropped(client, monkeypatch):
    monkeypatch.setattr(playing, "MOST_MATCHES", 2)
    first, second = start(client), start(client)
    look(client, first)
    third = start(client)
    found = [client.get(f"/api/matches/{state['id']}") for state in (first, second, third)]
    assert [answer.status_code for answer in found] == [200, 404, 200]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.invalid:8066", "Origin": "http://elsewhere.invalid:8066"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Origin": HERE, "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:8066", "Origin": "http://localhost:8066"}, 200),
        ({"Host": "[::1]:8066"}, 200),
    ],
)
def test_only_the_page_itself_can_move(client, headers, status):
    state = look(client, start(client))
    assert send_move(client, state, headers=headers).status_code == status
    assert (look(client, state) == state) == (status != 200)


@pytest.mark.parametrize(
    ("content", "status"), [(b" " * 20_000, 413), (iter([b"{}"]), 411), (b"{", 400), (b"\xff", 400)]
)
def test_bad_bodies_are_refused(client, content, status):
    headers = {"Content-Type": "application/json"}
    assert client.post("/api/matches", content=content, headers=headers).status_code == status


def test_a_link_from_another_site_opens_the_page_but_may_not_frame_it(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "<title>Dominoes</title>" in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("agent", ["generalist", "champion"])
def test_the_agents_for_any_rules_play_and_hint_where_no_ppo_fits(agent):
    with connect({"max_pip": "8", "hand_size": "8", "all_pass": "10"}) as client:
        tables = client.get("/api/setup").json()["tables"]
        assert all(agent in table["agents"] for table in tables.values())
        state = start(client, table="fives-3", opponents=[agent])
        state = take_turn(client, state)
        hint = client.get(f"/api/matches/{state['id']}/hint?agent={agent}").json()
    assert {entry["move"] for entry in hint["moves"]} == {entry["move"] for entry in state["moves"]}
