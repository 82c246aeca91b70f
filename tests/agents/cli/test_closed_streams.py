"""Output that nobody reads costs no result, and gives no traceback."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import TABLES, Game
from helpers import on_unix

pytestmark = [on_unix, pytest.mark.usefixtures("folder")]
COMMANDS = [
    "solve --until=0.5 --out=agent --json=result",
    "exploit heavy --method=exact --out=agent --json=result",
    "exploit heavy --method=search --samples=2 --matches=2 --json=result",
    "arena tips heavy --matches=2 --json=result",
    "advise --agent=heavy --hand 3-3 3-2 1-0 --json=result",
]


@contextlib.contextmanager
def abandoned(make_ends):
    """A pipe or a terminal whose other end is closed."""
    reader, writer = make_ends()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as stream:
        yield stream


def run_and_check(command):
    main([*command.split(), "--table=express-tiny"])
    assert json.loads(Path("result").read_text())["format"]
    assert Path("agent").exists() == ("--out" in command)


@pytest.mark.parametrize("ends", ["pipe", "openpty"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_ends_well_when_its_reader_is_gone(command, ends):
    with (
        abandoned(getattr(os, ends)) as stream,
        contextlib.redirect_stdout(stream),
        contextlib.redirect_stderr(stream),
    ):
        run_and_check(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_saved_before_it_prints(command):
    class Watching(io.StringIO):
        def write(self, text):
            assert not text or Path("result").exists()
            assert not text or Path("agent").exists() == ("--out" in command)
            return super().write(text)

    with contextlib.redirect_stdout(Watching()) as printed:
        run_and_check(command)
    assert printed.getvalue()


def test_a_progress_bar_in_a_users_program_survives_a_closed_pipe():
    with abandoned(os.pipe) as stream, contextlib.redirect_stderr(stream):
        standings = run_arena(["tips", "heavy"], TABLES["draw-2"], 2, progress=True)
    assert standings.complete


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_is_lost_to_a_full_disk_is_an_error_once_the_result_is_saved():
    with (
        io.TextIOWrapper(io.FileIO("/dev/full", "w"), write_through=True) as full,
        contextlib.redirect_stdout(full),
        pytest.raises(SystemExit, match=r"No space left.*standard output"),
    ):
        run_and_check(COMMANDS[0])
    assert Path("agent").exists()


def test_bot_and_play_stop_reading_once_nobody_reads_them(monkeypatch):
    line = json.dumps(Game(TABLES["express-2"], 0).view(0).to_dict()).encode() + b"\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(3 * line)))
    with abandoned(os.pipe) as stream, contextlib.redirect_stdout(stream):
        main(["bot", "heavy"])
        main(["play", "--terminal", "--opponents=heavy"])
    assert sys.stdin.buffer.read() == 2 * line


def test_a_process_whose_pipe_is_closed_exits_quietly(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with abandoned(os.pipe) as stream:
        command = [sys.executable, "-m", "dominoes_agents", "--help"]
        done = subprocess.run(command, stdout=stream, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
