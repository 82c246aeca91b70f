"""Finds the agent that a name, a path or a user's object stands for."""

import importlib
import inspect
import re
import sys
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents.agent import FAILURES, Agent, ChoosingAgent, FunctionAgent, same_game
from dominoes_agents.bots import BOT_NAMES, Bot
from dominoes_agents.search.playouts import SearchAgent
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import fold
from dominoes_env.rules import require_rules

AGENT_NAMES = (*BOT_NAMES, "search", "ppo", "dmc", "champion")
_SEARCHER = re.compile(
    r"(?P<kind>search|champion)(@(?P<samples>[0-9]{1,9}))?(=(?P<policy>.+))?", re.I
)
_IMPORT_PATH = re.compile(r"([^\W\d][\w.]*):(\w[\w.]*)")


def load_agent(
    agent: Any, rules: Rules, seed: int | None = None, *, threads: int | None = None, **options: Any
) -> Agent:
    """The agent for a name, a run folder, a checkpoint, `"module:attribute"` or a user's object.

    `search` and `champion` take the option `samples`, also written `search@1000`, and `champion`
    takes `policy`, also written `champion=runs/mine`.
    Trained agents take `greedy=False` to sample their moves. An `Agent` is returned as it is.
    """
    require_rules(rules)
    if not isinstance(agent, str | PathLike):
        _check_options("a user's agent", options)
        return _adopt(agent, getattr(agent, "__name__", type(agent).__name__), rules, seed)
    # A path is never a built-in name, though `Path` drops the "./" that would say so.
    is_path = isinstance(agent, PathLike)
    name = str(Path(agent).absolute() if is_path and str(agent) in AGENT_NAMES else agent)
    if fold(name) in AGENT_NAMES and not (is_path or Path(name).exists()):
        name = fold(name)
    if name in BOT_NAMES:
        _check_options(name, options)
        return Bot(name, rules, seed)
    found = None if is_path else _SEARCHER.fullmatch(name)
    if found and (found["kind"].islower() or not Path(name).exists()):
        options |= {"samples": int(found["samples"])} if found["samples"] else {}
        options |= {"policy": found["policy"]} if found["policy"] else {}
        searcher = _searcher(fold(found["kind"]), rules, seed, threads, options)
        searcher.name = fold(found["kind"]) + name[found.end("kind") :]
        return searcher
    if is_path or name in AGENT_NAMES or (name and Path(name).exists()):
        from dominoes_agents.learning.policy import load_policy

        _check_options(name, options, "greedy")
        return load_policy(name, rules, seed, **options)
    if path := _IMPORT_PATH.fullmatch(name):
        _check_options(name, options)
        return _adopt(_import(path[1], path[2]), name, rules, seed)
    raise DominoesError(
        f"no agent {name!r}: it is not one of {', '.join(AGENT_NAMES)}, "
        "nor an existing run folder or checkpoint, nor of the form module:attribute"
    )


def _check_options(name: str, options: dict[str, Any], *known: str) -> None:
    if unknown := options.keys() - known:
        raise DominoesError(f"{name} has no option {min(unknown)!r}")


def _searcher(
    name: str, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Agent:
    if name == "search":
        _check_options(name, options, "samples")
        return SearchAgent(rules, seed, threads=threads, **options)
    from dominoes_agents.search.champion import Champion

    _check_options(name, options, "samples", "policy", "weigh_deals")
    return Champion(rules, seed, **options)


def _import(module: str, attribute: str) -> Any:
    # An installed command does not search the working directory, where users keep their agents.
    if sys.path[:1] != [str(Path.cwd())]:
        sys.path.insert(0, str(Path.cwd()))
    try:
        found: Any = importlib.import_module(module)
        for name in attribute.split("."):
            found = getattr(found, name)
    except FAILURES as error:
        raise DominoesError(
            f"cannot load {module}:{attribute}: {type(error).__name__}: {error}"
        ) from error
    return found


def _adopt(thing: Any, name: str, rules: Rules, seed: int | None) -> Agent:
    if inspect.isclass(thing):
        offered = {"name": name, "rules": rules, "seed": seed}
        try:
            accepted = inspect.signature(thing).parameters
            thing = thing(**{key: value for key, value in offered.items() if key in accepted})
        except FAILURES as error:
            raise DominoesError(f"cannot make {name}: {type(error).__name__}: {error}") from error
    if isinstance(thing, Agent):
        if not same_game(thing.rules, rules):
            raise DominoesError(f"{thing.name} was loaded for {thing.rules}, not for {rules}")
        # One that overrides `choose` must play by it in batches too.
        return (
            thing if type(thing).choose is Agent.choose else ChoosingAgent(thing.name, rules, thing)
        )
    if hasattr(thing, "choose"):
        return ChoosingAgent(name, rules, thing)
    if callable(thing):
        return FunctionAgent(name, rules, thing)
    raise DominoesError(f"{name} has no choose(view), and is no function of observations and masks")
