"""`dominoes-rl advise`."""

import io
import json
import re
import shlex
from pathlib import Path

import pytest

from dominoes_agents.cli import main

HAND = "6-3 5-5 4-1 2-0 3-3 6-1 1-0"


def advise(capsys, arguments: str) -> str:
    main(["advise", *shlex.split(arguments)])
    return capsys.readouterr().out


def test_moves_are_ranked_and_a_pass_rules_out_a_holder(capsys):
    printed = advise(capsys, f"--variant express --teams --hand {HAND} --events 6-3 pass 3-4 4-2")
    ranking, holders = printed.split("Who is likely")
    ranked = dict(re.findall(r"^(\d-\d) +([\d.]+)%", ranking, re.MULTILINE))
    assert set(ranked) == {"6-1", "2-0"}
    assert list(ranked.values()) == sorted(ranked.values(), key=float, reverse=True)
    assert "seat 2, partner (6)" in holders
    rows = re.findall(r"^(\d-\d) +(\S+)", holders, re.MULTILINE)
    assert len(rows) == 19
    assert all((share == "-") == bool({"6", "3"} & set(tile)) for tile, share in rows)


@pytest.mark.parametrize(("variant", "duty"), [("draw", "draw"), ("express", "pass")])
def test_with_no_fitting_tile_the_holders_are_still_given(capsys, variant, duty):
    printed = advise(
        capsys, f"--variant {variant} --rule hand_size=2 --hand '1-0 2-0' --events 6-6"
    )
    assert f"No tile fits, so you must {duty}." in printed
    assert re.search(r"^6-5 +[3-5]% +9[5-7]%", printed, re.MULTILINE)


def test_the_count_and_each_moves_points_are_shown(capsys):
    printed = advise(
        capsys, f"--table fives-3 --hand {HAND} --events 4-4 4-2@4-4 --scores 20 0 30 --agent heavy"
    )
    assert "Count: 10\nScores: 20 : 0 : 30, with 0 : 0 : 10 from this round" in printed
    points = re.findall(r"^(\d-\d\S*) +(\d+) ", printed.split("Who is likely")[0], re.MULTILINE)
    assert dict(points) == {"4-1@4-4": "0", "2-0": "0"}
    printed = advise(capsys, f"--table fives-3 --hand {HAND} --agent heavy")
    assert re.search(r"^5-5 +10 ", printed, re.MULTILINE)


@pytest.mark.parametrize("agent", ["generalist", "champion"])
def test_the_agents_for_any_rules_advise_where_no_ppo_fits(capsys, agent):
    position = f"--variant express --rule max_pip=8 --hand {HAND} --events 6-3 3-4"
    ranking = advise(capsys, f"{position} --agent {agent}").split("Who is likely")[0]
    assert set(re.findall(r"^(\d-\d) +[\d.]+%", ranking, re.MULTILINE)) == {"6-1", "4-1"}


def test_the_command_fails_with_the_contradiction():
    with pytest.raises(SystemExit, match=r"impossible position: .*taking it that seat 1 led"):
        main(["advise", "--hand", HAND, "--events", "6-3"])


def test_a_position_in_json_is_advised_as_the_same_one_typed(capsys, folder, monkeypatch):
    typed = f"--variant express --teams --hand {HAND} --events 6-3 pass 3-4 4-2"
    printed = advise(capsys, f"{typed} --json answer.json")
    answer = json.loads(Path("answer.json").read_text())
    assert re.search(rf"^{answer['move']} +{answer['values'][answer['move']]:.1%}", printed, re.M)
    assert (set(answer["values"]), answer["holders"]["6-6"][:2]) == ({"6-1", "2-0"}, [0, 0])
    Path("position.json").write_text(json.dumps(answer["position"], indent=2), "utf-16")
    assert advise(capsys, "--position position.json") == printed == advise(capsys, typed)
    assert json.loads(advise(capsys, "--json --position position.json")) == answer
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(Path("position.json").read_bytes()))
    )
    assert json.loads(advise(capsys, "--position - --json")) == answer
    for arguments, words in (
        ("--position position.json --seat 1", "leave out --seat"),
        ("--position position.json --seat 0 --teams", "leave out --teams and --seat"),
        ("--position position.json --json position.json", "this command reads it"),
        ("--position answer.json", "'rules' is missing"),
        ("--seat 1", "give your --hand, or a --position"),
    ):
        with pytest.raises(SystemExit, match=words):
            advise(capsys, arguments)
