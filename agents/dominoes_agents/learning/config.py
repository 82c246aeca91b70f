"""`Config`: the settings of a training run, which are checked when it is made."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import InitVar, dataclass, field, fields
from typing import Annotated, Any, Literal, Self

import tomli_w
import torch
import tyro
from pydantic import ConfigDict, Field, ValidationError, create_model

from dominoes_agents.learning.optim.optimiser import OPTIMISERS
from dominoes_agents.learning.optim.schedules import SCHEDULES
from dominoes_agents.loading.names import read_name
from dominoes_agents.networks.critic import CriticSight
from dominoes_agents.networks.encoder import Inputs
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.option_syntax import keywords_for, split_options
from dominoes_agents.support.user_code import IMPORT_PATH, import_code, name_of
from dominoes_env import DominoesError
from dominoes_env.errors import explain, lowercase
from dominoes_env.match.observation import History, read_history
from dominoes_env.task import Episode, Reward

SELF = "self"
PAST = "past"
EXPLOITABILITY = "exploitability"
AGENT_LISTS = "opponents", "partners", "evaluate"
"""The settings that name agents."""
SETTINGS_OF_ALGORITHM = {
    "playouts": (),
    "ppo": ("gae_lambda", "clip", "entropy", "final_entropy"),
    "dmc": ("epsilon", "final_epsilon"),
}
"""The built-in algorithms in order of preference, each with the settings that the others lack."""
ALGORITHMS = {name: f"dominoes_agents.learning.{name}:iterations" for name in SETTINGS_OF_ALGORITHM}
CODE_SETTINGS = "algorithm", "network", "optimiser", "schedule", "shaping"
"""The settings that may be a user's code."""
GPU_DEFAULTS = {
    "num_envs": 32_768,
    "rollout_steps": 32,
    "hidden": (256, 128),
    "critic_hidden": (128, 128),
    "learning_rate": 0.006,
}
"""A GPU idles on small batches, and has time for a wider network."""
_ADAM_LEARNING_RATE = 0.003
_LARGEST_BATCH = 2**22

Code = str | Callable[..., Any]
"""`module:attribute`, or from Python the class or function itself."""
_Options = Annotated[dict[str, Any], tyro.conf.Suppress]  # typed after the name
# Names, or from Python whatever `load_agent` takes.
_Agents = Annotated[tuple[Any, ...], tyro.conf.arg(constructor=tuple[str, ...], metavar="AGENT...")]
_Count = Annotated[int, Field(ge=1, le=_LARGEST_BATCH)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Positive = Annotated[float, Field(gt=0)]
_Widths = Annotated[
    tuple[Annotated[int, Field(ge=2, le=4096)], ...], Field(min_length=1, max_length=16)
]


class _RemembersKeywords:
    """Lets a dataclass tell a setting that was given from one that only has its default."""

    __slots__ = ("given",)  # so that `vars` has the settings alone
    given: frozenset[str]

    def __new__(cls, **settings: Any) -> Self:
        made = super().__new__(cls)
        object.__setattr__(made, "given", frozenset(settings))
        return made

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        for name, value in (state[0] | state[1]).items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class Config(_RemembersKeywords):
    """The settings of a training run, as an immutable dataclass.

    Each setting is also an option of `dominoes-rl train` and a key of a TOML config file. An
    invalid value, or a setting that would have no effect on the run, raises `DominoesError`.

    Where a setting takes a tuple, you may give a list or a single item. Where it takes
    `module:function` or `module:Class`, you may give the function or class itself. Agents may have
    any form that `load_agent` takes.
    """

    algorithm: Code = "playouts"
    """The training algorithm: `playouts` (policy iteration that compares the likely moves by
    simulating each on the same deal), `ppo` (proximal policy optimisation), `dmc` (deep Monte
    Carlo), or your own as `module:function`. Options may follow after commas, as in `ppo,share=1`.
    If you give a setting that only `ppo` or `dmc` uses, that algorithm becomes the default.
    For distillation, give `dominoes_agents.learning.distil:iterations`."""
    algorithm_options: _Options = field(default_factory=dict, hash=False)
    """Keyword arguments for the algorithm's function."""
    minutes: _Positive | None = None
    """The training time in minutes. If neither `minutes` nor `steps` is given, it is one minute."""
    steps: Annotated[int, Field(ge=1)] | None = None
    """The number of environment steps to train for, rounded up to whole rollouts. A step is one
    decision of the learner that has several legal moves. Use this in place of `minutes` for a run
    that is reproducible from its seed."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The seed of the deals, the initial weights and the exploration."""
    episode: Episode = "match"
    """Whether an episode is a whole `match` (played to the target score) or a single `round` (one
    deal), in both training and evaluation."""
    reward: Reward | None = None
    """The training reward: `win` (+1 for a win) or `points` (the points scored). By default it is
    the change in the estimated probability of winning the match."""
    shaping: Code | None = None
    """A reward shaping function, given as `module:function`. It takes a batch of moves (a `Step`),
    and returns an extra reward for each seat. Evaluations do not include it."""
    opponents: Annotated[_Agents, Field(min_length=1)] = (SELF,)
    """The opponents to train against, each in an equal share of the games: `self` (self-play),
    `past` (recent snapshots of the learner), or any agent, such as `counter` or a run folder. Where
    pairs play, `a+b` is a pair of two agents. Repeat a name to give it more games. A network plays
    its most probable move, unless you add `,greedy=false` to its name."""
    partners: _Agents = ()
    """The learner's partners where pairs play, named in the same way as the opponents. By default
    the learner plays both seats of its pair."""
    start_from: str | None = None
    """A trained agent to fine-tune, such as `ppo` or a run folder. The run takes over its network's
    architecture and weights, and also its critic if that is compatible."""
    mix: tuple[str, ...] = ()
    """Additional tables on which to train the same network, such as `express-pairs`. Changes to the
    rules may follow a name, as in `fives-2,spinner=false`. `all` is every standard table. Each
    table gets an equal share of the games; repeat a name to give it more."""
    random_rules: Annotated[int, Field(ge=0, le=256)] = 0
    """The number of additional tables with randomly generated rules, up to 256. After each rollout,
    one of them gets new rules."""

    network: Code | None = None
    """Your own torch module, as `module:Class`, in place of the built-in network. Arguments for its
    constructor may follow after commas, as in `nets:Tiny,width=64`."""
    network_options: _Options = field(default_factory=dict, hash=False)
    """Keyword arguments for the constructor of your own network."""
    history: History = False
    """Whether the observations of your own network include the sequence of the round's events. With
    `full`, that sequence also shows the tiles that the observing seat drew."""
    inputs: Inputs = "suits"
    """The features that the built-in network gets for each legal move. `summary` describes the
    position after the move, `suits` adds features for each suit (each number on the tiles), and
    `whole` adds the rest of the observation."""
    hidden: _Widths = (64, 64)
    """The sizes of the built-in policy network's hidden layers. On a GPU the default is 256 128."""
    critic: CriticSight = "hands"
    """The input of the critic (the value network): only what the acting `seat` can see, or all
    `hands`, including the hidden ones. The policy never sees hidden tiles."""
    critic_hidden: _Widths = (64, 32)
    """The sizes of the critic's hidden layers. On a GPU the default is 128 128."""
    credit: Literal["round", "match"] = "round"
    """Where returns are cut off: at the end of the `round`, or of the `match`. It applies only to
    the default reward, and `match` needs an algorithm other than `playouts`."""

    num_envs: _Count = 512
    """The number of games that each process plays in parallel. On a GPU the default is 32768."""
    rollout_steps: Annotated[int, Field(ge=8)] = 64
    """The number of steps in each game per rollout, at least 8. On a GPU the default is 32."""
    minibatches: _Count = 16
    """The number of minibatches into which a rollout is split. Each is one gradient step."""
    epochs: _Count = 1
    """The number of passes over each rollout."""
    optimiser: Code = "muon"
    """The optimiser: `muon` (Muon for weight matrices and Adam for the other parameters), `adam`,
    or a `module:function` that creates a torch optimiser from a list of parameters, such as
    `torch.optim:AdamW`."""
    learning_rate: _Positive | None = 0.017
    """The initial learning rate, which `schedule` then scales. The default is 0.006 on a GPU, and
    0.003 with `adam`. Your own optimiser uses its own default unless you set this."""
    schedule: Code = "linear"
    """The learning rate schedule: `linear` (decay to zero), `constant`, or a `module:function` that
    maps the run's progress, from 0 to 1, to a multiplier of the learning rate."""
    max_grad_norm: _Positive = 1.0
    """The maximum norm to which gradients are clipped."""
    gae_lambda: _Share = 0.5
    """For `ppo`: the lambda of generalised advantage estimation, from 0 (one-step temporal
    differences) to 1 (Monte Carlo returns)."""
    clip: _Positive = 0.2
    """For `ppo`: the clipping range. The ratio of an action's new and old probability is clipped to
    within this distance of 1."""
    entropy: Annotated[float, Field(ge=0)] = 0.05
    """For `ppo`: the coefficient of the entropy bonus at the start of the run."""
    final_entropy: Annotated[float, Field(ge=0)] = 0.01
    """For `ppo`: the coefficient of the entropy bonus at the end of the run. It changes
    linearly."""
    epsilon: _Share = 0.3
    """For `dmc`: the probability of a random action (epsilon-greedy) at the start of the run."""
    final_epsilon: _Share = 0.05
    """For `dmc`: the probability of a random action at the end of the run. It changes linearly."""

    evaluate: _Agents = ()
    """The opponents in the periodic evaluations, by default the bots `heavy` and `counter`. On a
    table that is small enough to solve, such as `express-small`, the name `exploitability` computes
    the policy's exact exploitability."""
    evaluations: Annotated[int, Field(ge=1, le=1000)] = 10
    """The number of evaluations during the run, up to 1000, besides the one before training. Each
    also saves a snapshot of the policy."""
    evaluation_matches: _Count = 400
    """The number of matches against each opponent in one evaluation."""
    keep_best: str | None = None
    """An evaluation metric, such as `win_rate/counter` or `exploitability`. The policy with the
    best value so far is saved as `best.safetensors`."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 10
    """The time between checkpoints, in seconds."""
    device: str = "cpu"
    """The torch device. With `cuda`, both the games and the learning run on the GPU."""
    bfloat16: bool = False
    """Use bfloat16 for matrix multiplications. This is much faster on hardware that supports it,
    and much slower on other hardware."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """The number of threads in each process. By default there is one for each idle core."""

    _original: InitVar["Config | None"] = None

    @property
    def is_mixed(self) -> bool:
        """Whether the run trains on several tables, through `mix` or `random_rules`."""
        return bool(self.mix or self.random_rules)

    def __post_init__(self, _original: "Config | None") -> None:
        given = {name: getattr(self, name) for name in self.given if name != "_original"}
        if _original is not None:
            given = _given_in_replacement(given, _original)
        elif given.keys() == DEFAULTS.keys():
            given = _given_in_copy(given)
        given = _with_options_parted(read_settings(given))
        settings = defaults_for(given) | {"algorithm": default_algorithm(given)} | given
        _check_together(settings)
        _refuse_unused(settings, given)
        self.__setstate__((settings, {"given": frozenset(given)}))

    def updated(self, **changes: Any) -> "Config":
        """Return a copy with these settings changed. The algorithm changes only if you name one."""
        given = {name: getattr(self, name) for name in (*self.given, "algorithm")}
        return Config(**given | changes)


# `dataclasses.replace` passes on every attribute, and this one tells the new config its original.
Config._original = property(lambda config: config)  # type: ignore[attr-defined]
DEFAULTS: dict[str, Any] = {
    one.name: one.default_factory() if callable(one.default_factory) else one.default
    for one in fields(Config)
}
_FIELDS: dict[str, Any] = {one.name: (one.type, None) for one in fields(Config)}
_Settings = create_model(
    "Settings", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **_FIELDS
)
_DEFAULT_WIDTHS = DEFAULTS["hidden"], GPU_DEFAULTS["hidden"]
_BUILT_IN_CODE = *ALGORITHMS, *OPTIMISERS, *SCHEDULES
_NAMED_CHOICES = "inputs", "critic", "credit", "episode", "reward"


def defaults_for(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults that suit the device and the optimiser among some settings."""
    on_gpu = str(settings.get("device")).startswith("cuda")
    defaults = DEFAULTS | (GPU_DEFAULTS if on_gpu else {})
    optimiser = settings.get("optimiser", DEFAULTS["optimiser"])
    if optimiser != "muon":
        defaults["learning_rate"] = _ADAM_LEARNING_RATE if optimiser == "adam" else None
    return defaults


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    defaults = defaults_for(settings)
    return {name: value for name, value in settings.items() if value != defaults[name]}


def _given_in_replacement(settings: Mapping[str, Any], original: Config) -> dict[str, Any]:
    """What the original was given, and what was replaced. The other defaults are found anew."""
    return {
        name: value
        for name, value in settings.items()
        if name in original.given or value is not getattr(original, name)
    }


def _given_in_copy(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`Config(**vars(other))` has every setting, so the mere defaults count as not given."""
    given = without_defaults(settings) | {"algorithm": settings["algorithm"]}
    if settings["network"] is not None and given.get("hidden") in _DEFAULT_WIDTHS:
        del given["hidden"]
    return given


def _as_meant(name: str, value: Any) -> Any:
    if name == "history":
        return read_history(value)
    if isinstance(value, bool) and name in DEFAULTS and name != "bfloat16":
        raise DominoesError(f"{name} is not true or false, so it cannot be {value}")
    if name in _NAMED_CHOICES or (name in CODE_SETTINGS and lowercase(value) in _BUILT_IN_CODE):
        return lowercase(value)
    if isinstance(value, torch.optim.Optimizer):
        raise DominoesError(
            "optimiser takes a function that makes one, since the run makes its own networks. "
            "Write optimiser=lambda parameters: torch.optim.Adam(parameters)"
        )
    if isinstance(value, torch.device):
        return str(value)
    if name == "start_from" and isinstance(value, os.PathLike):
        return read_name(value).text
    if isinstance(DEFAULTS.get(name), tuple):
        is_single = isinstance(value, str) or not isinstance(value, Iterable)
        return (value,) if is_single else value
    return value


def read_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check each of some settings by itself, and give it its proper type. Nothing is imported."""
    meant = {name: _as_meant(name, value) for name, value in settings.items()}
    try:
        checked = _Settings.model_validate(meant)
    except ValidationError as error:
        raise DominoesError(explain(error)) from None
    return {name: getattr(checked, name) for name in settings}


def _with_options_parted(settings: dict[str, Any]) -> dict[str, Any]:
    """Move the options that follow the name of an algorithm or a network to their own setting."""
    parted = dict(settings)
    for name in ("algorithm", "network"):
        if isinstance(settings.get(name), str):
            code, typed = split_options(settings[name])
            code = parted[name] = lowercase(code) if lowercase(code) in ALGORITHMS else code
            if typed:
                taker = import_code(ALGORITHMS.get(code, code), f"a built-in {name}")
                options = keywords_for(taker, code, typed)
                parted[f"{name}_options"] = settings.get(f"{name}_options", {}) | options
    return parted


def default_algorithm(given: Mapping[str, Any]) -> str:
    """The first built-in algorithm that uses all the given settings, or else as many as any."""

    def unused(algorithm: str) -> int:
        lacks_share = algorithm != "ppo" and "share" in given.get("algorithm_options", {})
        settings = DEFAULTS | dict(given) | {"algorithm": algorithm}
        return len(unused_settings(settings).keys() & given.keys()) + lacks_share

    return min(ALGORITHMS, key=unused)


def unused_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """The settings that would have no effect on a run with all of these, each with the reason."""
    algorithm = name_of(settings["algorithm"])
    unused: dict[str, str] = {}
    for owner, names in SETTINGS_OF_ALGORITHM.items():
        if algorithm in ALGORITHMS and algorithm != owner:
            reason = (
                f"it belongs to {option_text('algorithm', owner)}, and this run uses {algorithm}"
            )
            unused |= dict.fromkeys(names, reason)
    if settings["network"] is not None:
        reason = "it shapes the built-in network, and this run has a network of your own"
        unused |= dict.fromkeys(("inputs", "hidden"), reason)
    if settings["reward"] is not None:
        unused["credit"] = f"under {option_text('reward')}, a return covers the whole episode"
    elif settings["credit"] == "match" and settings["episode"] == "round":
        unused["credit"] = "each episode is a single round"
    elif settings["credit"] == "match" and algorithm == "playouts":
        unused["credit"] = "a playout ends with its round. Take ppo or dmc"
    return unused


def _refuse_unused(settings: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    for name, reason in unused_settings(settings).items():
        if name in given:
            raise DominoesError(f"{option_text(name)} would have no effect: {reason}")


def _check_together(settings: Mapping[str, Any]) -> None:
    if settings["minutes"] is not None and settings["steps"] is not None:
        raise DominoesError("give minutes or steps, not both")
    if settings["learning_rate"] is None and settings["optimiser"] in OPTIMISERS:
        raise DominoesError(f"{settings['optimiser']} needs a learning_rate, not None")
    for name, known in (("optimiser", OPTIMISERS), ("schedule", tuple(SCHEDULES)), ("shaping", ())):
        code = settings[name]
        if isinstance(code, str) and code not in known and not IMPORT_PATH.fullmatch(code):
            choices = " or ".join([*known, "module:function"])
            raise DominoesError(f"{option_text(name)} must be {choices}, not {code!r:.60}")
    if settings["network"] is None and (settings["history"] or settings["network_options"]):
        raise DominoesError("history and network_options are for a network of your own: name one")
    if settings["num_envs"] * settings["rollout_steps"] > _LARGEST_BATCH:
        raise DominoesError(f"num_envs times rollout_steps may be {_LARGEST_BATCH:,} at most")
    for options in ("network_options", "algorithm_options"):
        for name, value in settings[options].items():
            _require_storable(name, value)
    for name in AGENT_LISTS:
        for entry in settings[name]:
            if isinstance(entry, int | float | list | dict | None):
                raise DominoesError(f"{name} takes agents or their names, not {entry!r:.60}")


def _require_storable(option: str, value: Any) -> None:
    try:
        json.dumps(value, allow_nan=False)
        tomli_w.dumps({option: value})
    except (TypeError, ValueError):
        kinds = "finite numbers, text, truth values or lists"
        raise DominoesError(f"options must be {kinds}, unlike {option}={value!r:.60}") from None


def find_algorithm(code: Code) -> Any:
    """The function that a built-in name or `module:function` stands for."""
    return import_code(
        ALGORITHMS.get(lowercase(name_of(code)), code), f"one of {', '.join(ALGORITHMS)}"
    )
