"""The errors that bad input raises, and the checks that several front ends share."""

import operator
import secrets
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError


class DominoesError(ValueError):
    """Input that cannot be used. The message names the cause, and nothing was changed."""


class IllegalMoveError(DominoesError):
    """A move or action that the seat on turn may not make."""


def explain(error: ValidationError) -> str:
    """Pydantic's first few findings, as one line."""
    findings = []
    for finding in error.errors()[:3]:
        place = ".".join(map(str, finding["loc"]))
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


def one_of(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise DominoesError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def resolve_seed(seed: int | None) -> int:
    """The seed as the signed 64 bits that kernels take, or a fresh one for None."""
    if seed is None:
        return secrets.randbits(63)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    return seed - 2**64 if seed >= 2**63 else seed
