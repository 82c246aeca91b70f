"""The settings of a training run, and their TOML form."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
import tyro
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from dominoes_agents.names import read_name
from dominoes_agents.options import keywords_for, split_options, split_partners
from dominoes_agents.policies.critic import CriticSight
from dominoes_agents.policies.encoder import Inputs
from dominoes_agents.user_code import import_code, name_of
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import explain, fold, fold_keys
from dominoes_env.observation import History, read_history
from dominoes_env.rules import FILE_FORMATS
from dominoes_env.task import Episode, Reward

SELF, PAST, EXPLOITABILITY = "self", "past", "exploitability"
_LARGEST_FILE = 100_000
_LARGEST_BATCH = 2**22
_PACKAGE = Path(__file__).parents[1]
# In a wheel the configs lie inside the package, and in a checkout at the top.
_SHIPPED = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)

ALGORITHMS = {
    name: f"dominoes_agents.learning.{name}:iterations" for name in ("playouts", "ppo", "dmc")
}
Code = str | Callable[..., Any]
"""`module:attribute`, or from Python the class or function itself."""
_Options = Annotated[dict[str, Any], tyro.conf.Suppress]  # typed after the name
# Names, or from Python whatever `load_agent` takes.
_Agents = Annotated[
    tuple[Any, ...], tyro.conf.arg(constructor=tuple[str, ...], metavar="AGENT [AGENT ...]")
]
_POOLS = "opponents", "partners", "evaluate"
_Count = Annotated[int, Field(ge=1, le=_LARGEST_BATCH)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Positive = Annotated[float, Field(gt=0)]
_Widths = Annotated[
    tuple[Annotated[int, Field(ge=2, le=4096)], ...], Field(min_length=1, max_length=16)
]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a training run."""

    algorithm: Code = "ppo"
    """playouts (every likely move is tried on the same deal), ppo (proximal policy optimisation),
    dmc (deep Monte Carlo), or module:function. Its options may follow, as in algos:mine,alpha=0.1.
    If none is named, the command takes playouts for self-play from scratch by the built-in network,
    unless it is given a config or one of ppo's settings. All else takes ppo."""
    algorithm_options: _Options = field(default_factory=dict, hash=False)
    minutes: _Positive | None = None
    """How long to train; one minute if neither this nor steps is given."""
    steps: Annotated[int, Field(ge=1)] | None = None
    """How many decisions to train on, rounded up to whole rollouts. Unlike minutes, this makes a
    seed repeat a run."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Fixes the deals, the first weights and the exploration."""
    episode: Episode = "match"
    """What is played: whole matches, or single rounds. Evaluations follow it."""
    reward: Reward | None = None
    """What is paid, as in the environments. If not given, the change in the chance to win the
    match."""
    opponents: Annotated[_Agents, Field(min_length=1)] = (SELF,)
    """Who plays the other sides, each in an equal share of the games: self, past (recent
    snapshots), any agent, or in pairs a+b. Repeat one to give it more games. A network plays its
    best move, unless it has the option greedy=false."""
    partners: _Agents = ()
    """In pairs, who plays beside the learner, likewise; itself if not given."""
    start_from: str | None = None
    """A trained agent to begin from. Its network's shape replaces the config's."""
    mix: tuple[str, ...] = ()
    """Further tables for one network to learn: names or all, each with any house rules, as in
    fives-2,spinner=false. They share the games equally; repeat one to give it more."""
    random_rules: Annotated[int, Field(ge=0, le=256)] = 0
    """Further shares of the games, under random house rules. One is drawn anew each rollout."""

    network: Code | None = None
    """A torch module of your own, as module:Class, in place of inputs and hidden. Its options may
    follow, as in nets:Tiny,width=64."""
    network_options: _Options = field(default_factory=dict, hash=False)
    history: History = False
    """Give your network the round's events; full adds the tiles that its seat drew."""
    inputs: Inputs = "suits"
    """What the network sees of each move: a summary, a row for each suit too, or the whole
    observation."""
    hidden: _Widths = (64, 64)
    """The widths of the policy's hidden layers."""
    critic: CriticSight = "hands"
    """What the critic sees: the seat's view, or all hands."""
    critic_hidden: _Widths = (64, 32)
    """The widths of the critic's hidden layers."""
    credit: Literal["round", "match"] = "round"
    """Whether a move answers for its round's change in the chance to win the match, or for all
    later rounds too. With a reward, it answers for the whole episode."""

    num_envs: _Count = 512
    """Games played at once, in each process."""
    rollout_steps: Annotated[int, Field(ge=8)] = 64
    """Moves in each game between updates."""
    minibatches: _Count = 16
    """Gradient steps in one pass over a rollout."""
    epochs: _Count = 1
    """Passes over each rollout."""
    learning_rate: _Positive = 0.017
    """The step size at the start; it falls to zero."""
    max_grad_norm: _Positive = 1.0
    """Gradients are clipped to this length."""
    gae_lambda: _Share = 0.5
    """ppo: how far returns follow the game rather than the critic."""
    clip: _Positive = 0.2
    """ppo: how far a move's probability ratio may stray from 1."""
    entropy: Annotated[float, Field(ge=0)] = 0.05
    """ppo: the entropy bonus at the start."""
    final_entropy: Annotated[float, Field(ge=0)] = 0.01
    """ppo: the entropy bonus at the end."""
    epsilon: _Share = 0.3
    """dmc: the share of random moves at the start."""
    final_epsilon: _Share = 0.05
    """dmc: the share of random moves at the end."""

    evaluate: _Agents = ()
    """Who is played at each evaluation; heavy and counter if not given. On a table that can be
    solved, exploitability measures that exactly."""
    evaluations: Annotated[int, Field(ge=1, le=1000)] = 10
    """How often in the run to evaluate, and to keep a snapshot."""
    evaluation_matches: _Count = 400
    """Matches against each agent in an evaluation."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 10
    """The time between checkpoints."""
    device: str = "cpu"
    """The torch device."""
    bfloat16: bool = False
    """Multiply matrices in bfloat16: far quicker where the processor has it, else far slower."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Threads in each process; if not given, as many as have a free core."""

    @property
    def is_plain_cpu(self) -> bool:
        """Whether the built-in networks can run on kernels, which know only float32 on the CPU."""
        return self.device == "cpu" and not self.bfloat16

    @property
    def is_mixed(self) -> bool:
        return bool(self.mix or self.random_rules)


_SETTINGS = {one.name: one for one in fields(Config)}
_NAMED_CHOICES = "inputs", "critic", "credit", "episode", "reward"
_FORMAT_3_SETTINGS = "episode", "reward", "partners", "evaluate"
# What the `config.toml` of every run spells out, though nobody chose it.
_RESOLVED_RULES = Rules.preset().to_dict().keys()
_RESOLVED_SETTINGS = {"format", "algorithm", "seed", "opponents", "inputs", "hidden", "critic"} | {
    *("critic_hidden", "credit", "num_envs", "rollout_steps", "minibatches", "epochs", "clip"),
    *("learning_rate", "max_grad_norm", "gae_lambda", "entropy", "final_entropy", "epsilon"),
    *("final_epsilon", "evaluations", "evaluation_matches", "checkpoint_seconds", "device"),
}


def find_algorithm(code: Code) -> Any:
    """The function that a built-in name or `module:function` stands for."""
    return import_code(ALGORITHMS.get(fold(name_of(code)), code), f"one of {', '.join(ALGORITHMS)}")


def make_config(**settings: Any) -> Config:
    """A checked `Config`."""
    for name in ("algorithm", "network"):
        if isinstance(code := settings.get(name), str):
            code, typed = split_options(code)
            code = settings[name] = fold(code) if fold(code) in ALGORITHMS else code
            if typed:
                taker = import_code(ALGORITHMS.get(code, code), f"a built-in {name}")
                options = keywords_for(taker, code, typed)
                settings[f"{name}_options"] = {**settings.get(f"{name}_options", {}), **options}
    settings["history"] = read_history(settings.get("history"))
    for name, value in settings.items():
        if isinstance(value, bool) and name in _SETTINGS and name not in ("history", "bfloat16"):
            raise DominoesError(f"{name} is not true or false, so it cannot be {value}")
        settings[name] = fold(value) if name in _NAMED_CHOICES else value
    try:
        config = TypeAdapter(Config).validate_python(settings)
    except ValidationError as error:
        raise DominoesError(explain(error)) from None
    if config.minutes is not None and config.steps is not None:
        raise DominoesError("give minutes or steps, not both")
    if config.network is None and (config.history or config.network_options):
        raise DominoesError("history and network_options are for a network of your own: name one")
    for name, value in (*config.network_options.items(), *config.algorithm_options.items()):
        try:
            json.dumps(value, allow_nan=False)
            tomli_w.dumps({name: value})
        except (TypeError, ValueError):
            kinds = "finite numbers, text, truth values or lists"
            raise DominoesError(f"options must be {kinds}, unlike {name}={value!r:.60}") from None
    batch = config.num_envs * config.rollout_steps
    if batch > _LARGEST_BATCH:
        raise DominoesError(f"num_envs times rollout_steps may be {_LARGEST_BATCH:,} at most")
    for entry in (entry for pool in _POOLS for entry in getattr(config, pool)):
        if isinstance(entry, int | float | list | dict | None):
            raise DominoesError(
                f"{', '.join(_POOLS)} take agents or their names, not {entry!r:.60}"
            )
    return config


def find_config(name: str | Path) -> Path:
    """A file, or a shipped config by its name."""
    for path in (Path(name), _SHIPPED / fold(Path(name).name), _SHIPPED / fold(f"{name}.toml")):
        if path.is_file() and (path == Path(name) or Path(name).parent.name in ("", "configs")):
            return path
    shipped = ", ".join(sorted(path.stem for path in _SHIPPED.glob("*.toml")))
    raise DominoesError(f"no config {str(name)!r}: it is not a file, nor one of {shipped}")


def read_config(path: Path) -> tuple[Config, dict[str, Any]]:
    """A file's settings, and its `[rules]` table as keywords of `Rules.preset`.

    Those of a run's own config leave out its preset's values, so that another table brings its own.
    """
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise DominoesError(f"a config may have {_LARGEST_FILE:,} bytes at most")
        settings = fold_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        resolved = settings.keys() >= _RESOLVED_SETTINGS
        if (found := str(settings.pop("format", 1))) not in map(str, FILE_FORMATS):
            raise DominoesError(
                f"config format {found} is unknown; this release reads 1 to {max(FILE_FORMATS)}"
            )
        rules = settings.pop("rules", {})
        if not isinstance(rules, dict):
            raise DominoesError("rules must be a [rules] table")
        if misplaced := settings.keys() & Rules.__annotations__:
            raise DominoesError(f"{min(misplaced)!r} belongs under [rules]")
        table = Rules.preset(**(rules := fold_keys(rules)))
        if resolved and rules.keys() >= _RESOLVED_RULES:
            rules = table.settings
        return make_config(**settings), rules
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DominoesError(f"{path} is not UTF-8 TOML: {error}") from None
    except RecursionError:
        raise DominoesError(f"{path} is nested far deeper than any config") from None
    except ValueError as error:
        raise DominoesError(f"{path}: {error}") from None


def _stored_agent(entry: Any) -> str:
    if isinstance(entry, tuple):
        return "+".join(map(_stored_agent, entry))
    if isinstance(entry, str | os.PathLike):
        return entry if isinstance(entry, str) else read_name(entry).text
    return f"<{getattr(entry, 'name', None) or read_name(entry).text}>"


def is_stored_object(entry: Any) -> bool:
    """Whether this is all that a file could keep of an agent that was given from Python."""
    return isinstance(entry, str) and bool(re.search(r"(^|\+)<.*>($|\+)", entry))


def stored_settings(config: Config) -> dict[str, Any]:
    """As a file holds them: with code and agents by their names, and lists for tuples."""
    named: dict[str, Any] = {
        **{pool: list(map(_stored_agent, getattr(config, pool))) for pool in _POOLS},
        "algorithm": name_of(config.algorithm),
        "network": config.network and name_of(config.network),
    }
    return dict(json.loads(json.dumps(vars(config) | named)))


def format_config(config: Config, rules: Rules) -> str:
    """Settings that the first release lacked are left out where they have their defaults."""
    stored, usual = stored_settings(config), stored_settings(Config())
    settings = {
        name: value
        for name, value in stored.items()
        if value != usual[name] or name in _RESOLVED_SETTINGS
    }
    is_own = stored["algorithm"] not in ("ppo", "dmc") or config.algorithm_options
    needs = [2] if is_own or config.network or config.is_mixed or config.bfloat16 else []
    is_new = settings.keys() & _FORMAT_3_SETTINGS or stored["algorithm"] == "playouts"
    if is_new or not all(map(_is_plain, stored["opponents"])):
        needs.append(3)
    file_format = max([rules.file_format, *needs])
    return tomli_w.dumps({"format": file_format, **settings, "rules": rules.to_dict()})


def _is_plain(opponent: str) -> bool:
    return len(split_partners(opponent)) == 1 and not is_stored_object(opponent)
