"""What `--help` prints."""

import contextlib
import dataclasses
import io
import re

import pytest

from dominoes_agents.cli import COMMANDS, main, train
from dominoes_agents.cli.options import parse


@pytest.fixture
def help_of(monkeypatch):
    def printed(command, columns=100):
        monkeypatch.setenv("COLUMNS", str(columns))
        output = io.TextIOWrapper(io.BytesIO(), "utf-8")  # in any other, tyro draws no boxes
        with contextlib.redirect_stdout(output), pytest.raises(SystemExit):
            main([command, "--help"])
        output.seek(0)
        return output.read()

    return printed


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_described_and_the_help_fits_the_terminal(command, help_of):
    text = help_of(command, 80)
    assert max(map(len, text.splitlines())) <= 80
    assert re.findall(r"None|STR|`", text) == []
    options = re.findall(r"^│ (--.*(?:\n│  .*)*)", text, re.MULTILINE)
    assert options
    assert [option for option in options if not re.search(r"[^.]\.\s", option)] == []


def test_trains_help_has_the_common_options_first_and_the_others_by_topic(help_of):
    sections = re.findall(r"╭─ (\w*?) ?options(.*?)╰", help_of("train"), re.DOTALL)
    shown = [re.findall(r"^│ --([\w-]+)", text, re.MULTILINE) for _, text in sections]
    assert [heading for heading, _ in sections] == ["", *list(train.TOPICS)[1:]]
    assert shown == [[name.replace("_", "-") for name in names] for names in train.TOPICS.values()]


def test_options_under_any_topic_reach_their_fields():
    words = [
        "--table",
        "fives-2",
        "--rule",
        "target=50",
        "--hidden",
        "8",
        "4",
        "--processes",
        "2",
        "--reward",
        "None",
    ]
    words += ["--minutes", "0.5", "--steps", "None"]
    options = parse(train.Options, "train", words, train.TOPICS)
    assert (options.table, options.rule, options.processes) == ("fives-2", ["target=50"], 2)
    assert dataclasses.asdict(options.training) == train.DEFAULTS | {
        "hidden": (8, 4),
        "minutes": 0.5,
    }


@pytest.mark.parametrize("command", ["arena", "exploit", "solve", "advise", "collect", "export"])
def test_the_example_in_the_help_is_a_valid_command(command, help_of, monkeypatch):
    words = re.search(r"Example: dominoes-rl (.*)", help_of(command))[1].split()

    def parse_and_stop(*arguments):
        options = parse(*arguments)
        assert options.view().legal_moves() if command == "advise" else options.rules()
        raise StopIteration

    monkeypatch.setattr(f"dominoes_agents.cli.{command}.parse", parse_and_stop)
    with pytest.raises(StopIteration):
        main(words)


@pytest.mark.parametrize(
    ("option", "wanted"), [("--steps", "whole number"), ("--minutes", "number")]
)
def test_a_word_in_place_of_a_number_is_refused_in_plain_words(option, wanted, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main(["train", option, "ten"])
    assert f"{option}: it must be a {wanted}, not 'ten'" in capsys.readouterr().err
