"""`RunFolder`: writes a run's config, checkpoints, logs and learning curve."""

import contextlib
import itertools
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from dominoes_agents.arena.csv_file import write_rows
from dominoes_agents.learning.config_file import format_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.run.saving import save, save_policy
from dominoes_agents.networks.pytorch.policies import DivergedError
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.run_files import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    CURVE_FILE,
    CURVE_TABLE,
    EXPLOITABILITY_TABLE,
    LOCK_FILE,
    POLICY_FILE,
    RUN_FILES,
    SNAPSHOTS,
    TENSORBOARD,
)
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env import DominoesError, Rules
from dominoes_env.files import PARTIAL_FILES, write_file

# What a point of the curve holds for each rival, and its name in the table and in TensorBoard.
_FIGURES = {"wins": "win_rate", "points": "points_per_round"}


def _moment(point: dict[str, Any]) -> dict[str, Any]:
    return {"steps": point["steps"], "seconds": point["seconds"]}


def _row(point: dict[str, Any], rival: str) -> dict[str, Any]:
    row = _moment(point) | {"opponent": rival}
    for key, name in _FIGURES.items():
        if key in point:
            row |= zip((name, f"{name}_low", f"{name}_high"), point[key][rival], strict=True)
    return row


class RunFolder:
    def __init__(self, path: Path, learner: Learner) -> None:
        self.path, self.learner, self._points_drawn = path, learner, 0
        (path / SNAPSHOTS).mkdir(exist_ok=True)
        for partial in list(path.rglob(PARTIAL_FILES)):
            partial.unlink()
        write_file(path / CONFIG_FILE, format_config(learner.config, learner.rules).encode())
        self.checkpoint()
        self._board = EventFileWriter(str(path / TENSORBOARD))
        # Whatever a killed run logged after its last checkpoint is dropped.
        self._add_event(learner.steps + 1, session_log=SessionLog(status=SessionLog.START))

    @uninterrupted()
    def checkpoint(self) -> None:
        learner = self.learner
        save(learner, self.path / CHECKPOINT_FILE)
        save_policy(learner, self.path / POLICY_FILE)
        if len(learner.curve) > self._points_drawn:  # drawing takes as long as a rollout
            write_file(self.path / CURVE_FILE, learner.draw_curve())
            self._points_drawn = len(learner.curve)

    def _add_event(self, step: int, **content: Any) -> None:
        self._board.add_event(Event(wall_time=time.time(), step=step, **content))

    def log(self, group: str, metrics: Mapping[str, float]) -> None:
        named = {f"{group}/{name}": value for name, value in metrics.items()}
        self.learner.metrics |= named
        values = [Summary.Value(tag=name, simple_value=value) for name, value in named.items()]
        self._add_event(self.learner.steps, summary=Summary(value=values))

    def note_evaluation(self) -> None:
        """Keep the policy that was just evaluated, and log its results."""
        learner, curve = self.learner, self.learner.curve
        save_policy(learner, self.path / SNAPSHOTS / f"step-{learner.steps:012}.safetensors")
        for key, group in _FIGURES.items():
            self.log(group, {rival: figure[0] for rival, figure in curve[-1].get(key, {}).items()})
        if curve[-1]["wins"]:
            rows = [_row(point, rival) for point in curve for rival in point["wins"]]
            write_rows(self.path / CURVE_TABLE, rows, "\n")
        if "exploitability" in curve[-1]:
            self.log("exploitability", curve[-1]["exploitability"])
            rows = [_moment(point) | point["exploitability"] for point in curve]
            write_rows(self.path / EXPLOITABILITY_TABLE, rows, "\n")

    def close(self) -> None:
        self._board.close()


def new_run_path(name: str, rules: Rules, seed: int) -> Path:
    stem = re.sub(r"[^\w-]", "-", f"{name}-{rules.table_name}-seed{seed}")
    stem += time.strftime("-%Y%m%d-%H%M%S")
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    paths = (Path("runs", name) for name in names)
    return next(path for path in paths if not path.exists())


def holds_no_work(path: Path) -> bool:
    """Whether `path` is new, empty, or just what a run killed before its first checkpoint left."""
    if not path.is_dir():
        return not path.exists()
    begun = (path / LOCK_FILE).exists() or (path / SNAPSHOTS).is_dir()
    first_files = {path / name for name in (LOCK_FILE, SNAPSHOTS, CONFIG_FILE)}
    return all(
        begun and (one in first_files or one.match(PARTIAL_FILES)) for one in path.rglob("*")
    )


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def open_run_folder(path: Path, learner: Learner, resume: bool) -> Iterator[RunFolder]:
    """The folder, for this process alone. A new run that fails at once leaves nothing behind."""
    if not resume and not holds_no_work(path):
        out, go_on = option_text("out"), option_text("resume", True)
        raise DominoesError(f"{path} is in use: choose another {out}, or go on with {go_on}")
    made = [path / name for name in RUN_FILES] if path.exists() else [path]
    path.mkdir(parents=True, exist_ok=True)
    try:
        with (
            filelock.FileLock(path / LOCK_FILE, timeout=0),
            contextlib.closing(RunFolder(path, learner)) as folder,
        ):
            yield folder
    except filelock.Timeout:
        raise DominoesError(f"{path} is in use: another process is training in it") from None
    except DominoesError as error:
        if not resume and learner.steps == 0:
            for one in made:
                _remove(one)
        elif isinstance(error, DivergedError):
            raise DivergedError(f"{error}. The last good checkpoint is kept in {path}") from None
        raise
