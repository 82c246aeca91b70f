"""Makes the shipped `generalist` from a run of configs/generalist-3.toml.

    python scripts/ship_generalist.py runs/generalist-3 generalist.safetensors

It keeps the policy and the critic, which `champion` uses. It also wires the least used unit of each
hidden layer to pass on the encoder's `wins_match`, so that a count which wins the match outscores
every other move. As part of the weights, that holds wherever they play, in ONNX too.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from dominoes_agents.networks.any_rules import all_columns
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.encoder import column_namer
from dominoes_agents.networks.mixes import ALL_IN_A_MIX
from dominoes_agents.networks.policy import read_policy
from dominoes_agents.networks.pytorch.weights import read_checkpoint, write_checkpoint
from dominoes_agents.support.run_files import CHECKPOINT_FILE
from dominoes_env import VectorEnv

BONUS = 1000.0  # logits; learnt ones differ by far less


def least_used_units(path: Path) -> list[int]:
    """Of each hidden layer: the unit that moves the next layer least, at the table where most."""
    uses = []
    for rules in ALL_IN_A_MIX:
        policy, envs = read_policy(open_checkpoint(path), rules), VectorEnv(rules, 2000, seed=0)
        batch = envs.reset()
        for _ in range(60):
            batch = envs.step(envs.sample_actions())
        units, layers, own = policy.encoder.rows(*batch[:2]), policy.perceptron.layers, []
        for (weight, bias), (following, _) in itertools.pairwise(layers):
            units = np.maximum(units @ weight.T + bias, 0)
            own.append(np.linalg.norm(units, axis=0) * np.linalg.norm(following, axis=0))
        uses.append(own)
    return [int(np.max(layer, axis=0).argmin()) for layer in zip(*uses, strict=True)]


def ship(run: Path, out: Path) -> None:
    header, stored = read_checkpoint(run / CHECKPOINT_FILE)
    kept = {name: one for name, one in stored.items() if name.startswith(("policy.", "critic."))}
    source, gain, first = all_columns(column_namer(header.inputs))["wins_match"], BONUS, 0
    kept["policy.scorer.0.weight"][:, source] = 0  # the run may have begun from wired weights
    by_rules = kept["policy.by_rules.2.weight"].view(2, sum(header.hidden), -1)
    for layer, unit in enumerate(least_used_units(run / CHECKPOINT_FILE)):
        weight, following = (kept[f"policy.scorer.{2 * at}.weight"] for at in (layer, layer + 1))
        weight[unit], kept[f"policy.scorer.{2 * layer}.bias"][unit] = 0, 0
        by_rules[:, first + unit], following[:, unit] = 0, 0
        # The gain comes first, so that fine-tuning does not magnify its own small steps.
        weight[unit, source] = gain
        source, gain, first = unit, 1.0, first + len(weight)
    following[0, source] = 1
    write_checkpoint(out, header.model_copy(update={"curve": [], "named_optimisers": False}), kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)

    ship(**vars(parser.parse_args()))
