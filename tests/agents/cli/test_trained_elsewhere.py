"""Wherever an agent plays under rules that it was not trained for, the output says so."""

import io
import json
import sys
from pathlib import Path

import pytest

from dominoes_agents import Mixture
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_env import TABLES, Game, Rules, write_records
from helpers import play_randomly
from training_helpers import small

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = TABLES["express-2"]
HOUSE, FLAGS = EXPRESS.replace(hand_size=2), ["--table=express-2", "--rule=hand_size=2"]
NOTE = "ppo was trained for express-2."


@pytest.mark.parametrize(
    "command",
    [
        "advise --agent=ppo --leader=0 --hand 6-6 5-4",
        "exploit ppo --method=exact --hands=1",
        "exploit ppo --method=search --samples=2 --matches=2",
        "exploit ppo --method=train --steps=1 --matches=2 --threads=1",
    ],
)
def test_a_result_says_so_in_words_and_in_json(command, capsys):
    main([*command.split(), *FLAGS, "--json=result"])
    assert NOTE in capsys.readouterr().out
    written = json.loads(Path("result").read_text())["trained_for"]
    assert written.get("ppo", written) == EXPRESS.to_dict()


@pytest.mark.parametrize(
    "options", ["--opponents=ppo", "--opponents=heavy --hints=ppo", "--hints=champion@2=ppo"]
)
@pytest.mark.parametrize("where", ["--terminal", "--no-browser"])
def test_play_says_so_of_opponents_and_advisers(options, where, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("hint\n"))
    monkeypatch.setattr("dominoes_agents.cli.play.serve", lambda *_: None)
    main(["play", *FLAGS, *options.split(), where, "--seed=0"])
    assert NOTE in "".join(capsys.readouterr())


def test_replay_says_so_of_its_adviser(monkeypatch, capsys):
    monkeypatch.setattr("dominoes_agents.cli.replay.serve", lambda *_: None)
    write_records("match", [play_randomly(Game(HOUSE, 0))])
    main(["replay", "match", "--agent=ppo"])
    assert NOTE in capsys.readouterr().err


def test_bot_says_so_in_each_answer_and_once_in_words(monkeypatch, capsys):
    games = [Game(rules, 0) for rules in (HOUSE, HOUSE, EXPRESS, EXPRESS.replace(max_rounds=1))]
    lines = "\n".join(json.dumps(game.view(game.current_player).to_dict()) for game in games)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    main(["bot", "ppo"])
    answers, said = capsys.readouterr()
    found = [json.loads(line).get("trained_for") for line in answers.splitlines()]
    assert (found, said) == ([EXPRESS.to_dict()] * 2 + [None] * 2, f"{NOTE}\n")


@pytest.mark.parametrize(("rules", "expected"), [(HOUSE, {"mixture": EXPRESS}), (EXPRESS, {})])
def test_a_mixture_passes_it_on_from_any_member(rules, expected):
    mixture = Mixture(["heavy", "ppo,noise=0.1"], rules=rules)
    assert run_arena([mixture, "tips"], rules, 2).trained_for == expected


@pytest.mark.parametrize("role", ["opponents", "evaluate"])
def test_training_says_it_once_of_an_opponent_or_a_rival(role, tmp_path, capsys):
    rules = Rules.preset("express", hand_size=5)
    train(rules, small(steps=1, **{role: "ppo"}), tmp_path)
    assert capsys.readouterr().err.count("ppo was trained for express-2.") == 1
