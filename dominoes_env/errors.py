"""The errors that bad input raises, and the checks of arguments that the whole project shares."""

import contextlib
import math
import operator
import secrets
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

Choice = TypeVar("Choice")
_BOOL_PARSER = TypeAdapter(bool)


class DominoesError(ValueError):
    """The `ValueError` raised for invalid input. Its message names the cause.

    The call that raised it has changed nothing.
    """


class IllegalMoveError(DominoesError):
    """The `DominoesError` raised for a move or an action that is not legal."""


class SetupError(DominoesError):
    """A fault of the installation or of its settings, for which no input is to blame."""


def explain(error: ValidationError) -> str:
    """Write Pydantic's first few findings as one line."""
    findings = error.errors()
    lines = []
    for finding in findings[:3]:
        place = ".".join(map(str, finding["loc"]))
        if place and any(other["loc"][:-1] == finding["loc"] for other in findings):
            continue  # a list seems too short once its bad items are dropped
        prefix = f"{place}: " if place else ""
        if finding["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            lines.append(f"unknown key {place!r}")
        elif finding["type"] == "missing":
            lines.append(f"{place!r} is missing")
        elif finding["type"] == "value_error":
            lines.append(f"{prefix}{finding['ctx']['error']}")
        else:
            lines.append(f"{prefix}{finding['msg'].lower()}, not {finding['input']!r:.60}")
    return "; ".join(lines)


@contextlib.contextmanager
def error_context(place: str) -> Iterator[None]:
    """Put `place` before the message of any bad-input error that is raised inside."""
    try:
        yield
    except ValidationError as error:
        raise DominoesError(f"{place}: {explain(error)}") from None
    except SetupError:
        raise
    except DominoesError as error:
        raise DominoesError(f"{place}: {error}") from None


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    """Return `value` as an int. It must be a whole number from `lowest` to `highest`."""
    try:
        number = operator.index(value)
        if lowest <= number <= highest and not isinstance(value, bool):
            return number
    except TypeError:
        pass
    raise DominoesError(
        f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}"
    )


def require_numbers(lowest: float, *, above: bool = False, **values: Any) -> None:
    """Require each of `values` to be a number of at least `lowest`, or else `above` it."""
    for name, value in values.items():
        number = float(value) if isinstance(value, Real) else math.nan
        if not (number > lowest if above else number >= lowest):
            bound = f"{'above' if above else 'of at least'} {lowest}"
            raise DominoesError(f"{name} must be a number {bound}, not {value!r:.60}")


def lowercase(name: Any) -> Any:
    """Strip a name and put it in lower case. A value that is not text stays as it is."""
    return name.strip().lower() if isinstance(name, str) else name


def lowercase_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Put the keys in lower case, and refuse two that differ only in case."""
    lowered: dict[str, Any] = {}
    for name, value in settings.items():
        key = lowercase(name)
        if key in lowered:
            raise DominoesError(f"{key!r} is given twice")
        lowered[key] = value
    return lowered


def one_of(name: str, value: Any, choices: Sequence[Choice]) -> Choice:
    """Return the choice that `value` names, in any letter case."""
    exact = [one for one in choices if one == value]
    matches = exact or [one for one in choices if lowercase(one) == lowercase(value)]
    if matches:
        return matches[0]
    raise DominoesError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool. Text is parsed, since to Python "false" is true."""
    try:
        if isinstance(value, str):
            return _BOOL_PARSER.validate_python(lowercase(value))
        return bool(value)
    except ValueError:
        raise DominoesError(f"{name} must be true or false, not {value!r:.60}") from None


def resolve_seed(seed: int | None) -> int:
    """Return the seed as the signed 64 bits that kernels take, or a fresh seed for None."""
    if seed is None:
        return secrets.randbits(63)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    return seed - 2**64 if seed >= 2**63 else seed
