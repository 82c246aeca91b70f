"""Turn a file from `dominoes-rl collect` into a Minari dataset.

python examples/minari_dataset.py data.npz dominoes/generalist-v0

Minari's episodes have one agent, so each seat's decisions in an episode become one of them.
"""

import argparse
import json

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from dominoes_env import Layout, Rules

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", help="the .npz file")
parser.add_argument("name", help="the new dataset's id, such as dominoes/generalist-v0")
args = parser.parse_args()

with np.load(args.file) as file:
    data = dict(file)
metadata = json.loads(data["metadata"].item())
rules = Rules.preset(**metadata["rules"])


def with_last(name, rows):
    """Minari also keeps what follows an episode's last action."""
    return np.concatenate([data[name][rows], data[f"next_{name}"][rows[-1:]]])


def as_episode(rows):
    return EpisodeBuffer(
        observations={
            "observation": with_last("observations", rows),
            "action_mask": with_last("masks", rows),
        },
        actions=data["actions"][rows],
        rewards=data["rewards"][rows],
        terminations=data["done"][rows] & ~data["truncated"][rows],
        truncations=data["truncated"][rows],
    )


by_seat = np.lexsort((data["seats"], data["episodes"]))
ends = np.flatnonzero(data["done"][by_seat]) + 1
dataset = minari.create_dataset_from_buffers(
    args.name,
    [as_episode(rows) for rows in np.split(by_seat, ends[:-1])],
    observation_space=Layout(rules, metadata["history"]).observation_space(),
    action_space=spaces.Discrete(rules.num_actions),
    algorithm_name=", ".join(dict.fromkeys(agent["name"] for agent in metadata["agents"])),
    description=f"Dominoes at {rules}. An episode is one seat's {metadata['episode']}.",
)
print(f"{dataset.id} has {dataset.total_steps:,} steps in {dataset.total_episodes:,} episodes")
