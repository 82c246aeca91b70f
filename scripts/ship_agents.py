"""Copies the results of the recipe in docs/results/training.md into the package's weights.

    python scripts/ship_agents.py runs agents/dominoes_agents/weights

It leaves out the optimiser and the snapshots that a checkpoint holds, and changes no weight.
"""

import argparse
from pathlib import Path

from dominoes_agents.networks.pytorch.weights import read_checkpoint, write_checkpoint
from dominoes_agents.support.run_files import CHECKPOINT_FILE

SHIPPED_NETWORKS = {
    "generalist": ("policy.", "critic."),
    "champion-reader": ("policy.",),
    "champion-playouts": ("policy.",),
}


def ship(runs: Path, weights: Path) -> None:
    for name, networks in SHIPPED_NETWORKS.items():
        header, tensors = read_checkpoint(runs / name / CHECKPOINT_FILE)
        kept = {key: tensor for key, tensor in tensors.items() if key.startswith(networks)}
        header = header.model_copy(update={"curve": [], "named_optimisers": False})
        write_checkpoint(weights / f"{name}.safetensors", header, kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="the folder that holds the three runs")
    parser.add_argument("weights", type=Path, help="the folder to write their files to")
    ship(**vars(parser.parse_args()))
