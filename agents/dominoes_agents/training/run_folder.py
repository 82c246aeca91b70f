"""What a run leaves on disk."""

import contextlib
import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from torch.utils.tensorboard import SummaryWriter

from dominoes_agents.learning.config import Config, format_config, read_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.networks import DivergedError
from dominoes_agents.plots import COLOURS, as_label, new_plot
from dominoes_agents.run_files import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    CURVE_FILE,
    CURVE_TABLE,
    LOCK_FILE,
    POLICY_FILE,
    RUN_FILES,
    SNAPSHOTS,
    TENSORBOARD,
)
from dominoes_agents.stopping import uninterrupted
from dominoes_agents.user_code import name_of
from dominoes_env import DominoesError
from dominoes_env.files import PARTIAL_FILES, write_file


class RunFolder:
    def __init__(self, path: Path, learner: Learner) -> None:
        self.path, self.learner, self._points_drawn = path, learner, 0
        (path / SNAPSHOTS).mkdir(exist_ok=True)
        for partial in list(path.rglob(PARTIAL_FILES)):
            partial.unlink()
        write_file(path / CONFIG_FILE, format_config(learner.config, learner.rules).encode())
        self.checkpoint()
        # Whatever a killed run logged after its last checkpoint is dropped.
        self._board = SummaryWriter(path / TENSORBOARD, purge_step=learner.steps + 1)

    @uninterrupted()
    def checkpoint(self) -> None:
        self.learner.save(self.path / CHECKPOINT_FILE)
        self.learner.save_policy(self.path / POLICY_FILE)
        if len(self.learner.curve) > self._points_drawn:  # drawing takes as long as a rollout
            write_file(self.path / CURVE_FILE, self._draw_curve())
            self._points_drawn = len(self.learner.curve)

    def log(self, group: str, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self._board.add_scalar(f"{group}/{name}", value, self.learner.steps)

    def note_evaluation(self) -> None:
        """Keep the policy that was just evaluated, and log its results."""
        learner = self.learner
        learner.save_policy(self.path / SNAPSHOTS / f"step-{learner.steps:012}.safetensors")
        self.log("win_rate", {bot: rate for bot, (rate, _, _) in learner.curve[-1]["wins"].items()})
        write_file(self.path / CURVE_TABLE, self._tabulate_curve())

    def _tabulate_curve(self) -> str:
        lines = ["steps,seconds,opponent,win_rate,win_rate_low,win_rate_high"]
        for point in self.learner.curve:
            for bot, rates in point["wins"].items():
                lines.append(",".join(map(str, (point["steps"], point["seconds"], bot, *rates))))
        return "\n".join(lines) + "\n"

    def _draw_curve(self) -> bytes:
        curve, rules = self.learner.curve, self.learner.rules
        figure, axes = new_plot(3.8)
        millions = [point["steps"] / 1e6 for point in curve]
        for bot, colour in zip(curve[0]["wins"], COLOURS, strict=False):
            rates, lows, highs = 100 * np.array([point["wins"][bot] for point in curve]).T
            axes.plot(millions, rates, "o-", color=colour, markersize=3, label=f"against {bot}")
            axes.fill_between(millions, lows, highs, color=colour, alpha=0.15, linewidth=0)
        axes.axhline(100 / rules.num_sides, color="grey", linestyle="--", label="fair share")
        axes.set(
            title=f"{as_label(name_of(self.learner.config.algorithm))} on {rules.table_name}",
            xlabel="decisions trained on (millions)",
            ylabel="matches won (%), with 95% intervals",
            ylim=(0, 102),
        )
        axes.legend(loc="lower right", frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        return picture.getvalue()

    def close(self) -> None:
        self._board.close()


def holds_no_work(path: Path) -> bool:
    """Whether `path` is new, empty, or just what a run killed before its first checkpoint left."""
    if not path.is_dir():
        return not path.exists()
    begun = (path / LOCK_FILE).exists() or (path / SNAPSHOTS).is_dir()
    first_files = {path / name for name in (LOCK_FILE, SNAPSHOTS, CONFIG_FILE)}
    return all(
        begun and (one in first_files or one.match(PARTIAL_FILES)) for one in path.rglob("*")
    )


@contextlib.contextmanager
def open_run_folder(path: Path, learner: Learner, resume: bool) -> Iterator[RunFolder]:
    """The folder, for this process alone. A new run that fails at once leaves nothing behind."""
    if not resume and not holds_no_work(path):
        raise DominoesError(f"{path} is in use: choose another --out, or go on with --resume")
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
                shutil.rmtree(one) if one.is_dir() else one.unlink(missing_ok=True)
        elif isinstance(error, DivergedError):
            raise DivergedError(f"{error}. The last good checkpoint is kept in {path}") from None
        raise


def read_run_config(path: Path) -> tuple[Config, dict[str, Any]]:
    if not (path / CONFIG_FILE).is_file():
        raise DominoesError(f"{path} is not a run folder: it has no {CONFIG_FILE}")
    return read_config(path / CONFIG_FILE)
