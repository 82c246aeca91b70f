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

from dominoes_agents.learning.checkpoints import POLICY_FILE, write_atomically
from dominoes_agents.learning.config import Config, format_config, read_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.plots import COLOURS, new_plot
from dominoes_env import DominoesError

CONFIG_FILE = "config.toml"
CHECKPOINT_FILE = "checkpoint.safetensors"


class RunFolder:
    def __init__(self, path: Path, learner: Learner) -> None:
        self.path, self.learner = path, learner
        (path / "snapshots").mkdir(exist_ok=True)
        write_atomically(path / CONFIG_FILE, format_config(learner.config, learner.rules).encode())
        self.checkpoint()
        # Whatever a killed run logged after its last checkpoint is dropped.
        self._board = SummaryWriter(path / "tensorboard", purge_step=learner.steps + 1)

    def checkpoint(self) -> None:
        self.learner.save(self.path / CHECKPOINT_FILE)
        self.learner.save_policy(self.path / POLICY_FILE)

    def log(self, group: str, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self._board.add_scalar(f"{group}/{name}", value, self.learner.steps)

    def note_evaluation(self) -> None:
        """Keep the policy that was just evaluated, and bring the curve up to date."""
        learner = self.learner
        learner.save_policy(self.path / "snapshots" / f"step-{learner.steps:012}.safetensors")
        self.log("win_rate", {bot: rate for bot, (rate, _, _) in learner.curve[-1]["wins"].items()})
        write_atomically(self.path / "curve.png", self._draw_curve())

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
            title=f"{self.learner.config.algorithm} on {rules.table_name}",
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


@contextlib.contextmanager
def open_run_folder(path: Path, learner: Learner, resume: bool) -> Iterator[RunFolder]:
    """The folder, for this process alone. A new run that is refused at once leaves none behind."""
    if not resume and path.exists() and (path.is_file() or any(path.iterdir())):
        raise DominoesError(f"{path} is in use: choose another --out, or go on with --resume")
    path.mkdir(parents=True, exist_ok=True)
    try:
        with (
            filelock.FileLock(path / ".lock", timeout=0),
            contextlib.closing(RunFolder(path, learner)) as folder,
        ):
            yield folder
    except filelock.Timeout:
        raise DominoesError(f"{path} is in use: another process is training in it") from None
    except DominoesError:
        if not resume and learner.steps == 0:
            shutil.rmtree(path)
        raise


def read_run_config(path: Path) -> tuple[Config, dict[str, Any]]:
    if not (path / CONFIG_FILE).is_file():
        raise DominoesError(f"{path} is not a run folder: it has no {CONFIG_FILE}")
    return read_config(path / CONFIG_FILE)
