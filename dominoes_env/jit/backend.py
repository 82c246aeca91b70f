"""Chooses the backend that compiles kernels. The two have the same functions.

`tuned` is faster, but builds on Numba's internals, so it is imported only under the releases of
Numba that it was tested with. `plain` uses Numba's public API alone.
"""

import os
import re

import numba

_FIRST_UNTESTED_NUMBA = (0, 69)


def is_plain(numba_version: str) -> bool:
    """Whether to use the plain backend, because the user asks for it or Numba is too new."""
    if os.environ.get("DOMINOES_PLAIN_NUMBA", "0") not in ("", "0"):
        return True
    release = re.match(r"(\d+)\.(\d+)", numba_version)
    return release is None or (int(release[1]), int(release[2])) >= _FIRST_UNTESTED_NUMBA


if is_plain(numba.__version__):
    from dominoes_env.jit import plain as backend
else:
    from dominoes_env.jit import tuned as backend  # type: ignore[no-redef]

__all__ = ["backend"]
