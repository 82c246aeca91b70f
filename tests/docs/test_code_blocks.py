"""The code in the README and the docs runs."""

import importlib
import io
import itertools
import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from docs_helpers import PAGES, ROOT, blocks, read
from dominoes_agents import cli
from helpers import on_unix

OPTIONAL = {"ray", "sb3_contrib", "stable_baselines3", "tensordict", "tianshou", "torchrl"}
OUTPUTS = {"--out", "--json", "--records", "--record", "--report", "--gif", "--onnx"}
COMMAND = re.compile(
    r"(?:\w+=\S+ +)*(?:\S*/)?"
    r"(?:dominoes-rl|(?P<launcher>python3?|torchrun)\b.*? "
    r"(?:-m dominoes_agents|(?P<train>train\.py)))"
    r"(?P<arguments> .*)?"
)
BRIEF_TRAINING = "--num-envs 16 --rollout-steps 8 --evaluations 1 --evaluation-matches 4"


def shell_lines(page):
    for _, block in blocks(page, ("", "sh", "bash", "shell", "console")):
        for line in block.replace("\\\n", " ").splitlines():
            yield from (part.strip() for part in line.removeprefix("$ ").split(" && "))


def commands(page):
    """The page's calls of our command: the line, its words, and whether torchrun starts it."""
    for line in shell_lines(page):
        if line.startswith("make train"):
            given = re.search(r"ARGS=(\"[^\"]*\"|\S+)", line)
            line = "dominoes-rl train " + (given[1].strip('"') if given else "")
        if found := COMMAND.fullmatch(line):
            words = shlex.split(re.split(r" [|>] ", found["arguments"] or "")[0], comments=True)
            if found["train"]:
                words = ["train", *words]
            yield line, words, found["launcher"] == "torchrun"


@pytest.fixture(autouse=True)
def elsewhere(folder, monkeypatch):
    for name in ("configs", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("\n" * (line - 1) + code, id=f"{page.relative_to(ROOT)}:{line}")
        for page in PAGES
        for line, code in blocks(page, ("python", "py"))
    ],
)
def test_the_python_block_runs_on_its_own(source):
    Path("block.py").write_text(source, encoding="utf-8")
    try:
        runpy.run_path("block.py", run_name="__main__")
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"`make test-integrations` runs this, with {error.name}")


class ParsedError(Exception):
    """Stops a command once its options are read."""


def parse_only(words, monkeypatch):
    module = importlib.import_module(f"dominoes_agents.cli.{words[0]}")
    parse = module.parse

    def parse_and_stop(*arguments):
        parse(*arguments).rules()
        raise ParsedError

    if "--resume" in words:  # the folder is read before the other options are
        words = without(words, "--resume")
    with monkeypatch.context() as patch:
        patch.setattr(module, "parse", parse_and_stop)
        with pytest.raises(ParsedError):
            cli.main(words)


def without(words, *options):
    """`words`, less these options and their values."""
    pairs = itertools.pairwise(["", *words])
    return [word for before, word in pairs if not {before, word} & set(options)]


def needs_the_reader(words):
    """Whether a command waits for a person, or takes a device, file or module that is not here."""
    if words[0] == "play" or (words[0] == "replay" and "--gif" not in words) or "--device" in words:
        return True
    if any(",device=" in word for word in words):
        return True
    names = re.compile(r"[\w.~-]*/.*|[A-Za-z][\w-]*\.[a-z]+|[A-Za-z][\w.]*:[A-Za-z]\w*")
    given = [word.split(",")[0] for word in without(words, *OUTPUTS)]
    inputs = [re.sub(r":.*", ".py", word) for word in given if names.fullmatch(word)]
    return not all(Path(name).exists() or name.startswith("configs/") for name in inputs)


def scaled_down(words):
    brief = {"arena": "--matches 4", "exploit": "--steps 1 --matches 4"}.get(words[0], "")
    if "exact" in words:
        brief = "" if {"--hand", "express-tiny"} & set(words) else "--rule hand_size=2 --hands 2"
    elif "--method" in words:
        brief = "--matches 4 --samples 2 --episode round"
    elif words[0] == "train":
        brief = "--matches 0 --steps " + ("256" if "--resume" in words else f"128 {BRIEF_TRAINING}")
    replaced = [word for word in brief.split() if word.startswith("--")]
    return without(words, "--minutes", *replaced) + brief.split()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(commands(page))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_pages_commands_parse_as_written_and_run_briefly_in_order(page, monkeypatch, capsys):
    for _, code in blocks(page, ("python",)):
        if named := re.match(r"# (\w+\.py)\n", code):  # a file that the reader is told to save
            Path(named[1]).write_text(code, encoding="utf-8")
    for line, words, in_a_cluster in commands(page):
        if not words or {"-h", "--help"} & set(words):
            continue
        try:
            parse_only(words, monkeypatch)
            if not (in_a_cluster or needs_the_reader(words)):
                for option, path in itertools.pairwise(words):
                    if option in OUTPUTS:
                        Path(path).parent.mkdir(parents=True, exist_ok=True)
                cli.main(scaled_down(words))
                assert capsys.readouterr().out, f"`{line}` printed nothing"
        except SystemExit as error:
            pytest.fail(f"`{line}` fails: {error}")


def test_bot_answers_as_the_page_says(monkeypatch, capsys):
    page = read(ROOT / "docs/programs.md")
    shown = re.search(r"echo '(.*)' \| dominoes-rl (.*)\n```\n\n```json\n(.*)", page)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(shown[1].encode())))
    cli.main(shown[2].split())
    answer, expected = json.loads(capsys.readouterr().out), json.loads(shown[3])
    assert answer == expected | {"values": pytest.approx(expected["values"], abs=0.001)}


@on_unix
def test_the_make_targets_and_scripts_that_the_pages_name_exist():
    lines = [line for page in PAGES for line in shell_lines(page)]
    targets = {found[1] for line in lines if (found := re.match(r"make ([\w-]+)", line))}
    scripts = re.findall(r"\b(?:examples|tests)/[\w/]+\.py", "\n".join(lines))
    assert targets
    assert [script for script in scripts if not (ROOT / script).is_file()] == []
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)
