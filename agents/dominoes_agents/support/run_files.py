"""Names the files in a training run's folder."""

from pathlib import Path

CONFIG_FILE = "config.toml"
POLICY_FILE = "policy.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
BEST_FILE = "best.safetensors"
CURVE_FILE = "curve.png"
CURVE_TABLE = "curve.csv"
EXPLOITABILITY_TABLE = "exploitability.csv"
LOCK_FILE = ".lock"
SNAPSHOTS = "snapshots"
TENSORBOARD = "tensorboard"
_MAIN_FILES = CONFIG_FILE, POLICY_FILE, CHECKPOINT_FILE
_LOGS = CURVE_FILE, CURVE_TABLE, EXPLOITABILITY_TABLE, TENSORBOARD
RUN_FILES = (*_MAIN_FILES, *_LOGS, BEST_FILE, LOCK_FILE, SNAPSHOTS)


def is_run_folder(path: Path) -> bool:
    """Whether a folder holds at least two of a run's config, policy and checkpoint."""
    return sum((path / name).is_file() for name in _MAIN_FILES) > 1
