"""Provides `load_agent`, which turns a name, a path or a user's object into an agent."""

import copy
import functools
import inspect
from pathlib import Path
from typing import Any

from dominoes_agents.bots import Bot
from dominoes_agents.bots.kernels import CODES
from dominoes_agents.core.adapters import ChoosingAgent, FunctionAgent
from dominoes_agents.core.agent import Agent, same_game
from dominoes_agents.core.noise import NoisyAgent
from dominoes_agents.core.programs import ProgramAgent
from dominoes_agents.loading.names import Name, read_name
from dominoes_agents.loading.networks import agent_from_checkpoint, load_checkpoint
from dominoes_agents.networks.onnx_agent import OnnxAgent
from dominoes_agents.networks.onnx_files import is_onnx, open_model
from dominoes_agents.search.presets import Champion, SearchAgent
from dominoes_agents.support.option_syntax import Text, keywords_for, parameters_of, takes
from dominoes_agents.support.user_code import import_code
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import lowercase, lowercase_keys
from dominoes_env.rules import resolve_rules

# A user's class gets these if it has such parameters. They are not recorded as its options.
_OFFERED = ("name", "rules", "seed", "threads")
_TEXT_OPTIONS = ("label", "policy", "device")


def load_agent(
    agent: Any,
    rules: Rules | str,
    seed: int | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Agent:
    """Load a built-in agent, a trained agent or one of your own.

    docs/reference/agents.md lists the built-in agents and all options.

    Args:
        agent: A built-in name such as `"ppo"`, the path of a run folder, a checkpoint or an `.onnx`
            file, `"module:attribute"`, or a Python object, class or function. Options may follow a
            name after commas, as in `"ppo,greedy=false"`. An `Agent` is returned itself, and is
            reseeded if `seed` is given.
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        seed: The seed of the agent's random choices. With None, a random seed is used.
        threads: The maximum number of threads that the agent uses, by default one per core.
        **options: The agent's options. Every agent takes `label`, its name in all output, and
            `noise`, the probability of playing a random move.
    """
    rules = resolve_rules(rules)
    name = read_name(agent)
    options = {**name.options, **options}
    common = _pop_options(options, "seed", "label")
    if not _has_own_noise(name, options):
        common |= _pop_options(options, "noise")
    seed = common.get("seed", seed)
    label = common.get("label")
    is_noisy = common.get("noise") not in (None, 0)
    if name.kind in ("code", "object"):
        code = import_code(name.target)
        if "seed" in common and _takes_option(code, "seed"):
            options["seed"] = common.pop("seed")
        loaded = _load_users_code(code, name.head, rules, seed, threads, options)
    else:
        loaded = _load_by_name(name, rules, seed, threads, options)
        loaded.name = name.head
    if options:
        raise DominoesError(f"{name.head} has no option {next(iter(options))!r}")
    if "seed" in common and not is_noisy:
        _require_seedable(loaded)
    if is_noisy:
        loaded = NoisyAgent(loaded, common["noise"], seed)
    if label is not None or name.text.strip() != name.head.strip():
        loaded = copy.copy(loaded)  # it may be a user's own object
        loaded.name = str(name.text if label is None else label)
        loaded.has_label = label is not None
    return loaded


def _pop_options(options: dict[str, Any], *known: str) -> dict[str, Any]:
    """Remove the `known` options, in any letter case, and return them with their values read."""
    taken = lowercase_keys(
        {key: options.pop(key) for key in list(options) if lowercase(key) in known}
    )
    return {
        key: value.read() if isinstance(value, Text) and key not in _TEXT_OPTIONS else value
        for key, value in taken.items()
    }


def _has_own_noise(name: Name, options: dict[str, Any]) -> bool:
    """Whether the option `noise` belongs to a user's code, which may be a searcher's guide."""
    if name.kind == "built-in" and "policy" in options:
        return _has_own_noise(read_name(options["policy"]), {})
    code = import_code(name.target) if name.kind in ("code", "object") else None
    return _takes_option(code, "noise")


def _takes_option(code: Any, keyword: str) -> bool:
    return (inspect.isclass(code) or inspect.isroutine(code)) and takes(code, keyword)


def _require_seedable(agent: Agent) -> None:
    refusal = f"{agent.name} has no option 'seed'"
    if isinstance(agent, ProgramAgent):
        raise DominoesError(f"{refusal}: give a program its seed in its own command")
    if isinstance(agent, ChoosingAgent) and not isinstance(agent.chooser, Agent):
        raise DominoesError(f"{refusal}: name a class whose constructor takes one")


def _load_by_name(
    name: Name, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Agent:
    """Load a built-in agent, a program or a file, and remove the `options` that it uses."""
    pop_options = functools.partial(_pop_options, options)

    def pop_threads() -> Any:
        """Only agents that use threads take the option, so that the others refuse it."""
        return pop_options("threads").get("threads", threads)

    match name.kind, name.target:
        case "program", command:
            return ProgramAgent(command, rules, **pop_options("timeout", "grace"))
        case "built-in", bot if bot in CODES:
            return Bot(bot, rules, seed)
        case "built-in", "search":
            return SearchAgent(rules, seed, threads=pop_threads(), **pop_options("samples"))
        case "built-in", "champion":
            return _load_champion(name, rules, seed, pop_threads(), options)
        case "path", path if is_onnx(Path(path)):
            if pop_options("device"):
                raise DominoesError(
                    f"{name.head} plays in ONNX Runtime on the CPU, so leave device out, or name "
                    "the run that it was exported from"
                )
            model, own = open_model(Path(path)), pop_options("greedy")
            return OnnxAgent(name.head, model, rules, seed, threads=pop_threads(), **own)
    checkpoint = load_checkpoint(name, rules)
    if checkpoint.header.tabular:
        # Imported here, because no other agent should wait for the solver to load.
        from dominoes_agents.solving.tabular import read_tabular

        return read_tabular(name.head, checkpoint, rules, seed, **pop_options("greedy"))
    own = pop_options("greedy", "network", "device")
    return agent_from_checkpoint(name.head, checkpoint, rules, seed, threads=pop_threads(), **own)


def _load_champion(
    name: Name, rules: Rules, seed: int | None, threads: int | None, options: dict[str, Any]
) -> Champion:
    """Load a champion and its guide, which gets every option that the champion does not know."""
    own = _pop_options(options, "samples", "policy", "weigh_deals", "race")
    guide = load_agent(own.pop("policy", "generalist"), rules, seed, threads=threads, **options)
    champion = Champion(guide, seed, threads=threads, **own)
    if champion.race and "device" in map(lowercase, options):
        raise DominoesError(
            f"{name.head} races, which only the CPU's cores can do. Leave device out, or add "
            "race=false, so that its guide plays the deals out on that device"
        )
    options.clear()
    return champion


def _load_users_code(
    thing: Any,
    name: str,
    rules: Rules,
    seed: int | None,
    threads: int | None,
    options: dict[str, Any],
) -> Agent:
    """Make an agent of a user's class, function or object, and remove the `options` it uses."""
    code = thing
    keywords: dict[str, Any] = {}
    if inspect.isclass(code):
        offered = {"name": name, "rules": rules, "seed": seed}
        if threads is not None:
            offered["threads"] = threads
        keywords = keywords_for(code, name, options, **offered)
        with blamed(f"cannot make {name}"):
            thing = code(**keywords)
    elif options and inspect.isroutine(code):
        keywords = keywords_for(code, name, options)
        thing = functools.partial(code, **keywords)
    if keywords:
        options.clear()
    agent = _as_agent(thing, name, rules, seed)
    if isinstance(thing, Agent) and seed is not None and "seed" not in keywords:
        thing.reseed(seed)
    if agent is not code:
        defaults = {
            key: parameter.default
            for key, parameter in parameters_of(code).items()
            if parameter.default is not parameter.empty
        }
        made_with = defaults | keywords
        agent.made_with = {key: value for key, value in made_with.items() if key not in _OFFERED}
    return agent


def _as_agent(thing: Any, name: str, rules: Rules, seed: int | None) -> Agent:
    """Wrap a user's object or function in the adapter that fits it."""
    if isinstance(thing, Agent):
        if not hasattr(thing, "rules"):
            raise DominoesError(f"{name} must call super().__init__(name, rules, seed)")
        if not same_game(thing.rules, rules):
            raise DominoesError(f"{thing.name} was loaded for {thing.rules}, not for {rules}")
        # One that overrides `choose` must play by it in batches too.
        chooses = type(thing).choose is not Agent.choose
        return ChoosingAgent(thing.name, rules, thing) if chooses else thing
    if hasattr(thing, "choose"):
        return ChoosingAgent(name, rules, thing)
    if any(kind.__module__.startswith(("pyspiel", "open_spiel")) for kind in type(thing).__mro__):
        from dominoes_agents.openspiel import BotAgent, PolicyAgent

        if hasattr(thing, "action_probabilities"):
            return PolicyAgent(thing, rules, seed, name)
        return BotAgent(thing, rules, seed, name)
    if callable(thing):
        return FunctionAgent(name, rules, thing, seed)
    raise DominoesError(f"{name} has no choose(view), and is no function of observations and masks")
