"""Read-only arrays and attributes, so that what was checked for a kernel stays as it was."""

from typing import Any

import numpy as np

from dominoes_env.errors import DominoesError

# Raised whenever a record's layout changes: a kernel must never meet an older one.
_PICKLE_VERSION = 3


class FixedAttributeError(DominoesError, AttributeError):
    """An assignment to an attribute that the kernels rely on."""


def sealed(array: np.ndarray[Any, Any], writeable: bool = False) -> np.ndarray[Any, Any]:
    """Return a view that is read-only to NumPy. Kernels can still change its records' fields."""
    view = array.view()
    view.flags.writeable = writeable
    return view


def unsealed(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Return a writeable view of a `sealed` array."""
    return sealed(array, writeable=True)


def _owned(value: Any) -> Any:
    """Return `value` with each array in it replaced by a writeable copy."""
    if isinstance(value, np.ndarray):
        # By bytes, since NumPy's own copy of a record leaves its padding undefined.
        return np.frombuffer(bytearray(value.tobytes()), value.dtype).reshape(value.shape)
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(_owned, value))
    return value


class _Fixed:
    """An attribute that is set once. It has no `__get__`, so reading it costs nothing extra."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, owner: Any, value: Any) -> None:
        held = owner.__dict__
        if self.name not in held:
            held[self.name] = sealed(value) if isinstance(value, np.ndarray) else value
        elif np.ndarray in (type(value), type(held[self.name])) or value != held[self.name]:
            kind = type(owner).__name__
            raise FixedAttributeError(f"{self.name} cannot be changed: make a new {kind} instead")


class Guarded:
    """The attributes that a subclass names as `fixed` are set once, and their arrays sealed."""

    def __init_subclass__(cls, fixed: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in fixed.split():
            setattr(cls, name, _Fixed(name))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pickle_version": _PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_pickle_version", None) != _PICKLE_VERSION:
            raise DominoesError(
                "this was pickled by another release; open it there and save its record"
            )
        # Pickle's out-of-band buffers may be read-only, and shared with other copies.
        for name, value in state.items():
            setattr(self, name, _owned(value))
