"""The names of what a training run leaves on disk."""

from pathlib import Path

CONFIG_FILE = "config.toml"
POLICY_FILE = "policy.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
CURVE_FILE, CURVE_TABLE = "curve.png", "curve.csv"
EXPLOITABILITY_TABLE = "exploitability.csv"
LOCK_FILE = ".lock"
SNAPSHOTS, TENSORBOARD = "snapshots", "tensorboard"
_MAIN_FILES = CONFIG_FILE, POLICY_FILE, CHECKPOINT_FILE
_LOGS = CURVE_FILE, CURVE_TABLE, EXPLOITABILITY_TABLE, TENSORBOARD
RUN_FILES = (*_MAIN_FILES, *_LOGS, LOCK_FILE, SNAPSHOTS)


def is_run_folder(path: Path) -> bool:
    return sum((path / name).is_file() for name in _MAIN_FILES) > 1
