import os
import sys

import pytest

# ONNX Runtime reads this as it is imported, here or in a child process.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working directory of the test's own. Modules loaded from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)
