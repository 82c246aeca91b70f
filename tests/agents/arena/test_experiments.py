"""Single rounds, several tables, a field, pooled runs, cross-play, sequential stops and CSV."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import NO_VERDICT, Arena, run_arena, run_experiment, write_csv
from dominoes_agents.cli import main
from dominoes_env import ALL_TABLES, DominoesError, VectorEnv, read_records

EXPRESS, PAIRS = ALL_TABLES["express-2"], ALL_TABLES["express-pairs"]
pytestmark = pytest.mark.usefixtures("folder")


def arena(arguments):
    """Run the command, and return its JSON."""
    main(["arena", *arguments.split(), "--json=r.json", "--csv=r.csv", "--report=r.html"])
    return json.loads(Path("r.json").read_text())


def csv_rows():
    with Path("r.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def rewards_in_the_environment(record, match, rules, reward):
    envs = VectorEnv(rules, match + 1, seed=3, episode="round", reward=reward)
    envs.reset()
    moves = [event[2] for event in record["rounds"][0]["events"] if event[1] == "play"]
    total = np.zeros(rules.players)
    for move in moves:
        actions = envs.sample_actions()
        actions[match] = rules.action_of(envs.views()[match].find_move(move))
        batch = envs.step(actions)
        total += batch.rewards[match]
    assert batch.terminated[match]
    return total


@pytest.mark.parametrize(
    "rules",
    [ALL_TABLES["draw-3"], ALL_TABLES["fives-2"], ALL_TABLES["latin-pairs"].replace(all_pass=25)],
    ids=str,
)
def test_a_single_round_is_won_and_scored_as_in_the_environment(rules):
    records, played = [], Arena(["counter", "random"], rules, 60, seed=3, episode="round")
    list(played.play(records.extend, repeats=True))
    wins, points = (
        np.array(
            [
                rewards_in_the_environment(record, row // rules.num_sides, rules, reward)[
                    record["agents"].index("counter")
                ]
                for row, record in enumerate(records)
            ]
        )
        for reward in ("win", "points")
    )
    [result] = played.standings().results
    fair = result.fair_share
    assert result.win_rate == pytest.approx(fair + (1 - fair) * wins.mean())
    assert result.points_per_round == pytest.approx(points.mean())
    assert (result.unfinished, result.drawn) == (0, (wins == 0).sum())


def test_single_rounds_get_a_verdict(capsys):
    written = arena("counter random --table express-2 --episode round")
    assert (written["episode"], written["results"][0]["verdict"]) == ("round", "stronger")
    assert (written["format"], written["rules"]["max_rounds"]) == (3, 200)
    assert "fair share of rounds" in capsys.readouterr().out


def test_no_output_has_a_verdict_where_most_matches_are_unfinished(capsys):
    written = arena("counter heavy random --rule max_rounds=1 --matches 100")
    assert (written["format"], written["ratings"]) == (3, [])
    assert {row["verdict"] for row in (*written["results"], *csv_rows())} == {NO_VERDICT}
    assert {row["win_rate"] for row in csv_rows()} == {""}
    for text in (capsys.readouterr().out, Path("r.html").read_text()):
        assert ("--episode round" in text, "% [" in text, "+" in text) == (True, False, True)


def test_a_few_unfinished_matches_leave_the_verdict():
    [result] = run_arena(["counter", "random"], EXPRESS.replace(max_rounds=16), 200).results
    assert (0 < result.unfinished < 100, result.verdict) == (True, "stronger")


def test_each_table_gives_what_it_gives_alone():
    written = arena("tips heavy --table all --rule target=30 --matches 12 --records r.jsonl")
    assert (written["format"], written["complete"]) == (3, True)
    for table, rules in zip(written["tables"], ALL_TABLES.values(), strict=True):
        alone = run_arena(["tips", "heavy"], rules.replace(target=30), 12)
        assert table == json.loads(json.dumps(alone.to_dict()))
    assert [row["table"].split()[0] for row in csv_rows()] == list(ALL_TABLES)
    assert len(list(read_records("r.jsonl"))) == 17 * 12


@pytest.mark.parametrize(
    ("arguments", "tables"),
    [
        ("--table draw-3 tips heavy", ["draw-3"]),
        ("--table=draw-3 tips heavy", ["draw-3"]),
        ("--table Draw-3 fives-2 draw-3 tips heavy", ["draw-3", "fives-2"]),
        ("--table draw-3 --table fives-2 tips --against heavy", ["draw-3", "fives-2"]),
    ],
)
def test_agents_may_follow_the_tables(arguments, tables):
    arena(f"{arguments} --matches 4")
    rows = [(row["table"], row["agent"], row["opponent"]) for row in csv_rows()]
    assert rows == [(table, "tips", "heavy") for table in tables]


def test_agents_meet_the_field_and_not_each_other():
    written = arena("counter tips --against heavy --against random --players 3 --matches 6")
    met = [(row["agent"], row["opponent"]) for row in written["results"]]
    assert met == [(one, other) for one in ("counter", "tips") for other in ("heavy", "random")]
    assert (written["against"], written["ratings"]) == (["heavy", "random"], [])


def test_runs_that_share_a_label_are_one_entry_as_wide_as_they_differ(capsys):
    bots = "counter", "tips", "heavy"
    alone = [run_arena([bot, "random"], EXPRESS, 400).results[0] for bot in bots]
    runs = [f"{bot},label=ours" for bot in bots]
    written = arena(f"{' '.join(runs)} random --table express-2 --matches 400")
    [pooled] = written["results"]
    assert (written["agents"], written["given_as"]) == (["ours", "random"], {"ours": runs})
    assert (pooled["matches"], csv_rows()[0]["agent_runs"]) == (1200, "3")
    rates = [one.win_rate for one in alone]
    assert [run["win_rate"] for run in pooled["runs"]] == pytest.approx(rates)
    assert pooled["win_rate"] == pytest.approx(np.mean(rates))
    assert pooled["win_rate_ci"][0] < min(one.win_rate_ci[0] for one in alone)
    assert pooled["points_per_round_ci"][0] < min(one.points_per_round_ci[0] for one in alone)
    assert ", ".join(f"{rate:.1%}" for rate in rates) in capsys.readouterr().out


def test_copies_of_one_run_are_no_more_evidence_than_it_is():
    [one], [three] = (
        run_arena({"ours": ["tips"] * runs, "heavy": "heavy"}, EXPRESS, 200).results
        for runs in (1, 3)
    )
    assert three.win_rate_ci == pytest.approx(one.win_rate_ci)
    assert three.points_per_round_ci == pytest.approx(one.points_per_round_ci)


def test_only_a_label_joins_runs_and_records_tell_them_apart():
    labelled = [load_agent(bot, EXPRESS, label="ours") for bot in ("tips", "counter")]
    records, played = [], Arena([*labelled, "heavy", "heavy"], EXPRESS, 4)
    next(played.play(records.extend))
    assert played.names == ["ours", "heavy", "heavy #3"]
    assert [record["runs"] for record in records[:4]] == [[1, 1], [1, 1], [2, 1], [1, 2]]


def test_ratings_include_the_spread_between_runs():
    def width(runs):
        entries = {"ours": runs, "heavy": "heavy", "random": "random"}
        ratings = run_arena(entries, EXPRESS, 400).ratings
        return next(np.ptp(one.elo_ci) for one in ratings if one.agent == "ours")

    assert width(["counter", "tips", "heavy"]) > 3 * width(["tips"] * 3)


def test_cross_play_is_each_agent_with_each_partner(capsys):
    written = arena("counter random --against heavy --table draw-2 express-pairs --cross-play")
    singles, pairs = (table["results"] for table in written["tables"])
    assert [row.get("partner") for row in singles] == [None, None]
    teams = [(row["agent"], row["partner"]) for row in pairs]
    assert teams == [("counter", "counter"), ("counter", "random"), ("random", "random")]
    best, mixed, worst = (
        run_arena([team, "heavy"], PAIRS).results[0].describe_win_rate()
        for team in ("counter", "counter+random", "random")
    )
    printed = " ".join(capsys.readouterr().out.split())
    assert f"counter {best} {mixed} random {mixed} {worst}" in printed


def test_in_cross_play_every_run_partners_every_run_of_another_entry_and_itself():
    entries = {"a": ["tips", "heavy"], "b": ["counter", "heavy", "random"]}
    results = run_arena(entries, PAIRS, 8, cross_play=True).results
    assert [(one.side, one.opponent, one.matches // 8) for one in results] == [
        ("a", "counter", 2),
        ("a+b", "counter", 6),
        ("b", "counter", 3),
    ]


def test_a_sequential_test_stops_only_the_pairings_that_are_decided(capsys):
    written = arena("heavy --against counter heavy --table express-2 --sequential --matches 2000")
    decided, equal = written["results"]
    assert (decided["verdict"], decided["matches"] < 300) == ("weaker", True)
    assert (equal["verdict"], equal["matches"], written["complete"]) == ("unclear", 2000, True)
    fixed = run_arena(["heavy", "heavy"], EXPRESS, 2000).results[0]
    assert equal["win_rate"] == fixed.win_rate
    for interval in ("win_rate_ci", "points_per_round_ci"):
        assert np.ptp(equal[interval]) > 1.3 * np.ptp(getattr(fixed, interval))
    assert "decided 1 of 2" in capsys.readouterr().out


def test_labels_stay_text_in_csv_and_figures_stay_numbers():
    formulas = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=x", " =x", "\uff1dx"]
    plain = ['a,"b"\nc', "深い", "a=b"]
    entries = dict.fromkeys(formulas + plain, "random")
    write_csv(run_experiment(entries, "express-2", 40, against={"=y": "counter"}), "r.csv")
    assert [row["agent"] for row in csv_rows()] == [f"'{label}" for label in formulas] + plain
    assert all(
        row["opponent"] == "'=y" and float(row["points_per_round"]) < 0 for row in csv_rows()
    )


def test_a_failure_at_one_table_keeps_the_others():
    Path("narrow.py").write_text("def agent(seen, masks): return masks.reshape(-1, 49).argmax(1)")
    with pytest.raises(SystemExit, match="at fives-2: narrow:agent answered wrongly"):
        arena("narrow:agent heavy --table express-2 fives-2 --matches 8")
    written = json.loads(Path("r.json").read_text())
    assert [written["complete"], *(one["complete"] for one in written["tables"])] == [0, 1, 0]
    assert [row["table"] for row in csv_rows()] == ["express-2"]
    assert "stopped early" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("greedy heavy --table fives-2 draw-2", "at draw-2: greedy takes the points"),
        ("tips+heavy random --table draw-pairs draw-2", "at draw-2: .* takes pairs"),
        ("tips heavy --table express-2 draw-2 --rule capicua=5", "at draw-2: impossible rules"),
        ("tips heavy --table draw-2 expres-2", "--table must be one of .* not 'expres-2'"),
        ("tips heavy --table all --teams", "give --table, or --variant"),
        ("--against tips heavy", "name the agents before --against"),
        ("tips heavy --against", "--against takes one or more"),
        ("tips,label=a heavy,label=a", "share a label count as one"),
        ("tips,label=a+b heavy", r"label cannot hold a \+"),
        ("tips,label=a+counter heavy --teams", r"label cannot hold a \+"),
        ("tips heavy --cross-play", "takes a table of pairs"),
        ("tips+heavy random --teams --cross-play", r"tips\+heavy has one"),
        ("tips heavy --records r.csv", "a file of its own"),
    ],
)
def test_what_cannot_be_played_is_refused_before_any_work(folder, arguments, message):
    with pytest.raises(SystemExit, match=message):
        arena(arguments)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("entries", "tables", "options", "message"),
    [
        ({"ours": [], "tips": "tips"}, "all", {}, "ours has no runs"),
        (["tips", "heavy"], [], {}, "at least one table"),
        (["tips", "heavy"], ["draw-5"], {}, "a table must be one of"),
        (["tips", "heavy"], EXPRESS, {"episode": "game"}, "episode must be one of"),
    ],
)
def test_python_refuses_with_the_cause_too(entries, tables, options, message):
    with pytest.raises(DominoesError, match=message):
        run_experiment(entries, tables, **options)


@pytest.mark.parametrize(("second", "warned"), [("ppo", True), ("dmc", False)])
def test_runs_with_the_same_weights_are_pointed_out(second, warned, capsys):
    arena(f"ppo,label=ours {second},label=ours heavy --table express-2 --matches 8")
    for text in (capsys.readouterr().out, Path("r.html").read_text()):
        assert ("Some runs of ours have the same weights" in text) == warned


def test_the_csv_says_what_an_agent_was_trained_for():
    arena("ppo heavy --table express-2 --rule target=30 --matches 8")
    [row] = csv_rows()
    assert (row["agent_trained_for"], row["opponent_trained_for"]) == ("express-2", "")
