"""`train --processes`: this process leads a group, and starts the others with the same options.

Unlike under `torchrun`, the group meets through a private file and listens only on the loopback
interface. Signals and messages stay with the leader, so a run stops and fails as a single one does.
"""

import contextlib
import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from dominoes_agents.learning.optim import cluster
from dominoes_agents.support.commands import as_command
from dominoes_env import DominoesError
from dominoes_env.errors import whole_number
from dominoes_env.jit import resolve_threads

_MOST_PROCESSES = 256
_MANY_CORES = 8
_READY = b"ready\n"


def suggest_processes(device: str) -> None:
    """One process makes little use of a large machine."""
    cores = resolve_threads(None)
    if device == "cpu" and cores >= _MANY_CORES and not cluster.is_launched():
        print(
            f"This machine has {cores} cores. With --processes {cores}, training would use them "
            "all, and collect several times as many decisions.",
            file=sys.stderr,
        )


def _check(count: int, device: str) -> None:
    whole_number("processes", count, 1, _MOST_PROCESSES)
    if cluster.is_launched():
        raise DominoesError("torchrun has started the processes already: leave --processes out")
    cluster.require_a_gpu_each(device, count)


@contextlib.contextmanager
def leading(count: int, device: str, arguments: Sequence[str]) -> Iterator[None]:
    """Within it, `count` processes train together, the others on the command's `arguments`."""
    _check(count, device)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, followers = Path(name), []
        for rank in range(1, count):
            command = [sys.executable, "-P", "-m", __name__, name, str(count), device, *arguments]
            follower = subprocess.Popen(
                command,
                env=os.environ | {"LOCAL_RANK": str(rank)},
                stdout=subprocess.PIPE,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
            stack.enter_context(follower)
            stack.callback(follower.kill)
            followers.append(follower)
        if not all(one.stdout and one.stdout.readline() == _READY for one in followers):
            raise DominoesError("a further process could not start")
        with cluster.local_group(folder, 0, count, device):
            try:
                yield
            except Exception as error:
                _blame_follower(folder, followers, error)
                raise


def _blame_follower(
    folder: Path, followers: Sequence[subprocess.Popen[bytes]], own_error: Exception
) -> None:
    """If another process failed first, this one's error is only that it lost the connection."""
    for rank, follower in enumerate(followers, 1):
        failure = folder / f"failure-{rank}"
        if failure.exists():
            message = failure.read_text(encoding="utf-8")
            if message not in str(own_error):
                raise DominoesError(f"process {rank} failed: {message}") from None
        elif "gloo" in str(own_error):
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = follower.wait(timeout=1)
                raise DominoesError(f"process {rank} ended with the code {code}") from None


def _follow(folder: str, count: str, device: str, *arguments: str) -> None:
    rank = int(os.environ["LOCAL_RANK"])
    os.write(sys.stdout.fileno(), _READY)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe from here on
    with as_command(), cluster.local_group(Path(folder), rank, int(count), device):
        try:
            importlib.import_module("dominoes_agents.cli.train").run([*arguments, "--processes=1"])
        except Exception as error:
            with contextlib.suppress(OSError):  # the leader may have gone, with its folder
                Path(folder, f"failure-{rank}").write_text(str(error), encoding="utf-8")


if __name__ == "__main__":
    _follow(*sys.argv[1:])
