"""No output destroys an input, a run or another output, and none is ever left half written."""

import os
import shutil
from pathlib import Path

import pytest

from dominoes_agents.cli import main
from dominoes_env import TABLES, Game, read_records, write_records
from dominoes_env.files import write_file
from dominoes_env.records import record_writer
from helpers import contents, on_unix, play_randomly

STORED = Path(__file__).parents[1] / "stored"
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
    main(["arena", "run", "heavy", "--teams", "--matches=4", "--json=run/results.json"])
    assert '"win_rate"' in Path("run/results.json").read_text()


def test_records_can_be_written_to_the_file_that_they_are_read_from():
    write_records("matches", [play_randomly(Game(TABLES["express-2"], seed)) for seed in range(3)])
    before = contents(".")
    write_records("matches", read_records("matches"))
    assert contents(".") == before


def test_a_writer_that_fails_leaves_the_old_file_and_nothing_else():
    def games():
        yield Game(TABLES["draw-2"], 0)
        raise KeyboardInterrupt

    Path("matches").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_records("matches", games())
    assert contents(".") == {Path("matches"): b"earlier"}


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
