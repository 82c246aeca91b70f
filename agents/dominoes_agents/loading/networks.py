"""Loads trained networks, from a name to its checkpoint and from there to an agent."""

from pathlib import Path
from typing import Any

from dominoes_agents.loading.names import Name, read_name
from dominoes_agents.networks.any_rules import added_traits
from dominoes_agents.networks.checkpoints import Checkpoint, mismatch, open_checkpoint
from dominoes_agents.networks.mixes import unlearnt_rules
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.onnx_files import is_onnx
from dominoes_agents.networks.policy import Policy, read_policy
from dominoes_agents.networks.shipped import shipped_weights
from dominoes_agents.support.commands import rules_as_flags
from dominoes_env import ALL_TABLES, DominoesError, Rules
from dominoes_env.errors import lowercase

_BATCH_SIZE_ON_A_DEVICE = 65_536  # a call there takes about as long for few positions as for many


def find_weights(name: Name, rules: Rules) -> Path:
    """Return the run folder or checkpoint file that a name stands for under `rules`."""
    if name.kind == "path":
        if is_onnx(Path(name.target)):
            raise DominoesError(
                f"{name.head} is an exported model, which can play but has no weights to learn "
                "from: give the run that it was exported from"
            )
        return Path(name.target)
    if name.kind != "built-in" or name.target not in ("ppo", "dmc", "generalist"):
        raise DominoesError(
            f"{name.head} is no trained network: give ppo, dmc, generalist or a run"
        )
    if path := shipped_weights(name.target, rules):
        return path
    reason = mismatch(Rules.preset(rules.variant, rules.players, rules.teams), rules)
    command = f"dominoes-rl train --algorithm {name.target} {rules_as_flags(rules)}"
    where = f", where {reason}" if reason else ""
    generalist_can_play = not unlearnt_rules(rules, added_traits(ALL_TABLES.values()))
    others = "generalist or champion" if generalist_can_play else "search"
    raise DominoesError(
        f"no {name.target} weights are shipped for {rules}{where}. Take {others}, or train some "
        f"with `{command} --out DIR`, and give DIR as the agent, or champion=DIR"
    )


def load_checkpoint(name: Name, rules: Rules) -> Checkpoint:
    """Open the checkpoint that a name stands for, and check that the file is whole."""
    return open_checkpoint(find_weights(name, rules))


def load_network(
    given: str | Path, rules: Rules, *, threads: int | None = None, greedy: bool = True
) -> NetworkAgent:
    """Load a built-in network by its name or path, where no other kind of agent will do."""
    name = read_name(given)
    checkpoint = load_checkpoint(name, rules)
    if name.options:
        raise DominoesError(f"{name.text} takes no options here: give {name.head} alone")
    return agent_from_checkpoint(name.head, checkpoint, rules, threads=threads, greedy=greedy)


def agent_from_checkpoint(
    name: str,
    checkpoint: Checkpoint,
    rules: Rules,
    seed: int | None = None,
    *,
    threads: int | None = None,
    greedy: bool = True,
    network: Any = None,
    device: Any = None,
) -> NetworkAgent:
    """Make an agent of a checkpoint, after checking that its weights fit `rules`.

    `network` is the user's own torch class, or its `module:attribute`, if the run used one.
    `device` is the torch device for the forward pass. Without one, the built-in network needs no
    torch.
    """
    checkpoint.require_trained_inputs(rules)
    policy: Policy
    if network is None:
        policy = read_policy(checkpoint, rules, threads)
    else:
        # Imported here, because only a user's own network needs torch.
        from dominoes_agents.networks.pytorch.own_policy import read_own_policy

        policy = read_own_policy(network, checkpoint, rules, threads)
    agent = NetworkAgent(name, policy, checkpoint.header, seed, greedy)
    agent.files = (checkpoint.path,)
    if device is not None:
        _move_to(agent, device)
    return agent


def _move_to(agent: NetworkAgent, device: Any) -> None:
    from dominoes_agents.networks.pytorch.devices import resolve_device
    from dominoes_agents.networks.pytorch.players import PolicyOnDevice

    place = resolve_device(lowercase(str(device)))
    agent.policy = PolicyOnDevice(agent.policy, place)
    agent.device = str(place)
    if place.type != "cpu":
        agent.batch_size = _BATCH_SIZE_ON_A_DEVICE
        agent.checks_own_answers = False
