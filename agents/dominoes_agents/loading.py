"""Finds the agent that a name, a path or a user's object stands for."""

import contextlib
import copy
import functools
import inspect
from typing import Any

from dominoes_agents.adapters import ChoosingAgent, FunctionAgent
from dominoes_agents.agent import Agent, same_game
from dominoes_agents.blame import blamed
from dominoes_agents.bots import Bot
from dominoes_agents.bots.kernels import CODES
from dominoes_agents.names import AGENT_NAMES, Name, read_name
from dominoes_agents.noise import NoisyAgent
from dominoes_agents.options import Text, keywords_for, takes
from dominoes_agents.policies.checkpoints import Checkpoint, open_checkpoint
from dominoes_agents.policies.network_agent import load_network
from dominoes_agents.policies.shipped import GENERALIST, find_weights
from dominoes_agents.programs import ProgramAgent
from dominoes_agents.search.presets import Champion, SearchAgent
from dominoes_agents.user_code import import_code
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import fold, fold_keys
from dominoes_env.rules import require_rules

__all__ = ["AGENT_NAMES", "load_agent"]

_OFFERED = ("name", "rules", "seed")


def load_agent(
    agent: Any, rules: Rules, seed: int | None = None, *, threads: int | None = None, **options: Any
) -> Agent:
    """The agent for a name, a run folder, a checkpoint, `"module:attribute"` or a user's object.

    Options may also follow a name after commas, as in `ppo,greedy=false`; docs/reference/agents.md
    lists them. `label` names the agent in every output, and `noise` makes that share of its
    choices at random. An `Agent` is returned as it is.
    """
    require_rules(rules)
    name = read_name(agent)
    options = {**name.options, **options}
    seed = _read(options.pop("seed", seed))
    label = _take(options, "label")
    noise = None if _has_own_noise(name, options) else _read(_take(options, "noise"))
    if name.kind in ("code", "object"):
        loaded = _adopt(import_code(name.target), name.head, rules, seed, options)
    else:
        loaded = _load_ours(name, rules, seed, _read(options.pop("threads", threads)), options)
        loaded.name = name.head
    if noise not in (None, 0):
        loaded = NoisyAgent(loaded, noise, seed)
    if label is not None or name.text.strip() != name.head.strip():
        loaded = copy.copy(loaded)  # it may be a user's own object
        loaded.name = str(name.text if label is None else label)
        loaded.has_label = label is not None
    return loaded


def _take(options: dict[str, Any], option: str) -> Any:
    given = [options.pop(key) for key in list(options) if fold(key) == option]
    return given[-1] if given else None


def _has_own_noise(name: Name, options: dict[str, Any]) -> bool:
    """Whether it is a user's code with such a parameter, or a searcher that such code guides."""
    if name.kind == "built-in" and "policy" in options:
        return _has_own_noise(read_name(options["policy"]), {})
    code = import_code(name.target) if name.kind in ("code", "object") else None
    return (inspect.isclass(code) or inspect.isroutine(code)) and takes(code, "noise")


def _read(value: Any) -> Any:
    return value.read() if isinstance(value, Text) else value


def _known(name: str, options: dict[str, Any], *known: str) -> dict[str, Any]:
    if unknown := [key for key in options if fold(key) not in known]:
        raise DominoesError(f"{name} has no option {unknown[0]!r}")
    return {
        key: str(value) if key == "policy" and isinstance(value, Text) else _read(value)
        for key, value in fold_keys(options).items()
    }


def _load_ours(
    name: Name, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Agent:
    if name.kind == "program":
        return ProgramAgent(name.target, rules, **_known(name.head, options, "timeout"))
    if name.kind == "built-in" and name.target in CODES:
        return Bot(name.target, rules, seed, **_known(name.head, options))
    if name.kind == "built-in" and name.target in ("search", "champion"):
        return _searcher(name.target, rules, seed, threads, options)
    if (checkpoint := open_checkpoint(find_weights(name, rules))).header.tabular:
        from dominoes_agents.solving.tabular import read_tabular  # others are spared its import

        own = _known(name.head, options, "greedy")
        return read_tabular(name.head, checkpoint, rules, seed, **own)
    own = _known(name.head, options, "greedy", "network")
    return _network(name.head, checkpoint, rules, seed, threads, **own)


def _network(
    name: str,
    checkpoint: Checkpoint,
    rules: Rules,
    seed: int | None,
    threads: int | None,
    greedy: bool = True,
    network: Any = None,
) -> Agent:
    if network is None:
        return load_network(name, checkpoint, rules, seed, threads, greedy)
    from dominoes_agents.learning.networks import read_own_policy  # the one case that needs torch

    read = functools.partial(read_own_policy, network)
    return load_network(name, checkpoint, rules, seed, threads, greedy, read)


def _searcher(
    name: str, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Agent:
    if name == "search":
        return SearchAgent(rules, seed, threads=threads, **_known(name, options, "samples"))
    known = "samples", "policy", "weigh_deals", "race"
    own = {key: options.pop(key) for key in list(options) if fold(key) in known}
    own = _known(name, own, *known)
    if "policy" in own:
        guide = load_agent(own.pop("policy"), rules, seed, threads=threads, **options)
    else:
        # By its path, since a user's folder wins over the name.
        guide = load_network(
            GENERALIST.stem, GENERALIST, rules, seed, threads, **_known(name, options, "greedy")
        )
    return Champion(guide, seed, threads=threads, **own)


def _adopt(thing: Any, name: str, rules: Rules, seed: int | None, options: dict[str, Any]) -> Agent:
    code, keywords = thing, {}
    if inspect.isclass(code):
        keywords = keywords_for(code, name, options, name=name, rules=rules, seed=seed)
        with blamed(f"cannot make {name}"):
            thing = code(**keywords)
    elif options and inspect.isroutine(code):
        keywords = keywords_for(code, name, options)
        thing = functools.partial(code, **keywords)
    else:
        _known(name, options)
    agent = _as_agent(thing, name, rules, seed)
    if agent is not code:
        made_with = _defaults(code) | keywords
        agent.made_with = {key: one for key, one in made_with.items() if key not in _OFFERED}
    return agent


def _defaults(code: Any) -> dict[str, Any]:
    with contextlib.suppress(TypeError, ValueError):  # it is not callable, or has no signature
        parameters = inspect.signature(code).parameters.values()
        return {one.name: one.default for one in parameters if one.default is not one.empty}
    return {}


def _as_agent(thing: Any, name: str, rules: Rules, seed: int | None) -> Agent:
    if isinstance(thing, Agent):
        if not hasattr(thing, "rules"):
            raise DominoesError(f"{name} must call super().__init__(name, rules, seed)")
        if not same_game(thing.rules, rules):
            raise DominoesError(f"{thing.name} was loaded for {thing.rules}, not for {rules}")
        # One that overrides `choose` must play by it in batches too.
        return (
            thing if type(thing).choose is Agent.choose else ChoosingAgent(thing.name, rules, thing)
        )
    if hasattr(thing, "choose"):
        return ChoosingAgent(name, rules, thing)
    if any(kind.__module__.startswith(("pyspiel", "open_spiel")) for kind in type(thing).__mro__):
        from dominoes_agents.openspiel import BotAgent, PolicyAgent

        is_policy = hasattr(thing, "action_probabilities")
        return (PolicyAgent if is_policy else BotAgent)(thing, rules, seed, name)
    if callable(thing):
        return FunctionAgent(name, rules, thing, seed)
    raise DominoesError(f"{name} has no choose(view), and is no function of observations and masks")
