"""Reads and writes configs as TOML. Reading one never imports the code that it names."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from dominoes_agents.learning.config import (
    AGENT_LISTS,
    CODE_SETTINGS,
    DEFAULTS,
    Config,
    default_algorithm,
    defaults_for,
    read_settings,
    unused_settings,
    without_defaults,
)
from dominoes_agents.loading.names import read_name
from dominoes_agents.networks.mixes import migrate_mix
from dominoes_agents.support.option_syntax import split_options
from dominoes_agents.support.run_files import CONFIG_FILE
from dominoes_agents.support.user_code import name_of
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import lowercase, lowercase_keys

CONFIG_FORMAT = 4
_LARGEST_FILE = 100_000
_PACKAGE = Path(__file__).parents[1]
# In a wheel the configs lie inside the package, and in a checkout at the top.
_SHIPPED = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)
# What the `config.toml` of a run spells out in every format, though nobody chose it.
_RESOLVED_RULES = Rules.preset().to_dict().keys()
_RESOLVED_SETTINGS = {
    *("format", "algorithm", "seed", "opponents", "critic", "critic_hidden", "num_envs"),
    *("rollout_steps", "minibatches", "epochs", "learning_rate", "max_grad_norm"),
    *("evaluations", "checkpoint_seconds", "device"),
}
# Code needs the colon of module:attribute, which a backslash could spell, or else program=.
_SIGN_OF_CODE = re.compile(r"[:\\]|program\s*=", re.IGNORECASE)
_SHIPPED_CODE = (
    "dominoes_agents.learning.distil:iterations",
    "dominoes_agents.learning.reader:Reader",
)


@dataclass(frozen=True)
class ConfigFile:
    """What a file holds. Each value has been checked by itself."""

    settings: dict[str, Any]
    """Keywords of `Config`."""
    rules: dict[str, Any]
    """Keywords of `Rules.preset`. A run's own file gives only those that differ from its preset's,
    so that another table brings its own."""
    written_by_run: bool = False


def find_config(name: str | Path) -> Path:
    """A file, or a shipped config by its name."""
    for path in (
        Path(name),
        _SHIPPED / lowercase(Path(name).name),
        _SHIPPED / lowercase(f"{name}.toml"),
    ):
        if path.is_file() and (path == Path(name) or Path(name).parent.name in ("", "configs")):
            return path
    shipped = ", ".join(sorted(path.stem for path in _SHIPPED.glob("*.toml")))
    raise DominoesError(f"no config {str(name)!r}: it is not a file, nor one of {shipped}")


def read_config(path: Path) -> ConfigFile:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise DominoesError(f"a config may have {_LARGEST_FILE:,} bytes at most")
        return _read_keys(lowercase_keys(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DominoesError(f"{path} is not UTF-8 TOML: {error}") from None
    except RecursionError:
        raise DominoesError(f"{path} is nested far deeper than any config") from None
    except ValueError as error:
        raise DominoesError(f"{path}: {error}") from None


def read_run_config(folder: Path) -> ConfigFile:
    if not (folder / CONFIG_FILE).is_file():
        raise DominoesError(f"{folder} is not a run folder: it has no {CONFIG_FILE}")
    return read_config(folder / CONFIG_FILE)


def _read_keys(keys: dict[str, Any]) -> ConfigFile:
    written_by_run, states_format = keys.keys() >= _RESOLVED_SETTINGS, "format" in keys
    if (found := str(keys.pop("format", 1))) not in map(str, range(1, CONFIG_FORMAT + 1)):
        raise DominoesError(
            f"config format {found} is unknown; this release reads 1 to {CONFIG_FORMAT}"
        )
    rules = keys.pop("rules", {})
    if not isinstance(rules, dict):
        raise DominoesError("rules must be a [rules] table")
    if misplaced := keys.keys() & {*Rules.__annotations__, "table"}:
        raise DominoesError(f"{min(misplaced)!r} belongs under [rules]")
    rules = lowercase_keys(rules)
    table = Rules.preset(**rules)
    if (written_by_run and rules.keys() >= _RESOLVED_RULES) or "table" in rules:
        rules = table.settings
    settings = read_settings(keys)
    if int(found) < 4:
        settings = {"algorithm": "ppo"} | settings
        if states_format:  # formats 1 to 3 allowed settings that have no effect
            settings = _left_out(settings, _unused_among(settings))
        if states_format and "mix" in settings:
            settings["mix"] = migrate_mix(settings["mix"])
    return ConfigFile(settings, rules, written_by_run)


def _unused_among(given: Mapping[str, Any]) -> dict[str, str]:
    algorithm = lowercase(split_options(given.get("algorithm") or default_algorithm(given))[0])
    return unused_settings(DEFAULTS | dict(given) | {"algorithm": algorithm})


def _left_out(stored: Mapping[str, Any], reasons: Mapping[str, str]) -> dict[str, Any]:
    """A file's settings without some. The user is told of those that somebody chose."""
    for name in without_defaults(stored):
        if name in reasons:
            print(f"The config's {name} is left out: {reasons[name]}.", file=sys.stderr)
    return {name: value for name, value in stored.items() if name not in reasons}


def without_displaced(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings, less those that had an effect until the overrides took it away."""
    before, after = _unused_among(stored), _unused_among({**stored, **overrides})
    displaced = after.keys() - before.keys() - overrides.keys()
    return _left_out(stored, {name: after[name] for name in displaced})


def _may_name_code(entry: Any) -> bool:
    if not isinstance(entry, str):
        return entry is not None
    return bool(_SIGN_OF_CODE.search(entry)) and entry not in _SHIPPED_CODE


def settings_with_code(settings: Mapping[str, Any]) -> list[str]:
    """Those that may bring in a user's module, object or program, be it in an agent's option."""
    single = [name for name in (*CODE_SETTINGS, "start_from") if name in settings]
    entries = {name: [settings[name]] for name in single}
    entries |= {name: settings[name] for name in AGENT_LISTS if name in settings}
    return [name for name, own in entries.items() if any(map(_may_name_code, own))]


def _stored_agent(entry: Any) -> str:
    if isinstance(entry, tuple):
        return "+".join(map(_stored_agent, entry))
    if isinstance(entry, str | os.PathLike):
        return entry if isinstance(entry, str) else read_name(entry).text
    return f"<{getattr(entry, 'name', None) or read_name(entry).text}>"


def is_stored_object(entry: Any) -> bool:
    """Whether this is all that a file could keep of an agent that was given from Python."""
    return isinstance(entry, str) and bool(re.search(r"(^|\+)<.*>($|\+)", entry))


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting as a file holds it: code and agents by their names, and lists for tuples."""
    complete = defaults_for(settings) | dict(settings)
    named: dict[str, Any] = {
        **{name: list(map(_stored_agent, complete[name])) for name in AGENT_LISTS},
        **{name: name_of(complete[name]) for name in CODE_SETTINGS if complete[name] is not None},
    }
    return dict(json.loads(json.dumps(complete | named)))


def format_config(config: Config, rules: Rules) -> str:
    """The TOML of a run, with every setting that has a value and an effect."""
    unused = unused_settings(vars(config))
    settings = {
        name: value
        for name, value in as_stored(vars(config)).items()
        if value not in (None, [], {}) and name not in unused
    }
    return tomli_w.dumps({"format": CONFIG_FORMAT, **settings, "rules": rules.to_dict()})
