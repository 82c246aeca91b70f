"""Finds the agent that a name, a path or a user's object stands for."""

import contextlib
import copy
import functools
import inspect
import re
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents.adapters import ChoosingAgent, FunctionAgent
from dominoes_agents.agent import Agent, same_game
from dominoes_agents.blame import blamed
from dominoes_agents.bots import BOT_NAMES, Bot
from dominoes_agents.bots.kernels import CODES
from dominoes_agents.options import Text, keywords_for, split_options
from dominoes_agents.policies.network_agent import load_network
from dominoes_agents.policies.shipped import GENERALIST, require_weights
from dominoes_agents.search.playouts import SearchAgent
from dominoes_agents.user_code import IMPORT_PATH, import_code
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import fold
from dominoes_env.rules import require_rules

AGENT_NAMES = (*BOT_NAMES, "search", "ppo", "dmc", "generalist", "champion")
"""The built-in agents of `draw` and `express`. Under `count_ends` there is `greedy` too."""
_ALL_NAMES = tuple(dict.fromkeys((*CODES, *AGENT_NAMES)))
# A name that came after the first release must not hide a user's folder.
_BEFORE_FOLDERS = frozenset(AGENT_NAMES) - {"generalist"}
_OFFERED = ("name", "rules", "seed")
_SEARCHER = re.compile(
    r"(?P<kind>search|champion)(@(?P<samples>[0-9]{1,9}))?(=(?P<policy>.+))?", re.I
)


def load_agent(
    agent: Any, rules: Rules, seed: int | None = None, *, threads: int | None = None, **options: Any
) -> Agent:
    """The agent for a name, a run folder, a checkpoint, `"module:attribute"` or a user's object.

    Options may also follow a name after commas, as in `ppo,greedy=false`; docs/agents.md lists
    them. `label` names the agent in every output. An `Agent` is returned as it is.
    """
    require_rules(rules)
    found, name = agent, getattr(agent, "__name__", type(agent).__name__)
    if isinstance(agent, PathLike):
        # A path is never a built-in name, though `Path` drops the "./" that would say so.
        found = name = str(Path(agent).absolute() if str(agent) in _ALL_NAMES else agent)
    elif isinstance(agent, str):
        name, (found, typed) = agent, split_options(agent)
        options = typed | options
        seed = _read(options.pop("seed", seed))
    labels = [options.pop(key) for key in list(options) if fold(key) == "label"]
    label = labels[-1] if labels else None
    if isinstance(agent, str | PathLike):
        loaded = _load_named(found, rules, seed, threads, options, isinstance(agent, PathLike))
    else:
        found, loaded = name, _adopt(agent, name, rules, seed, options)
    if label is not None or name != found:
        loaded = copy.copy(loaded)  # it may be a user's own object
        loaded.name, loaded.has_label = str(name if label is None else label), label is not None
    return loaded


def _read(value: Any) -> Any:
    return value.read() if isinstance(value, Text) else value


def _known(name: str, options: dict[str, Any], *known: str) -> dict[str, Any]:
    if unknown := [key for key in options if fold(key) not in known]:
        raise DominoesError(f"{name} has no option {unknown[0]!r}")
    return {
        fold(key): str(value) if fold(key) == "policy" and isinstance(value, Text) else _read(value)
        for key, value in options.items()
    }


def _load_named(
    name: str,
    rules: Rules,
    seed: int | None,
    threads: int | None,
    options: dict[str, Any],
    is_path: bool,
) -> Agent:
    is_path = is_path or bool(name and Path(name).exists() and not _is_built_in(name))
    if not is_path and IMPORT_PATH.fullmatch(name):
        return _adopt(import_code(name), name, rules, seed, options)
    threads = _read(options.pop("threads", threads))
    if not is_path and fold(name) in CODES:
        return Bot(name, rules, seed, **_known(name, options))
    if not is_path and (found := _SEARCHER.fullmatch(name)):
        options |= {"samples": int(found["samples"])} if found["samples"] else {}
        options |= {"policy": found["policy"]} if found["policy"] else {}
        searcher = _searcher(fold(found["kind"]), rules, seed, threads, options)
        searcher.name = fold(found["kind"]) + name[found.end("kind") :]
        return searcher
    if is_path or fold(name) in AGENT_NAMES:
        name = name if is_path else fold(name)
        path = Path(name) if is_path else require_weights(name, rules)
        return _network(
            name, path, rules, seed, threads, **_known(name, options, "greedy", "network")
        )
    raise DominoesError(
        f"no agent {name!r}: it is not one of {', '.join(_ALL_NAMES)}, "
        "nor an existing run folder or checkpoint, nor of the form module:attribute"
    )


def _network(
    name: str,
    path: Path,
    rules: Rules,
    seed: int | None,
    threads: int | None,
    greedy: bool = True,
    network: Any = None,
) -> Agent:
    if network is None:
        return load_network(name, path, rules, seed, threads, greedy)
    from dominoes_agents.learning.networks import read_own_policy  # the one case that needs torch

    read = functools.partial(read_own_policy, network)
    return load_network(name, path, rules, seed, threads, greedy, read)


def _is_built_in(name: str) -> bool:
    """Whether a name means a built-in agent even where there is a folder of that name."""
    found = _SEARCHER.fullmatch(name)
    return name in _BEFORE_FOLDERS or bool(found and found["kind"].islower())


def _searcher(
    name: str, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Agent:
    if name == "search":
        return SearchAgent(rules, seed, threads=threads, **_known(name, options, "samples"))
    from dominoes_agents.search.champion import Champion
    from dominoes_agents.search.racing import RacingChampion

    own = {
        key: options.pop(key)
        for key in list(options)
        if fold(key) in ("samples", "policy", "weigh_deals")
    }
    own = _known(name, own, "samples", "policy", "weigh_deals")
    if "policy" in own:
        guide = load_agent(own.pop("policy"), rules, seed, threads=threads, **options)
    else:
        # By its path, since a user's folder wins over the name.
        guide = load_network(
            GENERALIST.stem, GENERALIST, rules, seed, threads, **_known(name, options, "greedy")
        )
    # The race's small networks imitate the likeliest moves of this one guide.
    races = guide.files == (GENERALIST,) and guide.resolved_options() == {"greedy": True}
    return (RacingChampion if races else Champion)(guide, seed, **own)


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
