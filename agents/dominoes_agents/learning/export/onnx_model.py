"""A trained agent as one ONNX model, from the observation to a score for each action."""

import contextlib
import io
import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dominoes_agents.core.agent import Agent, training_facts
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.onnx_agent import OnnxAgent, start_session
from dominoes_agents.networks.onnx_files import (
    INPUTS,
    MODEL_FORMAT,
    OUTPUT,
    import_runtime,
    parts_of,
    require_onnx,
    with_checksum,
)
from dominoes_agents.networks.policy import Policy
from dominoes_agents.networks.pytorch.modules import masked
from dominoes_agents.networks.pytorch.move_encoder import EXPORTING
from dominoes_agents.networks.pytorch.own_policy import OwnPolicy
from dominoes_agents.networks.pytorch.players import moved_to
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_agents.networks.pytorch.tensor_encoder import tensor_rows
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_agents.support.user_errors import blamed
from dominoes_env import ENV_VERSION, Array, DominoesError, VectorEnv
from dominoes_env.files import write_file
from dominoes_env.match.observation import layout_of

_CHECKED_GAMES, _CHECKED_MOVES = 16, 256
_ROUNDING = 1e-4  # of the largest score


class _Model(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy: Any = policy.frozen() if isinstance(policy, TorchPolicy) else policy
        self.network = policy.network if isinstance(policy, OwnPolicy) else None

    def _built_in(self, observations: Tensor, masks: Tensor) -> Tensor:
        units = tensor_rows(self.policy.encoder, observations, masks)
        for index, layer in enumerate(self.policy.perceptron.layers):
            units = functional.linear(units.relu() if index else units, *map(torch.tensor, layer))
        return units.new_zeros(masks.shape).masked_scatter(masks, units)

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        network = self._built_in if self.network is None else self.network
        answer = network(observation.float(), action_mask != 0)
        return masked(answer[0] if isinstance(answer, tuple) else answer, action_mask == 0)


def export_onnx(agent: Agent, path: str | PathLike[str], *, overwrite: bool = False) -> int:
    """Export a trained network as an ONNX model, for the rules that it was loaded for.

    The model includes the feature encoder. Its inputs are batches of `observation` and
    `action_mask` as int8, and its output is `scores`, with a score for each action. The file is
    written only if ONNX Runtime reproduces the agent's scores on a set of test positions.

    Args:
        agent: A trained network, from `load_agent` or `Learner.agent`.
        path: The file to write.
        overwrite: Whether to replace an existing file.

    Returns:
        The number of positions on which the model was checked.
    """
    if not isinstance(agent, NetworkAgent):
        raise DominoesError(
            f"only a trained network fits in ONNX, and {getattr(agent, 'name', agent)} is none. "
            "`dominoes-rl bot` lets another program ask any agent for its moves"
        )
    if isinstance(agent, OnnxAgent):
        raise DominoesError(
            f"{agent.name} is an ONNX model already. For other rules, export the run again"
        )
    require_onnx("onnx", "onnxruntime", "onnxscript")
    require_replaceable(path, overwrite)
    import_runtime()  # before torch's exporter can import it with telemetry on
    seen = _positions(agent)
    policy = moved_to(agent.bare_policy, torch.device("cpu"))
    expected = policy.scores(*seen)
    tolerance = _ROUNDING * np.abs(expected[seen[1] > 0]).max()
    model = _trace(agent, policy, [torch.tensor(one[:_CHECKED_GAMES]) for one in seen])
    cannot_run = f"ONNX Runtime cannot run the model of {agent.name}"
    with blamed(cannot_run):
        session = start_session(model)
    for rows in (slice(None), slice(-1, None), slice(5, 12)):
        inputs = {name: one[rows] for name, one in zip(INPUTS, seen, strict=True)}
        with blamed(cannot_run):
            [scores] = session.run(None, inputs)
        if not np.allclose(scores, expected[rows], rtol=0, atol=tolerance):
            raise DominoesError(f"the model does not score as {agent.name} does, so it is not kept")
    write_file(path, model)
    return len(expected)


def _positions(agent: NetworkAgent) -> list[Array]:
    """Observations and masks from all through some random matches."""
    envs = VectorEnv(agent.rules, _CHECKED_GAMES, 0, history=agent.policy.history, skip_forced=True)
    envs.reset()
    steps = (envs.step(envs.sample_actions())[:2] for _ in range(_CHECKED_MOVES))
    return list(map(np.concatenate, zip(*steps, strict=True)))


@contextlib.contextmanager
def _exporting() -> Iterator[None]:
    """The exporter is talkative, in three ways, even when all goes well."""
    token, level = EXPORTING.set(True), logging.root.manager.disable
    try:
        logging.disable()
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        EXPORTING.reset(token)
        logging.disable(level)


def _trace(agent: NetworkAgent, policy: Policy, inputs: list[Tensor]) -> bytes:
    import onnx

    try:
        with _exporting(), tempfile.TemporaryDirectory() as folder:
            torch.onnx.export(
                _Model(policy).eval(),
                tuple(inputs),
                path := Path(folder, "model.onnx"),
                input_names=INPUTS,
                output_names=[OUTPUT],
                dynamic_axes={name: {0: "n"} for name in (*INPUTS, OUTPUT)},
                # It takes ten times as long, but refuses code that a plain trace would get wrong.
                dynamo=isinstance(policy, OwnPolicy),
                verbose=False,
            )
            model = onnx.load(path)
    except torch.onnx.OnnxExporterError as error:
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0]
        raise DominoesError(
            f"torch cannot export {agent.name}. Its Python must not read a tensor's values, as if, "
            f"int() and .numpy() do. torch says: {reason:.300}"
        ) from cause
    _strip_notes(model)
    onnx.helper.set_model_props(model, _metadata(agent))
    return with_checksum(model.SerializeToString())


def _strip_notes(model: Any) -> None:
    """The exporter notes paths and source lines at any depth, as in the branches of an `If`."""
    for part in parts_of(model):
        for field, _ in part.ListFields():
            if field.name in ("metadata_props", "doc_string"):
                part.ClearField(field.name)


def _public_name(agent: NetworkAgent) -> str:
    """A model is made to be passed on, and an agent's own name is often a path."""
    if agent.has_label:
        return agent.name
    if agent.files and agent.files[0].parent == WEIGHTS:
        return agent.files[0].stem.partition("-")[0]
    return "unnamed"


def _metadata(agent: NetworkAgent) -> dict[str, str]:
    rules, layout = agent.rules, layout_of(agent.rules, agent.policy.history)
    parts = {
        name: {"start": int(layout.offsets[name][0]), "shape": shape}
        for name, shape in layout.shapes.items()
    }
    facts = {
        "format": MODEL_FORMAT,
        "env_version": ENV_VERSION,
        "agent": _public_name(agent),
        "rules": rules.to_dict(),
        **training_facts(agent),
        "observation": {"size": layout.size, "history": layout.history, "parts": parts},
        "actions": [str(rules.move_of(action)) for action in range(rules.num_actions)],
        "scores": agent.header.scores,
        "reward": agent.header.reward,
    }
    return {key: json.dumps(fact) for key, fact in facts.items()}
