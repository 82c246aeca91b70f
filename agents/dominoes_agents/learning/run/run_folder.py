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
from tensorboard.summary.writer.record_writer import RecordWriter

from dominoes_agents.arena.csv_file import write_rows
from dominoes_agents.learning.config_file import format_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.run.evaluation import FIGURES, is_best_so_far, metrics_of
from dominoes_agents.learning.run.saving import save
from dominoes_agents.networks.pytorch.policies import DivergedError
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.run_files import (
    BEST_FILE,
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

_REPORTED = "reported"  # in a point of the curve: the latest metrics that `report` had added


def _moment(point: dict[str, Any]) -> dict[str, Any]:
    return {"steps": point["steps"], "seconds": point["seconds"]}


def _row(point: dict[str, Any], rival: str) -> dict[str, Any]:
    row = _moment(point) | {"opponent": rival}
    for key, name in FIGURES.items():
        if key in point:
            row |= zip((name, f"{name}_low", f"{name}_high"), point[key][rival], strict=True)
    return row


def _write_table(path: Path, rows: list[tuple[dict[str, Any], dict[str, Any]]]) -> None:
    """Write (row, evaluation) pairs as CSV, with a further column for each metric of `report`."""
    names = dict.fromkeys(name for _, point in rows for name in point.get(_REPORTED, {}))
    whole = [
        row | {name: point.get(_REPORTED, {}).get(name) for name in names if name not in row}
        for row, point in rows
    ]
    write_rows(path, whole, "\n")


def _open_events(folder: Path) -> Any:
    """Open a new TensorBoard log. Its own writer would name the file after this machine."""
    folder.mkdir(exist_ok=True)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # it reads files in order of their names
    file = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}"
    return RecordWriter(file.open("wb", buffering=0))


class RunFolder:
    def __init__(self, path: Path, learner: Learner) -> None:
        self.path, self.learner, self._points_drawn = path, learner, 0
        self._reported: dict[str, float] = {}
        (path / SNAPSHOTS).mkdir(exist_ok=True)
        for partial in list(path.rglob(PARTIAL_FILES)):
            partial.unlink()
        write_file(path / CONFIG_FILE, format_config(learner.config, learner.rules).encode())
        self.checkpoint()
        self._board = _open_events(path / TENSORBOARD)
        self._add_event(0, file_version="brain.Event:2")
        # Whatever a killed run logged after its last checkpoint is dropped.
        self._add_event(learner.steps + 1, session_log=SessionLog(status=SessionLog.START))

    @uninterrupted()
    def checkpoint(self) -> None:
        learner = self.learner
        save(learner, self.path / CHECKPOINT_FILE)
        learner.save(self.path / POLICY_FILE, overwrite=True)
        if len(learner.curve) > self._points_drawn:  # drawing takes as long as a rollout
            write_file(self.path / CURVE_FILE, learner.draw_curve())
            self._points_drawn = len(learner.curve)

    def _add_event(self, step: int, **content: Any) -> None:
        self._board.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())

    def log(self, metrics: Mapping[str, float]) -> None:
        self.learner.metrics |= metrics
        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        self._add_event(self.learner.steps, summary=Summary(value=values))

    def log_reported(self, metrics: Mapping[str, float]) -> None:
        """Log what `report` added. The latest values stand beside each evaluation in the tables."""
        if metrics:
            self.log(metrics)
        self._reported |= metrics
        point = self.learner.curve[-1]
        if self._reported and point["steps"] == self.learner.steps:
            point[_REPORTED] = dict(self._reported)
            self._write_tables()

    def note_evaluation(self, keep_best: str | None) -> None:
        """Keep the policy that was just evaluated, and log its results."""
        learner = self.learner
        snapshot = self.path / SNAPSHOTS / f"step-{learner.steps:012}.safetensors"
        learner.save(snapshot, overwrite=True)
        self.log(metrics_of(learner.curve[-1]))
        self._write_tables()
        if keep_best is not None and is_best_so_far(learner.curve, keep_best):
            with uninterrupted():  # a resumed run must know what it has to beat
                learner.save(self.path / BEST_FILE, overwrite=True)
                self.checkpoint()

    def _write_tables(self) -> None:
        curve = self.learner.curve
        if curve[-1]["wins"]:
            rows = [(_row(point, rival), point) for point in curve for rival in point["wins"]]
            _write_table(self.path / CURVE_TABLE, rows)
        if "exploitability" in curve[-1]:
            rows = [(_moment(point) | point["exploitability"], point) for point in curve]
            _write_table(self.path / EXPLOITABILITY_TABLE, rows)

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
