"""Installs the project as a user would, outside the checkout, and uses it: `make test-install`.

One new virtual environment gets a wheel with the newest Gymnasium, and then the committed project
from a git URL with the oldest. Another package named `agents` lies beside it, and site-packages is
read-only whenever the project runs.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

if os.name != "posix":
    sys.exit("This check needs Unix permissions, to make site-packages read-only.")

ROOT = Path(__file__).resolve().parents[2]
OLDEST_GYMNASIUM = "1.2.2"
# Root ignores permission bits only by this capability, so its commands give it up.
OBEY_PERMISSIONS = (
    ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    if os.geteuid() == 0
    else []
)
OTHER_AGENTS = {
    "agents/__init__.py": "OWNER = 'someone else'\n",
    "other_agents-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: other-agents\nVersion: 1\n",
    "other_agents-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "other_agents-1.dist-info/RECORD": "",
}


class Sandbox:
    """A new virtual environment, with a working directory and caches of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.bin = folder, folder / "venv/bin"
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "NUMBA_CACHE_DIR")
        }
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        (self.site_packages,) = folder.glob("venv/lib/python*/site-packages")

    def pip(self, *arguments: str | Path) -> None:
        command = [self.bin / "python", "-m", "pip", "--quiet", *arguments]
        subprocess.run(command, check=True, cwd=self.folder, env=self.variables)

    def install(self, *arguments: str | Path) -> None:
        self.pip("install", "--no-compile", "--constraint", ROOT / "constraints.txt", *arguments)

    def run(self, program: str, *arguments: str | Path) -> None:
        cache = self.folder / "cache"
        variables = {"XDG_CACHE_HOME": str(cache), "PYTHONPYCACHEPREFIX": str(cache / "python")}
        command = [*OBEY_PERMISSIONS, self.bin / program, *arguments]
        subprocess.run(command, check=True, cwd=self.folder, env=self.variables | variables)

    @contextlib.contextmanager
    def read_only(self) -> Iterator[None]:
        subprocess.run(["chmod", "-R", "a-w", self.site_packages], check=True)
        try:
            yield
        finally:
            subprocess.run(["chmod", "-R", "u+w", self.site_packages], check=True)


def shipped_files() -> set[str]:
    """Where each of the project's committed sources, weights, configs and assets belongs."""
    listing = ["git", "ls-files", "dominoes_env", "agents", "configs"]
    paths = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    return {
        f"dominoes_agents/{path}" if path.startswith("configs/") else path.removeprefix("agents/")
        for path in paths
    }


def use(sandbox: Sandbox, name: str, *gymnasium: str) -> None:
    missing = [path for path in shipped_files() if not (sandbox.site_packages / path).is_file()]
    assert not missing, f"not installed: {sorted(missing)}"
    with sandbox.read_only():
        sandbox.run("python", Path(__file__).with_name("probe.py"), *gymnasium)
        brief = "--steps 2000 --num-envs 32 --evaluations 1 --evaluation-matches 4 --matches 0"
        sandbox.run("dominoes-rl", "train", "--config", "ppo-draw-2", "--out", name, *brief.split())
        outputs = "--json", f"{name}.json", "--report", f"{name}.html"
        sandbox.run("dominoes-rl", "arena", "ppo", "heavy", name, "--matches", "100", *outputs)
    result = json.loads((sandbox.folder / f"{name}.json").read_text())["results"][0]
    assert (result["agent"], result["opponent"]) == ("ppo", "heavy")
    assert result["win_rate_ci"][0] > 0.5, "the shipped weights should beat heavy"
    assert "heavy" in (sandbox.folder / f"{name}.html").read_text(encoding="utf-8")


def main(folder: Path) -> None:
    started = time.monotonic()

    def report(done: str) -> None:
        print(f"{time.monotonic() - started:4.0f} s: {done}", flush=True)

    sandbox = Sandbox(folder)
    neighbour = folder / "other_agents-1-py3-none-any.whl"
    with zipfile.ZipFile(neighbour, "w") as archive:
        for name, text in OTHER_AGENTS.items():
            archive.writestr(name, text)
    sandbox.install(neighbour)
    sandbox.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    sandbox.install(*folder.glob("dominoes_rl-*.whl"))
    report("installed the wheel")
    use(sandbox, "from-wheel")
    report("the wheel works with the newest Gymnasium")

    sandbox.pip("uninstall", "--yes", "dominoes-rl")
    sandbox.install(f"git+{ROOT.as_uri()}", f"gymnasium=={OLDEST_GYMNASIUM}")
    report("installed from git")
    use(sandbox, "from-git", OLDEST_GYMNASIUM)
    report(f"that works with Gymnasium {OLDEST_GYMNASIUM}")


def memory_folder() -> Path | None:
    """Shared memory, if it can hold the venv: some disks take minutes to delete so many files."""
    folder = Path("/dev/shm")
    usable = folder.is_dir() and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    return folder if usable and shutil.disk_usage(folder).free > 4 * 2**30 else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="dominoes-install-", dir=memory_folder()) as temporary:
        main(Path(temporary))
