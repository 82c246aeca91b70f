"""The names of what a training run leaves on disk."""

from pathlib import Path

CONFIG_FILE = "config.toml"
POLICY_FILE = "policy.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
CURVE_FILE, CURVE_TABLE = "curve.png", "curve.csv"
EXPLOITABILITY_TABLE = "exploitability.csv"
LOCK_FILE = ".lock"
SNAPSHOTS, TENSORBOARD = "snapshots", "tensorboard"
RUN_FILES = (
    CONFIG_FILE,
    POLICY_FILE,
    CHECKPOINT_FILE,
    CURVE_FILE,
    CURVE_TABLE,
    EXPLOITABILITY_TABLE,
    LOCK_FILE,
    SNAPSHOTS,
    TENSORBOARD,
)


def is_run_folder(path: Path) -> bool:
    return sum((path / name).is_file() for name in (CONFIG_FILE, POLICY_FILE, CHECKPOINT_FILE)) > 1
