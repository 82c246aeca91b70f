"""`dominoes-rl export`, which writes a trained agent as an ONNX model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.cli.outputs import OutputOptions, check_outputs
from dominoes_agents.core.agent import training_notes
from dominoes_agents.learning.export.onnx_model import export_onnx
from dominoes_agents.loading.agents import load_agent


@dataclass(kw_only=True)
class ExportOptions(OutputOptions, TableOptions):
    """Export a trained network as an ONNX model for one table. The model takes observations and
    action masks, and returns a score for each action.

    Example: dominoes-rl export ppo --table express-2 --onnx ppo.onnx
    """

    agent: tyro.conf.Positional[str]
    """The trained agent: ppo, dmc, generalist, a run folder or a checkpoint. For a network of your
    own, name its class too, as in runs/a,network=module:Class."""
    onnx: Path
    """The file to write. If its name ends in .onnx, the other commands accept it as an agent."""
    overwrite: bool = False
    """Allow the model to replace an existing file."""


def run(arguments: Sequence[str]) -> None:
    options = parse(ExportOptions, "export", arguments)
    agent = load_agent(options.agent, options.rules(options.agent))
    check_outputs((options.onnx, None), overwrite=options.overwrite, inputs=agent.files)
    checked = export_onnx(agent, options.onnx, overwrite=options.overwrite)
    print(f"Wrote {options.onnx} for {agent.rules}, after checking it on {checked:,} positions.")
    for note in training_notes(agent):
        print(note)
