"""Given a trained agent and no table, a command plays at that agent's table."""

import json
import shutil
from pathlib import Path

import pytest

from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.networks.shipped import GENERALIST, WEIGHTS
from dominoes_env import ALL_TABLES, SOLVED_TABLES, Rules, read_records
from training_helpers import small

HOUSE = Rules.preset("express", target=40, blocked="nobody")
HAND = ["--leader=0", "--hand", "6-6", "5-4", "3-3", "2-1", "6-0", "4-4", "5-1"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    train(HOUSE, small(steps=1), path := tmp_path_factory.mktemp("trained") / "run")
    return path


@pytest.fixture(autouse=True)
def agents(trained, folder):
    shutil.copytree(trained, "run")
    shutil.copy(GENERALIST, "mixed")
    for table in ("draw-2", "express-pairs"):
        shutil.copy(WEIGHTS / f"ppo-{table}.safetensors", table.replace("-", "_"))


def rules_in(path):
    return Rules.preset(**json.loads(Path(path).read_text())["rules"])


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ("run heavy", HOUSE),
        ("heavy --against run/policy.safetensors,noise=0.1", HOUSE),
        ("champion@2=run ppo", HOUSE),
        ("run mixed generalist", HOUSE),
        ("run heavy --rule target=30", HOUSE.replace(target=30)),
        ("heavy+express_pairs tips", ALL_TABLES["express-pairs"]),
        ("run draw_2 --table express-2", ALL_TABLES["express-2"]),
        ("run heavy --variant draw", ALL_TABLES["draw-2"]),
        ("mixed ppo", ALL_TABLES["draw-2"]),
    ],
    ids=str,
)
def test_the_arena_takes_the_table_of_its_trained_agents_unless_it_is_given_one(words, rules):
    main(["arena", *words.split(), "--matches=2", "--json=results.json"])
    assert rules_in("results.json") == rules


@pytest.mark.parametrize("command", ["arena run draw_2", "play --opponents run --hints draw_2"])
def test_agents_of_different_tables_need_one_to_be_chosen(command):
    with pytest.raises(SystemExit, match=r"run for express-2 \(.*; draw_2 for draw-2.*--table"):
        main(command.split())


def test_a_solved_table_brings_its_rules():
    main(["solve", "--table=express-tiny", "--until=0.1", "--out=tiny"])
    main(["exploit", "tiny", "--method=exact", "--json=exact.json"])
    assert rules_in("exact.json") == SOLVED_TABLES["express-tiny"]


def test_exploit_takes_the_agents_table():
    main(["exploit", "run", "--method=search", "--samples=2", "--matches=2", "--json=found.json"])
    assert rules_in("found.json") == HOUSE


def test_advise_takes_the_agents_table(capsys):
    main(["advise", "--agent=run", *HAND, "--json"])
    assert Rules.preset(**json.loads(capsys.readouterr().out)["position"]["rules"]) == HOUSE


def test_export_takes_the_agents_table(capsys):
    main(["export", "run", "--onnx=model.onnx"])
    assert f"for {HOUSE}," in capsys.readouterr().out


def test_play_takes_the_agents_table_in_the_terminal_and_on_the_page(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "1")
    main(["play", "--opponents=run", "--terminal", "--seed=0", "--record=match.jsonl"])
    assert next(read_records("match.jsonl")).rules == HOUSE

    lobbies = []
    monkeypatch.setattr("dominoes_agents.cli.play.serve", lambda *_: None)
    monkeypatch.setattr("dominoes_agents.cli.play.Lobby.routes", lambda one: lobbies.append(one))
    main(["play", "--hints=run"])
    setup = lobbies[0]._setup()
    assert (setup["table"], setup["house_rules"]) == ("express-2", HOUSE.house_rules)
