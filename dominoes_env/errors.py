"""The errors that bad input raises, and the checks that several front ends share."""

import contextlib
import math
import operator
import secrets
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

Choice = TypeVar("Choice")
_TRUTH = TypeAdapter(bool)


class DominoesError(ValueError):
    """Input that cannot be used. The message names the cause, and nothing was changed."""


class IllegalMoveError(DominoesError):
    """A move or action that the seat on turn may not make."""


class SetupError(DominoesError):
    """A fault of the installation or of its settings, for which no input is to blame."""


def explain(error: ValidationError) -> str:
    """Pydantic's first few findings, as one line."""
    findings, found = [], error.errors()
    for finding in found[:3]:
        place = ".".join(map(str, finding["loc"]))
        if place and any(other["loc"][:-1] == finding["loc"] for other in found):
            continue  # a list seems too short once its bad items are dropped
        if finding["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            findings.append(f"unknown key {place!r}")
        elif finding["type"] == "missing":
            findings.append(f"{place!r} is missing")
        elif finding["type"] == "value_error":
            findings.append(f"{place}: {finding['ctx']['error']}".removeprefix(": "))
        else:
            problem = f"{finding['msg'].lower()}, not {finding['input']!r:.60}"
            findings.append(f"{place}: {problem}".removeprefix(": "))
    return "; ".join(findings)


@contextlib.contextmanager
def error_context(place: str) -> Iterator[None]:
    """Say where a fault lies."""
    try:
        yield
    except ValidationError as error:
        raise DominoesError(f"{place}: {explain(error)}") from None
    except SetupError:
        raise
    except DominoesError as error:
        raise DominoesError(f"{place}: {error}") from None


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    """`value` as an int, if it is a whole number from `lowest` to `highest`."""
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
    """Each of `values` must be a number of at least `lowest`, or `above` it."""
    for name, value in values.items():
        number = float(value) if isinstance(value, Real) else math.nan
        if not (number > lowest if above else number >= lowest):
            bound = f"{'above' if above else 'of at least'} {lowest}"
            raise DominoesError(f"{name} must be a number {bound}, not {value!r:.60}")


def lowercase(name: Any) -> Any:
    """A name as we spell it, whatever its letter case. Other values stay as they are."""
    return name.strip().lower() if isinstance(name, str) else name


def lowercase_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for name, value in settings.items():
        if lowercase(name) in folded:
            raise DominoesError(f"{lowercase(name)!r} is given twice")
        folded[lowercase(name)] = value
    return folded


def one_of(name: str, value: Any, choices: Sequence[Choice]) -> Choice:
    """The choice that `value` names, in any letter case."""
    exact = [one for one in choices if one == value]
    if named := exact or [one for one in choices if lowercase(one) == lowercase(value)]:
        return named[0]
    raise DominoesError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Text is read, since to Python "false" is true."""
    try:
        return _TRUTH.validate_python(lowercase(value)) if isinstance(value, str) else bool(value)
    except ValueError:
        raise DominoesError(f"{name} must be true or false, not {value!r:.60}") from None


def resolve_seed(seed: int | None) -> int:
    """The seed as the signed 64 bits that kernels take, or a fresh one for None."""
    if seed is None:
        return secrets.randbits(63)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    return seed - 2**64 if seed >= 2**63 else seed
