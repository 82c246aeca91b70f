import os
import random
import shutil
import sys
import types
import zlib

import numpy as np
import pytest

# ONNX Runtime reads this as it is imported, here or in a child process.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
QUIET_FLAGS = [
    "--force-prefers-reduced-motion",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def has_gpu():
    import torch  # here, since many tests do without it

    return torch.cuda.is_available()


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail if torch finds no GPU")


def pytest_configure(config):
    if config.getoption("--require-gpu") and not has_gpu():
        raise pytest.UsageError("torch finds no CUDA GPU, so these tests cannot run here")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        path, makefile = item.nodeid.partition("::")[0], item.config.rootpath / "Makefile"
        if path not in makefile.read_text().split():
            pytest.fail(f"add {path} to GPU_TESTS in the Makefile", pytrace=False)
        if not has_gpu():
            pytest.skip("needs a CUDA GPU")


def fix_all_randomness(name):
    """Make what is given no seed depend on `name` alone, so that a failure always repeats."""
    from dominoes_env import errors

    seed = zlib.crc32(name.encode())
    errors.secrets = types.SimpleNamespace(randbits=random.Random(seed).getrandbits)
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef):
    fix_all_randomness(fixturedef.argname)  # a shared fixture is built for whichever test is first


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    fix_all_randomness(item.name)


@pytest.fixture
def emulated_gpu(monkeypatch):
    """Makes the torch device "cpu" run as a GPU does. It gives the set of what is launched."""
    from dominoes_agents.networks.pytorch.devices import KERNEL_DEVICES
    from gpu_emulator import EmulatedGpu

    monkeypatch.setitem(KERNEL_DEVICES, "cpu", EmulatedGpu)
    monkeypatch.setattr(EmulatedGpu, "launched", set())
    return EmulatedGpu.launched


def device_name(request):
    if request.param == "emulated":
        request.getfixturevalue("emulated_gpu")
    return "cuda" if request.param == "cuda" else "cpu"


GPUS = ["emulated", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(params=GPUS)
def each_gpu(request):
    """A torch device's name, for the emulated GPU and then for a real one."""
    return device_name(request)


@pytest.fixture(params=["cpu", *GPUS])
def each_device(request):
    """A torch device's name, for the CPU and then for `each_gpu`."""
    return device_name(request)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working directory of the test's own. Modules loaded from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture(scope="module")
def browser():
    """A headless browser: Chromium, or with DOMINOES_BROWSER=firefox-esr that one."""
    from playwright.sync_api import sync_playwright  # here, since `make test-gpu` does without it

    name = os.environ.get("DOMINOES_BROWSER", "chromium")
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {name} on PATH")
    with sync_playwright() as playwright:
        if "firefox" in name:
            yield playwright.firefox.launch(
                channel="moz-firefox",  # an ordinary build, driven over WebDriver BiDi
                executable_path=path,
                firefox_user_prefs={"ui.prefersReducedMotion": 1},
            )
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
