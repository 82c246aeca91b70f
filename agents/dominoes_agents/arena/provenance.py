"""Records exactly which agent played: its options, and a digest of its weights."""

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
    """A record of exactly which agent played, so that a result can be reproduced."""

    agent: str
    """The agent's name or path, without options."""
    options: dict[str, Any]
    """The agent's options, with defaults filled in. An option that is itself an agent, such as the
    guide of a search, is stored as that agent's provenance in a dict."""
    weights: str | None
    """The SHA-256 hash of the agent's `named_weights`, or None if it has no weights."""


def provenance_of(agent: Agent, given: Any = None) -> Provenance:
    """Return the `Provenance` of an agent.

    Args:
        agent: The loaded agent.
        given: The name or path that was passed to `load_agent`, if there was one.
    """
    name = read_name(given)
    options = agent.resolved_options()
    if "seed" in name.options:
        options = options | {"seed": name.options["seed"].read()}
    shown_name = agent.name if name.kind == "object" else name.head
    return Provenance(shown_name, _as_json(options), _digest(agent))


def _as_json(value: Any) -> Any:
    if isinstance(value, Agent):
        return asdict(provenance_of(value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, PathLike) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _digest(agent: Agent) -> str | None:
    """Hash the weights in memory, so that every file that holds them gives the same digest."""
    weights = list(agent.named_weights())
    if not weights:
        return None
    digest = hashlib.sha256()
    for name, array in weights:
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest()
