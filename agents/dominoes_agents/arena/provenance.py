"""What played under a name: an agent's options, and a digest of its weights."""

import hashlib
import math
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.loading.names import read_name


@dataclass(frozen=True)
class Provenance:
    """What played under a name."""

    agent: str
    """Its name or path, without options."""
    options: dict[str, Any]
    """With defaults filled in. An agent among them, such as a guide, has its own provenance."""
    weights: str | None
    """The SHA-256 of its `named_weights`, if it has any."""


def provenance_of(agent: Agent, given: Any = None) -> Provenance:
    """`given` is what `load_agent` made the agent from."""
    name = read_name(given)
    own_seed = {"seed": name.options["seed"].read()} if "seed" in name.options else {}
    options = _as_json(agent.resolved_options() | own_seed)
    return Provenance(agent.name if name.kind == "object" else name.head, options, _digest(agent))


def _as_json(value: Any) -> Any:
    if isinstance(value, Agent):
        return asdict(provenance_of(value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_as_json(one) for one in value]
    if isinstance(value, dict):
        return {str(key): _as_json(one) for key, one in value.items()}
    if isinstance(value, PathLike) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _digest(agent: Agent) -> str | None:
    """It is of the weights in memory, so every file that holds them gives the same."""
    digest, weights = hashlib.sha256(), list(agent.named_weights())
    for name, array in weights:
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest() if weights else None
