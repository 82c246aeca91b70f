"""No output destroys an input, a run or another output, and none is ever left half written."""

import functools
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena, write_csv, write_json, write_report
from dominoes_agents.cli import main
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import export_onnx
from dominoes_env import SOLVED_TABLES, TABLES, DominoesError, Game, read_records, write_records
from dominoes_env.files import write_file
from dominoes_env.match.records import record_writer
from helpers import contents, on_unix, play_randomly

STORED = Path(__file__).parents[2] / "stored"
pytestmark = pytest.mark.usefixtures("folder")


@on_unix
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("arena run heavy --records run/checkpoint.safetensors", "in the run folder"),
        ("arena tips heavy --report run/config.toml", "in the run folder"),
        ("arena run heavy --json link", "in the run folder"),
        ("arena lone.safetensors heavy --json lone.safetensors", "this command reads it"),
        ("arena tips+lone.safetensors heavy --json second-name", "this command reads it"),
        ("arena champion=lone.safetensors heavy --json lone.safetensors", "this command reads it"),
        ("arena mine:agent heavy --json mine.py", "this command reads it"),
        ("arena tips heavy --json new --report run/../new", "a file of its own"),
        ("exploit lone.safetensors --json lone.safetensors", "this command reads it"),
        ("exploit run --json run/policy.safetensors", "this command reads it"),
        ("exploit heavy --out new --json new", "a file of its own"),
        ("exploit heavy --out empty --json empty/policy.safetensors", "a file of its own"),
        ("replay matches --gif run/policy.safetensors --overwrite", "in the run folder"),
        ("export lone.safetensors --onnx lone.safetensors --overwrite", "this command reads it"),
        ("play --terminal --hints lone.safetensors --record lone.safetensors --overwrite", "reads"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused_before_any_work(command, message):
    shutil.copytree(STORED / "run-1", "run")
    shutil.copy("run/policy.safetensors", "lone.safetensors")
    shutil.copy(STORED / "records-1.jsonl", "matches")
    Path("link").symlink_to("run/checkpoint.safetensors")
    Path("second-name").hardlink_to("lone.safetensors")
    Path("mine.py").write_text("agent = lambda observations, masks: masks.argmax(axis=1)")
    Path("empty").mkdir()
    before = contents(".")
    with pytest.raises(SystemExit, match=message):
        main([*command.split(), "--teams"])
    assert {path: held for path, held in contents(".").items() if path.suffix != ".pyc"} == before


def test_a_new_file_may_go_into_a_run_folder():
    shutil.copytree(STORED / "run-1", "run")
    for matches in (4, 8):
        main(["arena", "run", "heavy", f"--matches={matches}", "--json=run/results.json"])
        assert json.loads(Path("run/results.json").read_text())["matches"] == matches


ARENA, TINY = "arena tips heavy --matches=2", "--table=express-tiny"
RESULTS = [
    *(f"{ARENA} {flag}" for flag in ("--json", "--csv", "--records", "--report")),
    f"exploit heavy {TINY} --method=exact --json",
    f"solve {TINY} --until=0.5 --json",
    f"advise {TINY} --agent=heavy --hand 3-3 3-2 1-0 --json",
]
SAME_KIND_AS_THE_ARENAS = [
    f"{ARENA} --table draw-2 express-2 --json",
    f"exploit heavy {TINY} --method=search --samples=2 --matches=2 --json",
]
NEVER_UNASKED = [
    f"solve {TINY} --until=0.5 --out",
    f"exploit heavy {TINY} --method=exact --out",
    "export ppo --onnx",
    f"play {TINY} --opponents=heavy --terminal --seed=0 --record",
]


@pytest.fixture
def always_the_first_move(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "1")


@pytest.mark.usefixtures("always_the_first_move")
@pytest.mark.parametrize("command", [*RESULTS, *SAME_KIND_AS_THE_ARENAS, *NEVER_UNASKED])
def test_weights_and_foreign_files_are_replaced_only_on_request(command):
    weights = (STORED / "run-1" / "policy.safetensors").read_bytes()
    for content in (b'{"name": "my-app", "format": 1}', b"a,b\n1,2\n", b"[1]", weights):
        Path("mine").write_bytes(content)
        with pytest.raises(SystemExit, match=r"mine exists already.*--overwrite"):
            main([*command.split(), "mine"])
        assert contents(".") == {Path("mine"): content}
    main([*command.split(), "mine", "--overwrite"])
    assert Path("mine").read_bytes() != weights


@pytest.mark.usefixtures("always_the_first_move")
def test_results_replace_earlier_ones_of_their_own_kind_and_of_no_other():
    commands = [*RESULTS, *NEVER_UNASKED]
    for number, command in enumerate(commands):
        main([*command.split(), str(number)])
    for (number, earlier), command in itertools.product(enumerate(commands), commands):
        if command == earlier and command in RESULTS:
            main([*command.split(), str(number)])
        else:
            with pytest.raises(SystemExit, match="--overwrite"):
                main([*command.split(), str(number)])
    for command in (*SAME_KIND_AS_THE_ARENAS, RESULTS[0]):
        main([*command.split(), "0"])


def test_python_writers_replace_weights_only_on_request():
    found = exact_exploitability("heavy", SOLVED_TABLES["express-tiny"])
    export = functools.partial(export_onnx, load_agent("ppo", TABLES["express-2"]))
    weights = (STORED / "run-1" / "policy.safetensors").read_bytes()
    for write in (found.write_json, found.best_response.save, export):
        Path("mine").write_bytes(weights)
        with pytest.raises(DominoesError, match="overwrite=True"):
            write("mine")
        assert Path("mine").read_bytes() == weights
        write("mine", overwrite=True)
        assert Path("mine").read_bytes() != weights


def test_records_can_be_written_to_the_file_that_they_are_read_from():
    write_records("matches", [play_randomly(Game(TABLES["express-2"], seed)) for seed in range(3)])
    before = contents(".")
    write_records("matches", read_records("matches"))
    assert contents(".") == before


def test_a_writer_that_fails_leaves_the_old_file_and_nothing_else():
    def games():
        yield Game(TABLES["draw-2"], 0)
        raise KeyboardInterrupt

    write_records("matches", [Game(TABLES["draw-2"], 1)])
    earlier = Path("matches").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write_records("matches", games())
    assert contents(".") == {Path("matches"): earlier}


@on_unix
def test_a_full_disk_leaves_whole_blocks_of_records():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with record_writer(Path("matches")) as write:
        write([{"block": 1}])
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                write([{"block": 2}])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("matches").read_text() == '{"block": 1}\n'


@on_unix
def test_replacing_keeps_links_and_permissions_and_writes_through_a_pipe():
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    write_file("link", "new")
    assert (Path("private").read_text(), Path("private").stat().st_mode & 0o777) == ("new", 0o600)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file("pipe", "through")
        assert reader.read() == "through"


def test_replacing_waits_for_a_reader_that_holds_the_file_as_on_windows(monkeypatch):
    refusals, replace = [PermissionError] * 2, Path.replace

    def held_at_first(partial, target):
        if refusals:
            raise refusals.pop()
        replace(partial, target)

    monkeypatch.setattr(Path, "replace", held_at_first)
    write_file("checkpoint", "new")
    assert contents(".") == {Path("checkpoint"): b"new"}


@pytest.mark.parametrize("write", [write_json, write_csv, write_report, write_records])
def test_a_python_writer_replaces_its_own_kind_and_another_only_when_told_to(write, tmp_path):
    path, standings = tmp_path / "out", run_arena(["heavy", "tips"], "express-2", 4)
    arguments = (path, [Game("express-2", 0)]) if write is write_records else (standings, path)
    path.write_bytes(b"weights")
    with pytest.raises(DominoesError, match="overwrite=True"):
        write(*arguments)
    assert path.read_bytes() == b"weights"
    write(*arguments, overwrite=True)
    write(*arguments)
    assert path.read_bytes() != b"weights"
